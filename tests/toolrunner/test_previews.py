from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.people import call, code_in


@pytest.fixture
def team(root):
    people = {name: root.add_user(name) for name in ("ann", "bob", "cy")}
    for name, person in people.items():
        root.grant(person, "admin", permissions=["delete_user"] if name == "cy" else [])
    return people


def access_lines(question):
    return [line[2:] for line in question.splitlines() if line[:3] in ("- 1", "- 2", "- 3")]


def test_a_preview_names_who_really_loses_a_permission(root, team):
    question = root.use_tool(
        "update_role", appID="oa-app", id="admin", permIDs=["read_document", "write_document"]
    )
    assert access_lines(question) == ["2 people lose `delete_user` in `oa-app`: `ann`, `bob`"]
    [shift] = root.plans()[0]["preview"]["access"]
    assert (shift["gain"], shift["lose"]) == ([], ["ann", "bob"])


def test_a_preview_shows_the_net_effect_of_the_whole_plan(root, team):
    ann = {"appID": "oa-app", "userID": team["ann"].id}
    root.grant(team["bob"], "viewer")
    text = call("set_user_roles", **ann, roleIDs=[]) + call("set_user_roles", **ann, roleIDs=["editor"])
    text += call("update_role", appID="oa-app", id="viewer", permIDs=["read_document", "write_document"])
    assert access_lines(root.ask(text)) == [
        "1 person gains `write_document` in `oa-app`: `bob`",
        "1 person loses `delete_user` in `oa-app`: `ann`",
    ]


def test_disabling_and_deleting_show_all_that_is_lost(root, team):
    for tool, given in (
        ("update_user", {"status": -1}),
        ("update_user", {"appIDs": []}),
        ("delete_user", {}),
    ):
        assert len(access_lines(root.use_tool(tool, id=team["ann"].id, **given))) == 3
    assert access_lines(root.use_tool("delete_application", id="oa-app"))[0].startswith("3 people lose")


def test_a_grant_of_what_someone_already_holds_runs_at_once(root, team):
    result = root.use_tool("set_user_roles", appID="oa-app", userID=team["ann"].id, permIDs=["read_document"])
    assert result["userRole"]["permIDs"] == ["read_document"]


def test_a_plan_is_asked_again_when_it_would_touch_other_people(root, team):
    code = code_in(root.use_tool("update_role", appID="oa-app", id="admin", permIDs=[]))
    root.grant(root.add_user("dee"), "admin")
    assert "`dee`" in root.ask(f"approve {code}")


def test_twenty_racing_approvals_make_one_effect(root, stack):
    code = code_in(root.use_tool("create_user", username="once", nickname="Once"))
    path = f"/api/v1/ai/pending-actions/{root.plans()[0]['id']}/approve"

    def approve(n):
        person = root.at(stack.second_url) if n % 2 else root
        return (
            "userInfo" in person.ask(f"approve {code}")
            if n % 4 < 2
            else person.request("POST", path).is_success
        )

    with ThreadPoolExecutor(20) as pool:
        assert sum(pool.map(approve, range(20))) == 1
    assert root.wolf("GET", "user/list", username="once")["total"] == 1
    assert [entry["status"] for entry in root.log("ai-agent")] == [200]


@pytest.mark.parametrize("demotion", [{"manager": None}, {"appIDs": []}])
def test_a_requester_who_lost_the_right_is_refused(root, demotion):
    admin = root.add_user("ada", "admin")
    code = code_in(admin.use_tool("delete_role", appID="oa-app", id="viewer"))
    root.wolf("PUT", "user", id=admin.id, **demotion)
    assert "ERR_ACCESS_DENIED" in admin.ask(f"approve {code}")
    assert "viewer" in root.ids("role")
    assert admin.plans()[0]["status"] == "failed"


def test_explain_access_gives_the_rule_and_the_way(root, team):
    root.add_rule("/users", "delete_user")
    root.grant(team["bob"], "viewer")

    def explain(person, path="/users/1", **who):
        return person.use_tool("explain_access", appID="oa-app", resName=path, **who)

    allowed, refused = explain(root, username="cy"), explain(team["bob"])
    assert (allowed["allowed"], allowed["rule"]["name"]) == (True, "/users")
    assert allowed["reason"].endswith("through a direct grant and the role admin.")
    assert (refused["allowed"], refused["rolesWithPermission"]) == (False, ["admin"])
    assert explain(root)["reason"] == "root is not a user of oa-app."
    assert explain(team["ann"], "/other")["reason"].startswith("No rule matches")
    assert "only about your own" in explain(team["bob"], username="cy")


def test_who_can_lists_holders_and_their_ways(root, team):
    root.grant(team["bob"], "viewer")
    holders = root.use_tool("who_can", appID="oa-app", permID="delete_user")["holders"]
    assert {h["username"]: h["through"] for h in holders} == {
        "ann": ["the role admin"],
        "cy": ["a direct grant", "the role admin"],
    }


def test_explain_access_tells_an_admin_nothing_of_other_applications_people(root):
    admin, outsider = root.add_user("ada", "admin"), root.add_user("sam", apps=["legacy-app"])
    root.wolf("PUT", "user", id=outsider.id, status=-1)
    reasons = [
        admin.wolf("GET", "access/explain", appID="oa-app", resName="/", **who)["reason"]
        for who in ({"username": "sam"}, {"username": "nobody"}, {"userID": outsider.id})
    ]
    assert reasons == [f"{name} is not a user of oa-app." for name in ("sam", "nobody", "User 3")]
