"""What a chat box does beside asking: follow, stop and title a conversation, and talk to workflows."""

import json

import pytest

from tests.agents.test_conversations import say, start, status
from tests.support.definitions import apply, endpoint, shared
from tests.support.described import Described
from tests.support.people import call, sse


@pytest.fixture(scope="module")
def owner(operator, _model):
    root = operator.add_environment()
    answer = {"type": "Standard", "endpointName": "Main", "lastMessagesToSendInsteadOfPrompt": 5}
    private = {"access": ["root"], "nodes": [answer]}
    workflows = shared(twice=[answer | {"prompt": "Plan."}, answer], private=private)
    apply(operator, endpoint(_model.url) | workflows, environment=root.environment)
    return root


@pytest.fixture(scope="module")
def ann(owner):
    return owner.add_user("ann")


def attach(person, id, **arguments):
    return person.request("GET", f"/api/v1/ai/conversations/{id}/attach", arguments)


def events_of(response):
    return (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))


def test_a_running_turn_is_followed_from_its_start_on_any_gateway_and_stopped(owner, ann, stack):
    id, question = start(ann), "@tokens 900\n@pace 20"
    path = f"ai/conversations/{id}"
    body = {"conversationId": id, "messages": [{"role": "user", "content": question}], "stream": True}
    assert (attach(ann, id).status_code, ann.api("POST", f"{path}/stop")) == (204, {"count": 0})
    with ann.stream("/api/v1/ai/chat", body) as asking:
        began = next(events_of(asking))
    assert ann.api("GET", path)["running"]
    strangers = [
        status(owner, verb, f"{path}/{act}")
        for verb, act in (("GET", "attach"), ("POST", "stop"), ("POST", "title"))
    ]
    assert strangers == [404] * 3

    with ann.at(stack.second_url).stream(f"/api/v1/{path}/attach", None, "GET") as watching:
        events = events_of(watching)
        assert next(events)["runId"] == began["runId"]
        assert next(events)["message"] == {"role": "user", "content": question}
        assert next(events)["delta"].startswith("w0")
        assert ann.api("POST", f"{path}/stop") == {"count": 1}
        assert [*events][-1]["error"]["code"] == "ERR_CANCELLED"
    shown = ann.api("GET", path, newestFirst=True, limit=1)
    assert (shown["running"], shown["messages"][0]["finish_reason"]) == (False, "aborted")


def test_the_answer_after_a_decision_can_be_followed_even_once_it_is_over(owner, stack):
    id = start(owner, agent="assistant")
    held = say(owner, id, call("delete_role", appID="oa-app", id="viewer") + "@say Gone.").json()
    plan = held["pendingAction"]["id"]
    assert [message["pending_action"] for message in held["messages"]] == [None, plan]
    assert attach(owner, id, pendingAction=plan).status_code == 204

    run = owner.api("POST", f"ai/pending-actions/{plan}/approve")["resumed_run_id"]
    for _ in ("as it runs", "afterwards"):
        done = sse((response := attach(owner, id, pendingAction=plan)).text)[-1]
        assert (done["runId"], done["content"], done["messages"][0]["wrote"]) == (run, "Gone.", True)
    assert Described(stack.url).faults(response) == []
    assert attach(owner, start(owner), pendingAction=plan).status_code == 400


def test_a_model_titles_a_conversation_that_has_messages(ann):
    path = f"ai/conversations/{(id := start(ann))}"
    assert (status(ann, "POST", f"{path}/title"), status(ann, "POST", "ai/conversations/x/title")) == (
        400,
        400,
    )
    ann.api("POST", f"ai/conversations/{id}/messages", role="user", content='@say "Printer trouble"')
    assert ann.api("POST", f"{path}/title") == {"title": "Printer trouble"}
    assert ann.api("GET", path)["title"] == "Printer trouble"


def test_a_workflow_holds_a_conversation_and_all_its_calls_are_counted(ann, model):
    kinds = {item["name"]: item["kind"] for item in ann.api("GET", "ai/models")["items"]}
    assert kinds == {"assistant": "agent", "default:twice": "workflow"}
    id = start(ann, agent="default:twice")
    say(ann, id, "@say First.")
    answer = say(ann, id, "@say Second.").json()
    assert (answer["agent"], answer["content"]) == ("default:twice", "Second.")
    assert any("@say First." in str(sent) and "@say Second." in str(sent) for sent in model.requests())
    last = ann.api("GET", f"ai/conversations/{id}/messages")["items"][-1]
    assert last["turn_usage"] == answer["usage"]
    assert last["turn_usage"]["output"] > last["usage"]["output"]


@pytest.mark.parametrize(("name", "expected"), [("default:private", 403), ("default:none", 404)])
def test_a_workflow_must_exist_and_be_open_to_the_user(ann, name, expected):
    assert status(ann, "POST", "ai/conversations", agent=name) == expected
    assert say(ann, None, "Hi.", agent=name).status_code == expected
