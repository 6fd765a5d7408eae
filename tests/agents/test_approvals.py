"""What definitions tell the gate, calls that leave Deputy, and plans that need an approver."""

import hmac
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from deputy.faults import StartupError
from deputy.settings import ToolrunnerSettings
from tests.sandbox.kit import Site, serving
from tests.support.definitions import agent_with, apply, declare, record_action
from tests.support.people import Person, call, code_in
from tests.support.stack import deputy_up, eventually

FIELDS = [{"name": "subject"}]
TICKET = declare("Objects", "ticket", fields=FIELDS, everyone=["create", "read_own", "delete_own"])
NEW_OBJECT = call("create_object", name="invoice", label="Invoice", fields=FIELDS) + "@echo"
SAFE = {"ai": {"requiresConfirmation": False}}


def objects(root):
    return [item["name"] for item in root.api("GET", "objects")["items"]]


def holder(root, name, *permissions):
    root.grant(person := root.add_user(name, apps=["deputy"]), permissions=permissions, app="deputy")
    return person


@pytest.fixture
def site():
    with serving(Site()) as site:
        yield site


@pytest.fixture
def desk(operator, root, site):
    def api(name, path, **keys):
        return declare("Actions", name, type="api", target=site.url + path, params=["note"], **keys)

    node = {"type": "Tool", "tool": "action_send", "arguments": {"note": "by the author"}}
    files = {
        **TICKET,
        **record_action("open", "create", params=["subject"]),
        **record_action("file", "create", params=["subject"], confirmText="Really file it?"),
        **record_action("drop", "delete", **SAFE),
        **api("send", "/send"),
        **api("ping", "/ping", **SAFE),
        **api("slow", "/held", requiredPermissions=["ai:read"]),
        **api("slow_ping", "/held", **SAFE),
        **api("pay", "/pay", confirmText="Money moves.", requiredPermissions=["ai:read"]),
        **declare("Flows", "send", nodes=[node]),
        **declare("Flows", "pay", nodes=[node | {"tool": "action_pay"}]),
        **agent_with("action_*", "flow_*"),
    }
    apply(operator, files, environment=root.environment)
    return lambda text, by=root: by.ask(text + "@echo" * text.startswith("@"), model="helper")


@pytest.fixture
def ann(root):
    apply(root, TICKET)
    return holder(root, "ann", "ai:author")


def test_a_definition_can_hold_a_harmless_write_or_let_a_delete_through(root, desk):
    question = desk(call("action_file", subject="Lamp"))
    assert "`action_file` asks: `Really file it?`" in question
    made = json.loads(desk(f"approve {code_in(question)}"))
    assert json.loads(desk(call("action_drop", recordId=made["recordId"])))["ok"]


def test_an_outside_call_is_shown_and_made_once_after_approval(root, desk, site):
    question = desk(call("action_pay", note="ten `coins`"))
    assert '`note` = `"ten \\u0060coins\\u0060"`' in question
    assert "Money moves." in question
    assert not site.requests
    assert json.loads(desk(f"approve {code_in(question)}"))["result"] == "fine"
    assert [json.loads(request.body) for request in site.requests] == [{"note": "ten `coins`"}]
    [plan], [entry] = root.plans(), root.log("ai-agent")
    assert (plan["status"], plan["result"][0]["result"]) == ("executed", "fine")
    assert (entry["planID"], entry["approver"]) == (plan["id"], "root")


def test_nobody_is_asked_about_an_outside_call_with_bad_arguments(root, desk):
    assert desk(call("action_send", note=["a list"])).startswith("ERR_ARGS_ERROR")
    assert not root.plans()


def test_an_outside_call_runs_unasked_if_it_is_declared_safe_or_an_author_wrote_it(desk, site):
    desk(call("action_ping") + call("flow_send"))
    assert code_in(desk(call("flow_pay")))
    assert [request.path for request in site.requests] == ["/ping", "/send"]


