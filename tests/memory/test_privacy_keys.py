"""Profiles with encryptUsingApiKey."""

import base64
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
from msgspec import msgpack

from deputy.bus import Bus
from deputy.identity import Scope
from deputy.messages.runs import Appended, Request, RunRequested
from deputy.sealing import Key, secret_of
from tests.support.definitions import endpoint, shared
from tests.support.people import Person, call, code_in
from tests.support.privacy import exported, files_with, rows_of, verified_log, with_new_key
from tests.support.stack import eventually

AGENT = {"type": "Agent", "tools": ["*"], "memory": {"longTerm": {"enabled": True, "store": "database"}}}
SHARING = {"allowSharedWorkflows": True}
KEYED = "safe:helper"


@pytest.fixture(autouse=True)
def _profiles(define):
    profiles = {"Users/safe": SHARING | {"encryptUsingApiKey": True}, "Users/open": SHARING}
    inner = endpoint("deputy", modelNameToSendToAPI=KEYED)
    define(shared(helper=[AGENT], outer=[{"endpointName": "Main"}]) | profiles | inner, ["safe", "open"])


@pytest.fixture
def ann(operator):
    return operator.add_user(f"ann-{uuid.uuid4().hex[:8]}", apps=())


def ask(person, text, model=KEYED, headers=None):
    body = {"model": model, "messages": [{"role": "user", "content": text}]}
    return person.request("POST", "/v1/chat/completions", body, headers)


def prompt_for(person, model, headers=None):
    question = f"Which parrot? {uuid.uuid4().hex}"
    assert ask(person, question, headers=headers).is_success
    return str(model.requests(question))


def data_key(stack, user):
    """As an operator can work it out."""
    [row] = rows_of(stack, env="default", user=user)["deputy_toolrunner.keys"]
    master, context = (
        base64.b64decode((stack.data / "master.key").read_text()),
        msgpack.encode(Scope("default", user)),
    )
    return Key(Key(master, context).open(row["wrapped"], bytes), context)


def test_only_the_key_that_spoke_sees_its_memory_messages_trace_and_calls(ann, operator, model, tmp_path):
    first, second = with_new_key(ann), with_new_key(ann)
    said = call("list_users", key="Admiral") + "@say The parrot is Admiral"
    run = ask(first, said, headers={"x-discussion-id": "pets"}).json()["id"]
    eventually(lambda: "Admiral" in prompt_for(first, model))
    assert "Admiral" not in prompt_for(second, model)
    assert [p.request("GET", f"/api/v1/runs/{run}").status_code for p in (first, second, ann)] == [
        200,
        403,
        403,
    ]
    [entry] = ann.log("ai-agent")
    assert (entry["tool"], entry["body"], entry["keyed"]) == ("list_users", {}, True)
    holding = {record["type"] for record in exported(first) if "Admiral" in str(record)}
    assert holding == {"message", "trace", "item", "entry"}
    for others in (
        exported(second),
        exported(ann),
        exported(operator, ann.id),
        verified_log(operator, tmp_path),
    ):
        assert "Admiral" not in str(others)


def test_a_login_token_is_refused_and_so_is_a_profile_that_would_drop_the_key(ann):
    refusals = ask(ann, "hello"), ask(with_new_key(ann), "hello", "open:outer")
    assert [(r.status_code, r.json()["error"]["code"]) for r in refusals] == [
        (403, "ERR_API_KEY_REQUIRED"),
        (422, "ERR_API_KEY_REQUIRED"),
    ]
    assert ask(ann, "hello", "open:helper").is_success


def test_the_users_of_one_front_end_stay_apart(ann, operator, model):
    made = operator.api("POST", "keys", name="chat", delegates=True)
    front, key = Person(operator.url, made["key"]), jwt.Key.load(made["signingSecret"].encode(), "HS256")

    def signed(person):
        operator.wolf("PUT", "user", id=person.id, email=(email := f"{person.id}@example.com"))
        return {"X-OpenWebUI-User-Jwt": jwt.encode({"email": email, "exp": time.time() + 60}, key, "HS256")}

    hers, his = signed(ann), signed(operator.add_user("front-bob", apps=()))
    ask(front, "My parrot is Commodore", headers=hers | {"x-discussion-id": "pets"})
    eventually(lambda: "Commodore" in prompt_for(front, model, hers))
    assert "Commodore" not in prompt_for(front, model, his) + prompt_for(with_new_key(ann), model)


def test_a_held_turn_goes_on_for_its_key_only_and_its_plan_keeps_no_secret(operator, stack, model):
    first, second = with_new_key(operator), with_new_key(operator)
    for approver, app, expected in (
        (first, "one", "Gone now"),
        (second, "two", "Only the API key that asked"),
    ):
        operator.wolf("POST", "application", id=app, name=app)
        held = first.ask(call("delete_application", id=app) + "@say Gone now", model=KEYED)
        assert expected in approver.ask(f"approve {code_in(held)}", model=KEYED)
    key, stored = data_key(stack, 1), rows_of(stack, env="default")
    plans = [key.open(row["content"], dict) for row in stored["deputy_toolrunner.plans"] if row["user"] == 1]
    assert [plan["origin"].get("secret") for plan in plans[-2:]] == [None, None]
    checkpoint = [row for row in stored["deputy_toolrunner.blobs"] if row["name"].startswith("checkpoint")][
        -1
    ]
    assert key.open_with(b"", checkpoint["data"], dict) is None
    assert key.open_with(secret_of(first.token), checkpoint["data"], dict)


async def test_the_secret_leaves_the_queues_files_when_the_turn_is_over(ann, stack, model):
    keyed, bus = with_new_key(ann), await Bus.connect(stack.nats_url, "test")
    with ThreadPoolExecutor() as pool:
        other = pool.submit(ask, ann, "@wait 4000", "open:helper")  # keeps the file in use
        answer = pool.submit(ask, keyed, "@wait 2500")
        eventually(lambda: model.open_answers() == 2)
        state = (await bus.jetstream.stream_info("RUNS")).state
        found = [await bus.read("RUNS", RunRequested, n) for n in range(state.first_seq, state.last_seq + 1)]
        [order] = [o for o, _ in filter(None, found) if o.has_secret and o.caller.user == ann.id]
        assert data_key(stack, ann.id).open(order.request, Request).secret == secret_of(keyed.token)
        eventually(lambda: files_with(stack.data / "nats", [order.request]))
        assert answer.result().is_success
        eventually(lambda: not files_with(stack.data / "nats", [order.request]))
        assert other.result().is_success
    journal, _ = await bus.read("JOURNAL", Appended, f"default.{order.run}")
    await bus.close()
    assert data_key(stack, ann.id).open_with(b"", journal.page, dict) is None
