"""A Deputy with room for two turns and a queue of three, and how it stops."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.people import Person, sse
from tests.support.stack import deputy_up, eventually

ROUTE = "/v1/chat/completions"


@pytest.fixture(scope="module")
def stack(tmp_path_factory, _model):
    settings = _model.settings | {"DEPUTY_MAX_RUNS": "2", "DEPUTY_MAX_QUEUED": "3"}
    with deputy_up(tmp_path_factory.mktemp("overload") / "data", **settings) as stack:
        yield stack


@pytest.fixture
def root(stack):
    stack.wait_until_ready()
    return Person.sign_in(stack.url)


@pytest.fixture
def background():
    with ThreadPoolExecutor(64) as pool:
        yield pool.submit


def say(person, text, headers=None, stream=False):
    body = {"model": "assistant", "messages": [{"role": "user", "content": text}], "stream": stream}
    return person.request("POST", ROUTE, body, headers)


def test_a_full_queue_refuses_its_maker_and_lets_another_environment_by(root, model, background):
    neighbour, turns = root.add_environment(), []
    for _ in range(2):
        turns.append(background(root.chat, "@wait 60000"))
    eventually(lambda: model.open_answers() == 2)

    def refusal():
        turns.append(background(say, root, "@say queued"))
        return next((turn.result() for turn in turns if turn.done()), None)

    refused = eventually(refusal)
    assert (refused.status_code, refused.json()["error"]["code"]) == (503, "ERR_OVERLOADED")
    assert refused.headers["retry-after"] == "2"
    assert root.refusal("POST", "ai-chat/chat", message="refused")[:2] == (503, "ERR_OVERLOADED")
    assert [neighbour.ask("@say through") for _ in range(3)] == ["through"] * 3
    assert model.requests("queued") == []

    sessions = root.wolf("GET", "ai-chat/sessions")["sessions"]
    assert len(sessions) == 2
    for session in sessions:
        root.wolf("POST", "ai-chat/stop", sessionId=session["id"])
    statuses = [turn.result().status_code for turn in turns[2:]]
    assert set(statuses) == {200, 503}
    assert statuses.count(200) == len(model.requests("queued")) >= 3
    assert eventually(lambda: say(root, "@say again").is_success)


@pytest.mark.parametrize("service", ["gateway", "orchestrator"])
def test_sigterm_lets_a_stream_finish(stack, root, model, background, service):
    turn = background(say, root, "@tokens 20\n@pace 50", stream=True)
    eventually(model.open_answers)
    (process := stack.child(service)).send_signal(signal.SIGTERM)
    *chunks, last = sse(turn.result().text)
    assert "".join(chunk["choices"][0]["delta"].get("content") or "" for chunk in chunks).split() == [
        f"w{n}" for n in range(20)
    ]
    assert (last, len(model.requests())) == ("[DONE]", 1)
    eventually(lambda: not process.is_running())


def test_a_turn_that_outlasts_the_drain_goes_on_for_its_resend(stack, root, model, background):
    asked = (root, "@wait 7000\n@say late", {"idempotency-key": "outlasts"})
    turn = background(say, *asked)
    eventually(model.open_answers)
    stack.child("gateway").send_signal(signal.SIGTERM)
    assert (turn.result().status_code, turn.result().json()["error"]["code"]) == (503, "ERR_RESTARTING")
    assert eventually(lambda: say(*asked)).json()["choices"][0]["message"]["content"] == "late"
    assert len(model.requests()) == 1
