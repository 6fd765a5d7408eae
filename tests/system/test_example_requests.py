"""The six kinds of request that the assistant is for, each as a model would carry it out."""

import json
from datetime import UTC, datetime, timedelta

from tests.support.people import call, code_in


def permissions_of(root, app):
    return {role["id"]: role["permIDs"] for role in root.wolf("GET", "role/list", appID=app)["roles"]}


def test_query(root):
    text = "How many roles does oa-app have? What permissions does each role hold?\n"
    answer = json.loads(root.ask(text + call("list_roles", appID="oa-app") + "@echo"))
    assert (answer["total"], sorted(len(role["permIDs"]) for role in answer["roles"])) == (3, [1, 2, 3])


def test_create(root):
    root.wolf("POST", "application", id="pi-mono", name="Pi")
    for id in ("read_code", "read_wiki", "push_code"):
        root.wolf("POST", "permission", appID="pi-mono", id=id, name=id)
    found = [p["id"] for p in root.use_tool("list_permissions", appID="pi-mono", key="read_")["permissions"]]
    root.use_tool("create_role", appID="pi-mono", id="viewer", name="Viewer", permIDs=found)
    assert permissions_of(root, "pi-mono") == {"viewer": ["read_wiki", "read_code"]}


def test_update(root):
    root.grant(root.add_user("ann"), "admin")
    question = root.use_tool(
        "update_role", appID="oa-app", id="admin", permIDs=["read_document", "write_document"]
    )
    assert "1 person loses `delete_user`" in question
    root.ask(f"approve {code_in(question)}")
    assert "delete_user" not in permissions_of(root, "oa-app")["admin"]


def test_delete(root):
    question = root.ask("Delete the legacy-app application.\n" + call("delete_application", id="legacy-app"))
    assert root.wolf("GET", "application/list_all")["total"] == 2
    root.ask(f"approve {code_in(question)}")
    assert root.wolf("GET", "application/list_all")["total"] == 1


def test_audit(root):
    root.add_user("mia")
    root.add_rule("/open", "ALLOW_ALL")
    assert [root.in_app("mia").check(path) for path in ("/open", "/payroll")] == [200, 403]
    root.log("oa-app", 2)
    week_ago = f"{datetime.now(UTC) - timedelta(days=7):%Y-%m-%d}"
    [entry] = root.use_tool("query_access_logs", appID="oa-app", status=403, startDate=week_ago)["accessLogs"]
    assert (entry["username"], entry["resName"]) == ("mia", "/payroll")


def test_a_bigger_task_over_two_turns(root, model):
    roles = {
        "sales-leader": ["write_document"],
        "sales-staff": ["write_document"],
        "sales-readonly": ["read_document"],
    }
    session = root.chat(call("list_permissions", appID="oa-app") + "@say Here is the plan.")[0]["sessionId"]
    assert len(root.ids("role")) == 3
    calls = [call("create_role", appID="oa-app", id=id, name=id, permIDs=held) for id, held in roles.items()]
    assert root.chat("Approved.\n" + "".join(calls), session)[-1]["type"] == "done"
    assert model.requests("Here is the plan.")
    assert roles.items() <= permissions_of(root, "oa-app").items()