def test_rights_are_checked_again_before_an_outside_call(root, desk, site):
    desk(call("action_pay"), bob := holder(root, "bob", "ai:read"))
    root.grant(bob, app="deputy")
    assert bob.decide(bob.plans()[0], "approve").json()["status"] == "failed"
    assert not site.requests


def test_a_plan_stops_at_an_outside_call_that_fails(root, desk, site):
    site.page("/send", "no", 500)
    question = desk(call("action_send") + call("action_open", subject="Lamp") + call("action_ping"))
    assert "the plan stopped there" in desk(f"approve {code_in(question)}")
    assert [request.path for request in site.requests] == ["/send"]
    [plan] = root.plans()
    assert (plan["status"], [result["ok"] for result in plan["result"]]) == ("failed", [True, False])
    statuses = {entry["tool"]: entry["status"] for entry in root.log("ai-agent", 3)}
    assert statuses == {"action_open": 200, "action_send": 424, "action_ping": 409}


def test_slow_outside_calls_are_waited_for_and_not_repeated(root, desk, site):
    code = code_in(desk(call("action_slow")))
    with ThreadPoolExecutor() as pool:
        answers = pool.map(desk, [f"approve {code}", call("action_slow_ping")])
        eventually(lambda: len(site.requests) == 2)
        assert root.plans()[0]["status"] == "approved"
        site.let_go.wait(1.5)  # longer than a toolrunner waits before it answers that it is busy
        site.let_go.set()
        assert [json.loads(answer)["result"] for answer in answers] == ["fine", "fine"]
    assert len(site.requests) == 2


def test_a_call_that_was_made_keeps_its_result_when_its_tool_is_then_taken_away(root, desk, site):
    code = code_in(desk(call("action_slow"), bob := holder(root, "bob", "ai:read")))
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(desk, f"approve {code}", bob)
        eventually(lambda: site.requests)
        root.grant(bob, app="deputy")
        site.let_go.set()
        assert json.loads(answer.result())["result"] == "fine"


def test_a_change_to_definitions_waits_for_an_approver_and_twenty_make_one_effect(root, ann, model):
    pat, notice = holder(root, "pat", "ai:approve"), ann.ask(NEW_OBJECT, model="builder")
    assert notice.startswith("This waits for an approver.")
    assert "approve " not in notice
    [plan] = pat.plans()
    assert (plan["code"], ann.plans()[0]["code"]) == (None, None)
    assert ann.decide(plan, "approve").status_code == 403
    with ThreadPoolExecutor(20) as pool:
        statuses = pool.map(lambda _: pat.decide(plan, "approve").status_code, range(20))
    assert sorted(statuses) == [200] + [409] * 19
    assert objects(root) == ["invoice", "ticket"]
    [entry] = root.log("ai-agent")
    assert (entry["username"], entry["approver"], ann.plans()[0]["decided_by"]) == ("ann", "pat", "pat")
    assert [turn["username"] for turn in root.log("ai-chat", 2)] == ["ann", "ann"]
    ann.ask("And now?", [{"role": "user", "content": "Go"}, {"role": "assistant", "content": notice}])
    assert "approver" not in json.dumps(model.requests()[-1]["messages"])


def test_a_requester_can_cancel_and_an_approver_lends_no_rights(root, ann):
    ann.ask(NEW_OBJECT, model="builder")
    assert ann.decide(ann.plans()[0], "reject").json()["status"] == "rejected"
    ann.ask(NEW_OBJECT, model="builder")
    root.grant(ann, app="deputy")
    assert root.decide(root.plans()[0], "approve").json()["status"] == "failed"
    assert objects(root) == ["ticket"]


def test_a_plain_confirmation_is_seen_by_readers_and_decided_only_by_its_requester(root, ann):
    pat, rita = holder(root, "pat", "ai:approve"), holder(root, "rita", "ai:read")
    root.ask(call("reset_user_password", id=ann.id))
    [plan] = rita.plans()
    assert (plan["code"], pat.plans(), ann.plans()) == (None, [], [])
    for verb in ("approve", "reject"):
        assert [person.decide(plan, verb).status_code for person in (pat, rita)] == [404, 403]
    assert root.decide(plan, "approve").is_success
    assert [person.decide(plan, "reveal").status_code for person in (rita, root)] == [404, 200]


