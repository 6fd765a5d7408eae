"""A tool call passes the checks of its caller's own click."""

from types import SimpleNamespace

import pytest

from tests.support.people import call

SUPER_ONLY = {
    f"{verb}_{noun}" for verb in ("create", "update", "delete") for noun in ("application", "user")
} | {"reset_user_password"}


@pytest.fixture(scope="module")
def people(operator):
    root = operator.add_environment()
    return SimpleNamespace(root=root, admin=root.add_user("ada", "admin"), regular=root.add_user("reg"))


def offered(person, model):
    model.forget()
    person.ask("@say ok")
    return {tool["function"]["name"] for tool in model.requests()[0]["tools"]}


def test_each_tier_is_offered_its_own_tools(people, model):
    everything = offered(people.root, model)
    assert len(everything) == 34
    assert offered(people.admin, model) == everything - SUPER_ONLY
    assert offered(people.regular, model) == {
        t for t in everything if t.startswith(("list", "get", "query", "explain", "search"))
    }


def test_a_tool_that_was_not_offered_is_refused_where_it_executes(people):
    assert "Only a super user" in people.admin.use_tool("delete_application", id="oa-app")
    assert "Only an admin" in people.regular.use_tool("create_category", appID="oa-app", name="x")
    assert [entry["status"] for entry in people.root.log("ai-agent", username="reg", action="POST")] == [403]


def test_a_regular_user_reads_only_their_own_applications_and_grants(people):
    regular = people.regular
    assert [app["id"] for app in regular.use_tool("list_applications")["applications"]] == ["oa-app"]
    assert [user["username"] for user in regular.use_tool("list_users")["userInfos"]] == ["reg"]
    assert regular.use_tool("get_user_roles", appID="oa-app", userID=regular.id)["userRole"]["roleIDs"] == []
    assert "only your own" in regular.use_tool("get_user_roles", appID="oa-app", userID=people.admin.id)
    assert "no access" in regular.use_tool("list_roles", appID="legacy-app")
    assert "ada" not in str(regular.use_tool("get_rbac_diagram", id="oa-app"))
    assert {entry["username"] for entry in regular.log("ai-agent")} == {"reg"}


def test_scope_comes_from_the_stored_row(people):
    category = people.root.wolf("POST", "category", appID="legacy-app", name="Theirs")["category"]["id"]
    assert "no access" in people.admin.use_tool("delete_category", id=category, appID="oa-app")
    for path, id in (("application/get", "legacy-app"), ("application/diagram", "legacy-app")):
        assert people.admin.refusal("GET", path, id=id)[2] == "ERR_NO_ACCESS_TO_APP"
    assert people.admin.refusal("DELETE", "category", id=category)[2] == "ERR_NO_ACCESS_TO_APP"


def test_a_verb_in_the_path_never_stands_in_for_the_method(people):
    new = {"username": "sneak", "nickname": "sneak", "manager": "super"}
    assert people.admin.refusal("GET", "user/post", **new)[0] == 404
    assert people.admin.refusal("POST", "user/post", **new)[2] == "ERR_NEED_SUPER_USER"


def test_a_right_lost_during_a_turn_is_lost_to_its_calls(root, model):
    admin = root.add_user("ada", "admin")
    text = call("create_category", appID="oa-app", name="Late") + "@wait 700\n@echo"
    with admin.stream("/wolf/ai-chat/chat", {"message": text}) as response:
        root.wolf("PUT", "user", id=admin.id, manager=None)
        assert "Only an admin" in response.read().decode()


def test_environments_share_nothing(root, operator):
    other = operator.add_environment()
    root.wolf("POST", "application", id="private", name="Private")
    assert other.refusal("GET", "application/get", id="private")[1] == "ERR_OBJECT_NOT_FOUND"
    assert (
        other.request("POST", "/api/v1/environments", {"id": "x", "rootPassword": "123456"}).status_code
        == 403
    )
    other.token = other.token.replace(other.environment, root.environment)
    assert other.refusal("GET", "application/list")[0] == 401
