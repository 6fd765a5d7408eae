import pytest

from tests.deploy.cluster import kubernetes_api


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with kubernetes_api(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster
