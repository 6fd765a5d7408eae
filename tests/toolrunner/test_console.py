import pytest

from tests.support.people import Person
from tests.support.stack import ROOT_PASSWORD


@pytest.fixture(scope="module")
def admin(operator):
    return operator.add_environment().add_user("ada", "admin")


@pytest.mark.parametrize(
    ("table", "value", "exclude", "expected"),
    [
        ("role", {"appID": "oa-app", "name": "Viewer"}, None, True),
        ("role", {"name": "Viewer"}, {"id": "viewer"}, False),
        ("application", {"id": "legacy-app"}, None, False),
        ("user", {"username": "ada"}, {"id": 1}, True),
    ],
)
def test_check_exist_looks_only_at_what_the_caller_can_see(admin, table, value, exclude, expected):
    assert admin.wolf("POST", f"{table}/checkExist", value=value, exclude=exclude) == {"exist": expected}


@pytest.mark.parametrize("value", [{"password": "x"}, {"username": {"$regex": "^a"}}, {}])
def test_check_exist_takes_only_plain_values_of_naming_fields(admin, value):
    assert admin.refusal("POST", "user/checkExist", value=value)[1] == "ERR_ARGS_ERROR"


def test_what_is_in_use_cannot_be_deleted_and_nobody_absent_gets_a_grant(root):
    root.wolf("POST", "permission", appID="oa-app", id="guard", name="Guard")
    root.add_rule("/x", "guard")
    root.grant(root, "viewer")
    assert (
        root.refusal("DELETE", "permission", appID="oa-app", id="guard")[2] == "ERR_PERMISSION_REMOVE_DENIED"
    )
    assert root.refusal("DELETE", "role", appID="oa-app", id="viewer")[2] == "ERR_ROLE_REMOVE_DENIED"
    assert root.refusal("POST", "user-role/set", appID="oa-app", userID=99)[1] == "ERR_USER_NOT_FOUND"


def test_clearing_roles_leaves_no_grant_for_a_namesake(root):
    root.grant(root, "viewer")
    assert root.wolf("POST", "role/delete_by_appID", appID="oa-app") == {"count": 3}
    assert root.wolf("GET", "user-role", appID="oa-app", userID=1)["userRole"]["roleIDs"] == []


def test_every_advertised_argument_has_an_effect(root):
    category = root.use_tool("create_category", appID="oa-app", name="Docs")["category"]["id"]
    root.use_tool("update_permission", appID="oa-app", id="read_document", categoryID=category)
    assert root.use_tool("list_permissions", appID="oa-app", categoryID=category)["total"] == 1
    root.log("ai-agent", 3)
    for dates, found in (
        ({"startDate": "2001-01-01"}, True),
        ({"endDate": "2001-01-01"}, False),
        ({"startDate": "2099-01-01"}, False),
    ):
        assert bool(root.use_tool("query_access_logs", appID="ai-agent", **dates)["total"]) is found
    rule = root.wolf("PUT", "resource", id=root.add_rule("/a", "DENY_ALL"), action="GET")["resource"]
    assert (rule["name"], rule["permID"], rule["priority"]) == ("/a", "DENY_ALL", 1_000_498)


def test_there_is_no_built_in_password_or_second_user(stack, operator):
    assert Person(stack.url).refusal("POST", "user/login", username="root", password="123456")[:2] == (
        200,
        "ERR_PASSWORD_ERROR",
    )
    assert (
        Person(stack.url).refusal("POST", "user/login", username="admin", password=ROOT_PASSWORD)[1]
        == "ERR_PASSWORD_ERROR"
    )
    assert operator.add_environment().wolf("GET", "user/list")["total"] == 1


@pytest.mark.parametrize(
    ("tool", "given", "missing"),
    [
        ("list_roles", {"appID": "oa-ap"}, "application 'oa-ap'"),
        ("query_access_logs", {"appID": "oa-ap", "status": 403}, "application 'oa-ap'"),
        ("get_user_roles", {"appID": "oa-ap", "userID": 1}, "application 'oa-ap'"),
        ("get_user_roles", {"appID": "oa-app", "userID": 99}, "user 99"),
    ],
)
def test_a_model_is_told_of_a_mistyped_id_rather_than_given_an_empty_answer(root, tool, given, missing):
    assert root.use_tool(tool, **given).endswith(f"There is no {missing}.")


def test_the_assistants_searches_of_its_own_log_do_not_contain_each_other(root):
    root.use_tool("query_access_logs", appID="rbac-console")
    assert "result" in root.log("ai-agent")[0]
    assert "result" not in root.use_tool("query_access_logs", appID="ai-agent")["accessLogs"][0]


@pytest.mark.parametrize(
    "condition", [{"hosts": ["a"]}, {"remoteAddrs": ["10.0.0.0/8"]}, {"exprs": ["a > 1"]}]
)
def test_a_condition_that_would_be_ignored_is_refused(admin, condition):
    rule = admin.add_rule(f"/{condition}", "ALLOW_ALL", hosts=[])
    assert admin.refusal("PUT", "resource", id=rule, **condition)[2].startswith(*condition)


@pytest.mark.parametrize("deletion", [("DELETE", "application"), ("POST", "category/delete_by_appID")])
def test_another_applications_category_neither_blocks_edits_nor_dangles(root, deletion):
    admin = root.add_user("ada", "admin")
    category = root.wolf("POST", "category", appID="legacy-app", name="Theirs")["category"]["id"]
    edit = {"appID": "oa-app", "id": "delete_user", "categoryID": category}
    assert admin.refusal("PUT", "permission", **edit)[1] == "ERR_CATEGORY_ID_NOT_FOUND"
    root.wolf("PUT", "permission", **edit)
    admin.wolf("PUT", "permission", **edit, name="Renamed")
    root.wolf(*deletion, id="legacy-app", appID="legacy-app")
    [permission] = root.wolf("GET", "permission/list", appID="oa-app", key="Renamed")["permissions"]
    assert permission["categoryID"] is None


def test_a_super_user_cannot_start_out_disabled(root):
    user = {"username": "sue", "nickname": "Sue", "manager": "super", "status": -1}
    assert root.refusal("POST", "user", **user)[2] == "ERR_CANNOT_DISABLED_SUPER_USER"


def test_a_list_given_as_deeply_nested_text_is_refused(root):
    assert root.refusal("POST", "role", appID="oa-app", id="r", name="r", permIDs="[" * 3000)[0] == 400


def test_usage_with_no_rows_still_has_its_header(root):
    totals = root.request("GET", "/api/v1/ai/usage", {"format": "csv", "by": "model"})
    assert totals.text.startswith("model,")
