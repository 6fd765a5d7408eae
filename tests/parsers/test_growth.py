"""Long inputs of awkward shapes. Each takes a fraction of a second, or minutes if its time is quadratic."""

import pytest

from deputy.chat import AssistantMessage, ToolCall, UserMessage
from deputy.workflows.authorship import origin_of
from deputy_orchestrator.models.fitting import _history
from deputy_orchestrator.models.profiles import Profile
from deputy_orchestrator.models.words import Words
from deputy_orchestrator.notices import without_notices
from deputy_toolrunner.sandbox.html_text import visible_text
from tests.orchestrator.endpoints.test_cleaning import pieces_said
from tests.support.deadlines import cpu_seconds

N = 20_000


def write(text):
    Words(lambda *_: None).write(text)


SHAPES = {
    "think tags in code": lambda: write("```\n" + "<think>a" * N),
    "think blocks": lambda: write("a<think>b</think>" * N),
    "trailing spaces": lambda: pieces_said(["a", *[" " * 100] * N], "trims"),
    "approval codes": lambda: without_notices(
        [UserMessage("".join(f"approve {n:08} " for n in range(2 * N)))]
    ),
    "one call id throughout": lambda: _history(
        [AssistantMessage(calls=(ToolCall("call_0", "f", "{}"),))] * (N // 2), Profile(), None
    ),
    "a long host name": lambda: origin_of("http://" + "a" * 20 * N),
    "unclosed tags": lambda: visible_text("<a " * N),
    "unclosed comments": lambda: visible_text("<!--" * 5 * N),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_time_grows_in_step_with_the_input(shape):
    with cpu_seconds(5):
        SHAPES[shape]()
