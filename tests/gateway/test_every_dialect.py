"""What holds on every dialect, through the official SDKs."""

import ollama
import openai
import pytest

from tests.support.clients import DIALECTS, user
from tests.support.people import call, code_in
from tests.support.streams import delta, raw

pytestmark = [pytest.mark.parametrize("dialect", DIALECTS), pytest.mark.parametrize("stream", [False, True])]
LOOKING = raw(delta(content="Looking.", tool_calls=[{"function": {"name": "list_applications"}}]))
REFUSALS = (openai.APIStatusError, ollama.ResponseError)


@pytest.fixture(scope="module")
def root(operator):
    return operator.add_environment()


def test_the_words_around_a_server_tool_come_as_one_answer(root, dialect, stream):
    assert DIALECTS[dialect](root, [user(LOOKING + "@say Two 应用.")], stream) == "Looking.\n\nTwo 应用."


def test_a_workflow_answers_by_its_name(operator, backend, dialect, stream):
    history = [user("One"), {"role": "assistant", "content": "Two"}, user("Three")]
    assert DIALECTS[dialect](operator, history, stream, "relay:latest") == "Fine."
    assert backend.sent["messages"][-3:] == history


def test_a_failure_before_any_word_has_its_status_and_cause(root, dialect, stream):
    for model, text, status, cause in [
        ("assistant", "@fail 400", 400, "HTTP 400"),
        ("x", "x", 404, "Choose"),
    ]:
        with pytest.raises(REFUSALS, match=cause) as raised:
            DIALECTS[dialect](root, [user(text)], stream, model)
        assert raised.value.status_code == status


def test_a_failure_after_some_words_is_raised_by_the_sdk(root, dialect, stream):
    with pytest.raises((openai.APIError, ollama.ResponseError), match="HTTP 400") as raised:
        DIALECTS[dialect](root, [user(LOOKING + "@ponder 150\n@fail 400")], stream)
    assert getattr(raised.value, "status_code", -1) == (-1 if stream else 400)


def test_a_held_change_is_approved_by_the_next_message(root, dialect, stream):
    root.wolf("POST", "role", appID="oa-app", id=(role := f"{dialect}-{stream}"), name=role)
    asking = user(call("delete_role", appID="oa-app", id=role) + "@say Gone.")
    question = DIALECTS[dialect](root, [asking], stream)
    assert role in root.ids("role")
    history = [asking, {"role": "assistant", "content": question}, user(f"approve {code_in(question)}")]
    assert DIALECTS[dialect](root, history, stream) == "Gone."
    assert role not in root.ids("role")
