import pytest

from deputy_toolrunner.rbac.listing import FAR
from tests.support.rows import rows_of

ROWS = 2 * FAR + 110


@pytest.mark.parametrize(
    ("kind", "sorts"),
    [
        ("resource", "id name permID"),
        ("permission", "id name"),
        ("role", "id name"),
        ("user", "id username nickname"),
    ],
)
def test_the_first_and_last_pages_of_each_order_come_straight_from_an_index(root, stack, kind, sorts):
    def page(**given):
        found = root.wolf("GET", f"{kind}/list", appID="legacy-app", **given)
        return found["total"], [row["id"] for row in found["userInfos" if kind == "user" else f"{kind}s"]]

    with stack.mongo() as client:
        database, mine = client.deputy_toolrunner, {"env": root.environment}
        database[f"{kind}s"].insert_many(mine | row for row in rows_of(kind, ROWS))
        for sort in (way + field for field in sorts.split() for way in "+-"):
            total, ids = page(sort=sort, limit=10_000)
            database.command("profile", 2, filter={"command.filter.env": root.environment})
            for number in (1, 60, 85, 86):
                assert page(sort=sort, limit=25, page=number) == (total, ids[number * 25 - 25 : number * 25])
            database.command("profile", 0, filter="unset")
        reads = [
            *database.system.profile.find(
                {"ns": f"deputy_toolrunner.{kind}s", "command.sort": {"$exists": True}}
            )
        ]
        database.system.profile.drop()
    assert len(reads) >= 3 * 2 * len(sorts.split())
    assert [read["command"] for read in reads if read.get("hasSortStage") or read["keysExamined"] > FAR] == []


def test_grants_are_listed_and_searched_within_what_the_caller_may_see(root):
    admin, mia, outsider = root.add_user("ada", "admin"), root.add_user("mia"), root.add_user("out", apps=())
    for person, role in ((admin, "admin"), (mia, "viewer"), (outsider, "viewer")):
        root.grant(person, role)

    def names(person, **given):
        return [
            row["username"]
            for row in person.wolf("GET", "user-role/list", appID="oa-app", **given)["userRoles"]
        ]

    assert names(root, sort="+userID") == ["ada", "mia", "out"]
    assert (names(root, key="Mi"), names(root, key="view"), names(root, key=".*")) == (
        ["mia"],
        ["out", "mia"],
        [],
    )
    assert (names(root, key="MIA"), names(root, key="MIA", ignoreCase=True)) == ([], ["mia"])
    assert (names(admin), names(admin, key="out"), names(mia)) == ([None, "mia", "ada"], [], ["mia"])
    assert admin.refusal("GET", "user-role/list", appID="legacy-app")[2] == "ERR_NO_ACCESS_TO_APP"


def test_a_limited_diagram_says_so_and_links_only_what_it_holds(root):
    for name in ("ada", "bob", "cy"):
        root.grant(root.add_user(name), "admin")
    whole, part, own = (
        root.wolf("GET", "application/diagram", id="oa-app", **given)
        for given in ({}, {"limit": 2}, {"limit": 3, "username": "cy"})
    )
    keys = {node["key"] for node in part["nodeDataArray"]}
    assert [len(found["nodeDataArray"]) for found in (whole, part, own)] == [8, 6, 6]
    assert ("isPartial" in whole, part["isPartial"], own["isPartial"]) == (False, True, False)
    assert {end for link in part["linkDataArray"] for end in link.values()} == keys


def test_a_change_is_shown_only_to_those_who_could_have_made_it(root):
    admin = root.add_user("ada", "admin")
    root.wolf("PUT", "role", appID="oa-app", id="viewer", name="Reader")
    renaming, hiring = root.api("GET", "changes", limit=2)["items"]
    assert (renaming["subject"], hiring["subject"]) == ("Reader", "ada")
    [row] = admin.api("GET", f"changes/{renaming['id']}")["changes"]
    assert (row["before"], row["after"]) == ({"name": "Viewer"}, {"name": "Reader"})
    assert admin.request("GET", f"/api/v1/changes/{hiring['id']}").status_code == 404
