import time
from datetime import UTC, datetime, timedelta

import pytest

from deputy.identity import Scope
from deputy.messages.memory import BeginTurn
from deputy_cli.host import as_host
from tests.support.definitions import agent_with, apply, declare
from tests.support.people import call, sse

GRANTS = "ai/conversation-grants"


@pytest.fixture(scope="module")
def owner(operator):
    root = operator.add_environment()
    agents = agent_with("list_applications") | declare(
        "Agents", "brief", memory={"shortTerm": {"maxMessages": 2}}
    )
    apply(root, agents | declare("Apps", "desk", defaultAgent="helper", isDefault=True))
    return root


@pytest.fixture(scope="module")
def ann(owner):
    return owner.add_user("ann")


@pytest.fixture(scope="module")
def bob(owner):
    return owner.add_user("bob")


def start(person, **keys):
    return person.api("POST", "ai/conversations", **keys)["id"]


def say(person, id, text, history=(), **more):
    body = {"conversationId": id, "messages": [*history, {"role": "user", "content": text}]}
    return person.request("POST", "/api/v1/ai/chat", body | more)


def status(person, method, path, **arguments):
    return person.request(method, f"/api/v1/{path}", arguments or None).status_code


def terms(days=1, **more):
    until = datetime.now(UTC) + timedelta(days=days)
    return {"username": "bob", "reason": "A review", "validUntil": until.isoformat()} | more


def test_a_conversation_keeps_its_agent_its_metadata_and_its_messages(owner, model, stack):
    id = start(owner, title="Printers", metadata={"floor": "mezzanine"})
    path = f"ai/conversations/{id}"
    owner.api("POST", f"{path}/messages", role="assistant", content="Welcome.")
    say(owner, id, call("list_applications") + "@say Two.", turnId="first")
    resent = [{"role": "user", "content": "Stale."}, {"role": "assistant", "content": "Two."}]
    assert say(owner, id, "@say Bye.", resent).json()["agent"] == "helper"
    sent = [message["content"] for message in model.requests()[-1]["messages"]]
    assert ("Stale." in sent, sent.count("Two.")) == (False, 1)

    assert owner.api("PATCH", path, title="Scanners")["metadata"] == {"floor": "mezzanine"}
    shown = owner.api("GET", path)
    assert (shown["title"], shown["agent_id"], shown["message_count"]) == ("Scanners", "helper", 7)
    _, asked, calling, result, *_ = shown["messages"]
    assert (asked["role"], asked["turn_id"], calling["model"]) == ("user", "first", "scripted")
    assert calling["tool_calls"][0]["id"] == result["tool_call_id"]
    assert calling["usage"]["input"] > 0
    assert owner.api("GET", f"{path}/messages", page=2, limit=2)["items"] == [calling, result]
    with stack.mongo() as mongo:
        stored = mongo.deputy_memory.conversations.find_one({"env": owner.environment, "id": id})
    assert b"mezzanine" not in stored["metadata"]

    assert say(owner, id, "Hi.", agent="brief").status_code == 409
    owner.api("DELETE", path)
    assert (status(owner, "GET", path), say(owner, id, "Hi.").status_code) == (404, 404)


def test_wolfs_history_is_json_also_where_a_flow_answered_in_prose(root):
    greeting = declare("Flows", "greet", nodes=[{"type": "StaticResponse", "content": "Good day"}])
    apply(root, agent_with("flow_greet") | greeting)
    id = start(root, agent="helper")
    say(root, id, call("flow_greet") + "@say Done.")
    result = root.wolf("GET", "ai-chat/messages", sessionId=id)["messages"][2]["content"]
    assert (result["content"][0]["text"], result["details"]) == ("Good day", {})


def test_history_is_as_long_as_the_agent_asks(ann, model):
    for agent, is_remembered in (("helper", True), ("brief", False)):
        id = start(ann, agent=agent)
        for number in range(12):  # more than AI_MAX_HISTORY
            ann.api(
                "POST",
                f"ai/conversations/{id}/messages",
                role=("user", "assistant")[number % 2],
                content=f"note {number}.",
            )
        say(ann, id, "@say Hi.")
        assert ("note 0." in str(model.requests()[-1])) is is_remembered


def test_only_the_assistants_conversations_are_wolfs_sessions(owner):
    cat = owner.add_user("cat")
    session, other = cat.chat("@say Hi.")[0]["sessionId"], start(cat)
    assert [item["id"] for item in cat.api("GET", "ai/conversations")["items"]] == [other, session]
    assert [item["id"] for item in cat.wolf("GET", "ai-chat/sessions")["sessions"]] == [session]
    assert say(cat, session, "@say Again.").json()["agent"] == "assistant"


