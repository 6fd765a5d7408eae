"""Kill a process in mid-turn: the turn still finishes, and its write happens once."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.people import Person, call, code_in, sse
from tests.support.stack import deputy_up, eventually

CREATE = call("create_category", appID="oa-app", name="Once") + "@echo\n"


@pytest.fixture(scope="module")
def stack(tmp_path_factory, _model):
    with deputy_up(tmp_path_factory.mktemp("crashes") / "data", **_model.settings) as stack:
        yield stack


@pytest.fixture
def root(stack):
    stack.wait_until_ready()
    return Person.sign_in(stack.url).add_environment()


@pytest.fixture
def background():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


def assert_written_once(root, answer):
    """A second execution would have told the model that the name is taken."""
    assert json.loads(answer)["category"]["name"] == "Once"
    assert root.wolf("GET", "category/list", appID="oa-app")["total"] == 1
    assert [entry["status"] for entry in root.log("ai-chat")] == [200]
    assert [entry["status"] for entry in root.log("ai-agent")] == [200]


@pytest.mark.parametrize("model_calls", [1, 2], ids=["before the write", "after the write"])
def test_the_orchestrator_is_killed(stack, root, model, background, model_calls):
    turn = background(root.ask, CREATE + "@wait 700")
    eventually(lambda: len(model.requests("Once")) == model_calls)
    stack.child("orchestrator").kill()
    assert_written_once(root, turn.result())
    assert len(model.requests("Once")) == 3


def test_the_toolrunner_is_killed_with_the_call_in_hand(stack, root, model, background):
    toolrunner, turn = stack.child("toolrunner"), background(root.ask, CREATE + "@wait 500")
    eventually(model.requests)
    toolrunner.suspend()
    eventually(lambda: model.open_answers() == 0)
    toolrunner.kill()
    assert_written_once(root, turn.result())


def test_the_toolrunner_is_killed_after_committing_and_before_answering(stack, root, model, background):
    """With NATS paused, nothing that the toolrunner says after its commit gets out."""
    nats, toolrunner = stack.child("nats-server"), stack.child("toolrunner")
    with stack.mongo() as client:
        database, mine = client.deputy_toolrunner, {"env": root.environment}
        with client.start_session() as blocker, blocker.start_transaction():
            database.environments.update_one(
                {"_id": root.environment}, {"$inc": {"version": 1}}, session=blocker
            )
            aborted = client.admin.command("serverStatus")["transactions"]["totalAborted"]
            turn = background(root.ask, CREATE)
            eventually(lambda: client.admin.command("serverStatus")["transactions"]["totalAborted"] > aborted)
            nats.suspend()
        eventually(lambda: database.categories.count_documents(mine))
        toolrunner.kill()
        nats.resume()
    assert_written_once(root, turn.result())


def test_an_ending_that_never_reached_the_gateway_is_replayed(stack, root, model, background):
    """The gateway is paused while NATS restarts, so it is not listening when the turn ends."""
    gateway, turn = stack.child("gateway"), background(root.ask, CREATE + "@ponder 500")
    eventually(lambda: len(model.requests("Once")) == 2)
    gateway.suspend()
    try:
        stack.child("nats-server").kill()
        with stack.mongo() as client:
            eventually(lambda: client.deputy_memory.traces.count_documents({"env": root.environment}), 60)
    finally:
        gateway.resume()
    assert_written_once(root, turn.result())


def test_a_plan_outlives_every_service(stack, root):
    code = code_in(root.use_tool("delete_application", id="legacy-app"))
    victims = [stack.child(name) for name in ("gateway", "orchestrator", "toolrunner", "memory", "audit")]
    for victim in victims:
        victim.kill()
    eventually(lambda: not any(victim.is_running() for victim in victims))
    stack.wait_until_ready()
    assert root.ask(f"approve {code}") == '{"count":1}'


def test_mid_answer_a_native_stream_restarts_and_a_compatible_one_reports_it(stack, root, model, background):
    text = "@tokens 30\n@pace 50"
    asked = {"model": "assistant", "stream": True, "messages": [{"role": "user", "content": text}]}
    native = background(root.chat, text)
    eventually(model.open_answers)
    with root.stream("/v1/chat/completions", asked) as response:
        lines = response.iter_lines()
        next(line for line in lines if "w9" in line)
        stack.child("orchestrator").kill()
        *_, error, last = sse("\n".join(lines))
    assert (error["error"]["code"], last) == ("ERR_INTERRUPTED", "[DONE]")
    events = native.result()
    starts = [
        n for n, e in enumerate(events) if e["type"] == "message_start" and e["message"]["role"] != "user"
    ]
    words = "".join(e.get("event", {}).get("delta", "") for e in events[starts[-1] :])
    assert (len(starts), words.split(), events[-1]["type"]) == (2, [f"w{n}" for n in range(30)], "done")