def test_an_approver_must_name_a_preview_that_has_changed(root, ann):
    ann.ask(call("add_field", objectName="ticket", field={"name": "due"}), model="builder")
    [plan] = root.plans()
    root.api("PUT", "ai/metadata/object/ticket", definition={"label": "Case"})
    for named in ({}, {}, {"digest": plan["preview"]["digest"]}):
        assert root.decide(plan, "approve", **named).json()["error"]["code"] == "ERR_PLAN_CHANGED"
    digest = root.plans()[0]["preview"]["digest"]
    assert root.decide(plan, "approve", digest=digest).json()["status"] == "executed"


def test_a_plan_whose_conversation_was_deleted_cannot_be_approved(root):
    root.chat(call("delete_application", id="legacy-app"))
    [plan] = root.plans()
    root.api("DELETE", f"ai/conversations/{plan['conversation_id']}")
    assert root.decide(plan, "approve").json()["error"]["code"] == "ERR_PLAN_ORPHANED"


def test_a_webhook_needs_a_secret(monkeypatch):
    monkeypatch.setenv("DEPUTY_APPROVAL_WEBHOOK_URL", "http://127.0.0.1/hook")
    with pytest.raises(StartupError, match="DEPUTY_APPROVAL_WEBHOOK_SECRET"):
        ToolrunnerSettings.load()


def test_the_operator_can_require_a_second_person_and_have_approvers_told(tmp_path, model, site):
    secret = "a-secret-for-the-webhook"
    settings = {
        "DEPUTY_SELF_APPROVAL": "false",
        "DEPUTY_APPROVAL_WEBHOOK_URL": site.page("/hook", "busy", 503),
        "DEPUTY_APPROVAL_WEBHOOK_SECRET": secret,
    }
    with deputy_up(tmp_path / "data", **settings, **model.settings) as stack:
        root = Person.sign_in(stack.url)
        assert root.ask(NEW_OBJECT, model="builder").startswith("This waits for an approver.")
        [plan] = root.plans()
        assert root.decide(plan, "approve").status_code == 403
        told = eventually(lambda: site.requests[1:])[0]
        assert root.add_user("sue", "super", apps=[]).decide(plan, "approve").json()["status"] == "executed"
    about = {name: plan[name] for name in ("id", "proposed_by", "expires_at")}
    assert json.loads(told.body) == {"type": "pending_action.waiting", "environment": "default"} | about
    signed = f"{told.headers['x-deputy-timestamp']}.{told.body}".encode()
    assert told.headers["x-deputy-signature"] == hmac.digest(secret.encode(), signed, "sha256").hex()


def test_a_plan_says_what_each_viewer_can_do_with_it(root):
    def choices(person):
        return [{name for name, can in plan["can"].items() if can} for plan in person.plans()]

    ada = root.add_user("ada", "admin")
    ada.ask(call("delete_role", appID="oa-app", id="viewer"))
    root.ask(call("reset_user_password", id=root.add_user("ann").id))
    reset, deletion = root.plans()
    assert (choices(root), choices(ada)) == ([{"approve", "reject"}, set()], [{"approve", "reject"}])

    assert ada.decide(deletion, "approve").json()["can"]["undo"]
    assert [p["id"] for p in root.plans(decided=True)] == [deletion["id"]]
    root.decide(reset, "approve")
    assert choices(root) == [{"reveal"}, {"undo"}]

    root.decide(reset, "reveal")
    root.decide(deletion, "undo")
    assert choices(root) == [set(), set()]
    [second] = root.plans(limit=1, page=2)
    assert (second["id"], bool(second["undone_at"])) == (deletion["id"], True)