def test_a_turn_id_holds_for_as_long_as_its_conversation(ann, model, stack):
    id, body = start(ann), {"text": "@say Once.", "turnId": "t"}
    first = say(ann, id, **body).json()
    assert say(ann, id, **body).json() == first
    with stack.mongo() as mongo:
        long_ago = {"run": f"{int(time.time()) - 86400:08x}{'0' * 16}"}
        mongo.deputy_memory.messages.update_many({"run": first["runId"]}, {"$set": long_ago})
    assert say(ann, id, **body).json()["messages"] == first["messages"]
    events = sse(say(ann, id, **body, stream=True).text)
    assert [event["type"] for event in events] == ["start", "text", "message", "done"]
    assert say(ann, id, "Other.", turnId="t").status_code == 422
    assert len(model.requests()) == 1


def test_a_stranger_finds_no_conversation(ann, bob, root):
    path = f"ai/conversations/{(id := start(ann))}"
    for method, route in (("GET", path), ("GET", f"{path}/messages"), ("DELETE", path), ("PATCH", path)):
        assert (status(bob, method, route), status(root, method, route)) == (404, 404)
    assert status(bob, "POST", f"{path}/messages", role="user", content="Hi.") == 404
    assert status(bob, "GET", "ai/conversations", userId=ann.id) == 404
    assert say(bob, id, "Hi.").status_code == 404


def test_a_holder_of_ai_read_reads_on_the_record_and_changes_nothing(owner, ann):
    reader, path = owner.add_user("reader"), f"ai/conversations/{start(ann, title='Mine')}"
    owner.grant(reader, permissions=["ai:read"], app="deputy")
    assert reader.api("GET", path)["title"] == "Mine"
    assert (status(reader, "DELETE", path), status(reader, "PATCH", path, title="Theirs")) == (404, 404)
    [entry] = owner.log("rbac-console", username="reader", action="READ_CONVERSATION")
    assert (entry["resName"], entry["body"]) == (f"/api/v1/{path}", {"owner": ann.id, "by": ["ai:read"]})


def test_a_grant_opens_one_conversation_for_reading_until_it_is_revoked(owner, ann, bob):
    shared, private = start(ann), start(ann)
    path, grant = f"ai/conversations/{shared}", ann.api("POST", GRANTS, **terms(conversationId=shared))
    assert (status(bob, "GET", path), status(bob, "GET", f"ai/conversations/{private}")) == (200, 404)
    assert [item["id"] for item in bob.api("GET", "ai/conversations", userId=ann.id)["items"]] == [shared]
    assert bob.api("GET", GRANTS)["items"][0] == grant
    assert (say(bob, shared, "Hi.").status_code, status(bob, "DELETE", path)) == (404, 404)
    assert status(bob, "POST", GRANTS, **terms(conversationId=shared, username="root")) == 404
    assert status(bob, "DELETE", f"{GRANTS}/{grant['id']}") == 404
    assert ann.api("DELETE", f"{GRANTS}/{grant['id']}")["status"] == "revoked"
    assert status(bob, "GET", path) == 404
    [use] = owner.log("rbac-console", username="bob", resName=f"/api/v1/{path}")
    assert use["body"]["by"] == [grant["id"]]


def test_a_grant_of_everything_ends_at_its_date_or_with_its_owner(owner, bob, stack):
    dan = owner.add_user("dan")
    grant, path = dan.api("POST", GRANTS, **terms(allConversations=True)), f"ai/conversations/{start(dan)}"
    assert status(bob, "GET", path) == 200
    with stack.mongo() as mongo:
        ended = {"$set": {"until": int(time.time())}}
        mongo.deputy_toolrunner.conversation_grants.update_one({"id": grant["id"]}, ended)
    assert status(bob, "GET", path) == 404
    dan.api("POST", GRANTS, **terms(allConversations=True))
    assert owner.request("GET", f"/api/v1/users/{dan.id}/export").text.count('"conversation_grant"') == 2
    owner.api("POST", f"users/{dan.id}/erasure", confirm="dan")
    assert status(bob, "GET", path) == 404
    assert dan.id not in [item["granted_by"] for item in bob.api("GET", GRANTS)["items"]]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"days": 31}, "validUntil"),
        ({"days": -1}, "validUntil"),
        ({"validUntil": None}, "validUntil"),
        ({"reason": " "}, "reason"),
        ({"allConversations": False}, "conversationId"),
        ({"username": "ann"}, "username"),
    ],
)
def test_a_grant_needs_a_reason_an_end_and_a_scope(ann, change, field):
    response = ann.request("POST", f"/api/v1/{GRANTS}", terms(**{"allConversations": True} | change))
    assert (response.status_code, response.json()["error"]["param"]) == (400, field)


async def test_a_question_that_was_held_up_does_not_queue_a_finished_turn_again(stack, root):
    number = root.api("POST", "ai/conversations", agent="assistant")["id"]
    asked = [{"role": "user", "content": "hello"}]
    run = root.api("POST", "ai/chat", conversationId=number, messages=asked)["runId"]
    async with as_host(stack.nats_url) as bus:
        await bus.ask(BeginTurn(Scope(root.environment, root.id), number, run, 10, position=0))
    assert not root.api("GET", f"ai/conversations/{number}")["running"]
