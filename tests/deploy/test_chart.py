import pytest

pytestmark = pytest.mark.deploy


def test_the_cluster_gives_a_new_account_no_rights(cluster):
    cluster.kubectl("create", "serviceaccount", "new")
    asked = cluster.run(
        "kubectl", "auth", "can-i", "get", "secrets", "--as=system:serviceaccount:default:new"
    )
    assert asked.stdout == "no\n"
    assert cluster.helm("list", "--short") == ""
