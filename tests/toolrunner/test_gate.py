import json

import pytest

from tests.support.people import Person, call, code_in
from tests.support.stack import deputy_up, eventually

DELETE = call("delete_application", id="legacy-app") + "@echo"


def apps(person):
    return [app["id"] for app in person.wolf("GET", "application/list")["applications"]]


@pytest.mark.parametrize("typed", ["approve {}", "  Approve   {}. ", "`APPROVE {}`"])
def test_a_delete_waits_for_its_code_and_the_answer_then_goes_on(root, model, typed):
    question = root.ask(DELETE)
    assert "- Delete application `legacy-app`" in question
    assert "legacy-app" in apps(root)
    history = [{"role": "user", "content": DELETE}, {"role": "assistant", "content": question}]
    assert root.ask(typed.format(code_in(question).lower()), history) == '{"count":1}'
    assert apps(root) == ["oa-app"]
    assert code_in(question) not in json.dumps(model.requests()).upper()


def test_a_code_works_once_and_only_for_its_requester(root):
    other, code = root.add_user("sue", "super"), code_in(root.ask(DELETE))
    assert "no pending action" in other.ask(f"approve {code}")
    assert other.decide(root.plans()[0], "approve").status_code == 403
    root.ask(f"approve {code}")
    root.wolf("POST", "application", id="legacy-app", name="Again")
    assert "no longer pending" in root.ask(f"approve {code}")
    assert "legacy-app" in apps(root)


def test_a_code_inside_other_text_decides_nothing_and_reaches_no_model(root, model):
    question = root.ask(DELETE)
    code = code_in(question)
    assert root.ask(
        f"Should I approve {code}?\n@say Up to you.", [{"role": "assistant", "content": question}]
    )
    assert root.plans()[0]["status"] == "pending"
    assert code not in json.dumps(model.requests())


def test_a_rejection_changes_nothing_and_the_model_is_told(root):
    answer = root.ask(f"reject {code_in(root.ask(DELETE))}")
    assert answer.startswith("Rejected. Nothing was changed.")
    assert "ERR_REJECTED" in answer
    assert "legacy-app" in apps(root)


def test_a_decision_over_http_resumes_the_conversation(root, model):
    events = root.chat(DELETE)
    plan = root.plans()[0]
    assert events[-1]["pendingAction"]["id"] == plan["id"]
    assert plan["preview"]["changes"][0]["key"] == {"id": "legacy-app"}
    assert root.decide(plan, "approve").json()["status"] == "executed"
    assert [entry["body"]["outcome"] for entry in root.log("ai-chat", 2)] == ["held", "stop"]
    assert [entry["action"] for entry in root.log("ai-approval", 2)] == ["HOLD", "APPROVE"]
    assert model.requests()[-1]["messages"][-1]["content"] == '{"count":1}'


def test_the_calls_of_one_reply_form_one_plan_that_runs_whole_or_not_at_all(root):
    code = code_in(root.ask(call("delete_role", appID="oa-app", id="viewer") + DELETE))
    assert len(root.plans()[0]["calls"]) == 2
    root.wolf("DELETE", "application", id="legacy-app")
    assert "Nothing was changed" in root.ask(f"approve {code}")
    assert "viewer" in root.ids("role")


def test_nobody_is_asked_about_deleting_what_is_already_gone(root):
    delete = call("delete_role", appID="oa-app", id="viewer") + "@echo"
    assert root.ask(f"approve {code_in(root.ask(delete))}") == '{"count":1}'
    assert root.ask(delete) == '{"count":0}'
    assert len(root.plans()) == 1


def test_a_plan_whose_effect_has_changed_is_asked_again(root):
    old = code_in(root.ask(DELETE))
    root.wolf("POST", "role", appID="legacy-app", id="new", name="New")
    again = root.ask(f"approve {old}")
    assert "The data has changed" in again
    assert "Delete role `new`" in again
    assert "no pending action" in root.ask(f"approve {old}")
    root.ask(f"approve {code_in(again)}")
    assert apps(root) == ["oa-app"]


def test_nobody_is_asked_about_a_call_that_would_fail(root):
    assert "There is no application" in root.use_tool("delete_application", id="missing")
    assert root.api("GET", "ai/pending-actions")["total"] == 0


def test_only_changes_to_access_are_held(root):
    user, viewer = root.add_user("reg"), {"appID": "oa-app", "id": "viewer"}
    assert root.use_tool("update_user", id=user.id, nickname="Reggie")["effects"] == 1
    assert root.use_tool("update_role", **viewer, permIDs=[])["role"]["permIDs"] == []
    root.wolf("POST", "user-role/set", appID="oa-app", userID=user.id, roleIDs=["viewer"])
    for tool, arguments in [
        ("update_role", viewer | {"permIDs": ["delete_user"]}),
        ("update_user", {"id": user.id, "manager": "super"}),
        ("reset_user_password", {"id": user.id}),
        ("set_user_roles", {"appID": "oa-app", "userID": user.id, "roleIDs": ["admin"]}),
    ]:
        assert root.use_tool(tool, **arguments).startswith("This needs your confirmation."), tool


def test_stored_text_cannot_forge_a_line_of_the_preview(root):
    root.wolf("POST", "application", id="x` and [y](z)", name="Odd")
    assert "- Delete application `x\\u0060 and [y](z)`" in root.use_tool(
        "delete_application", id="x` and [y](z)"
    )


def test_a_new_password_is_revealed_once_and_reaches_no_model_or_log(root, model):
    question = root.use_tool("create_user", username="new", nickname="New")
    answer = root.ask(f"approve {code_in(question)}")
    [item] = root.decide(root.plans()[0], "reveal").json()["items"]
    assert Person.sign_in(root.url, "new", item["password"], root.environment).token
    assert root.decide(root.plans()[0], "reveal").status_code == 410
    seen = [
        answer,
        model.requests(),
        root.plans()[0],
        *(root.log(name) for name in ("ai-agent", "rbac-console")),
    ]
    assert item["password"] not in str(seen)


def test_an_unanswered_plan_expires_and_its_run_goes_on(tmp_path, model):
    with deputy_up(tmp_path / "data", "--sample-data", DEPUTY_PLAN_SECONDS="1", **model.settings) as stack:
        root = Person.sign_in(stack.url)
        code = code_in(root.ask(DELETE))
        eventually(lambda: model.requests("ERR_EXPIRED"))
        assert "expired" in root.ask(f"approve {code}")
        assert "legacy-app" in apps(root)
