"""The conversation as a model node's variables show it."""

import pytest

from deputy.chat import ToolCall
from deputy.workflows.scope import Context, Floor, Frame, Scope
from deputy.workflows.transcript import Entry
from deputy.workflows.workflow import read_workflow
from tests.orchestrator.endpoints.kit import COMPLETIONS, OPENAI, files_for, shelf_of, talk

CHAT = ["s:A", "s:B", "u:1", "a:2", "s:C", "u:3"]
ROUND = [
    "u:q",
    Entry("assistant", "", calls=(ToolCall("c", "Find", '{"n": 1, "what": "x"}'),)),
    Entry("tool", "ok", call_id="c"),
]


def prepared(prompt, conversation=CHAT, protocol=OPENAI, endpoint=None, **node):
    shelf = shelf_of(files_for("http://127.0.0.1:1", protocol, **(endpoint or {})))
    workflow = read_workflow("flow.json", [{"endpointName": "Main", "prompt": prompt} | node])
    frame = Frame(Context(None, shelf, talk(*conversation)))
    return workflow.nodes[0].prepare(
        Scope(frame, workflow, workflow.nodes[0], "1", {}, Floor()), frame.context.conversation
    )


@pytest.mark.parametrize(
    ("name", "for_chat", "for_text"),
    [
        ("chat_user_prompt_last_ten", "1\n2\nC\n3", "1\n2\n3"),
        ("templated_user_prompt_last_two", "23", "<a>2</a><u>3</u>"),
        ("templated_system_prompt", "A B", "<s>A B C</s>"),
        ("chat_user_prompt_without_system", "123", "123"),
    ],
)
def test_a_variable_depends_on_the_kind_of_backend(name, for_chat, for_text):
    assert [prepared(f"{{{name}}}", protocol=p).prompt for p in (OPENAI, COMPLETIONS)] == [for_chat, for_text]


def test_calls_are_shown_in_every_window_but_not_in_the_whole():
    conversation = [*ROUND, Entry("tool", "lost", call_id="other")]
    shown = ["q", "[Tool Call: Find] x", "[Tool Result: Find x] ok", "[Tool Result: unknown_tool] lost"]
    prompt = "{chat_user_prompt_last_ten}|{templated_user_prompt_last_ten}|{chat_user_prompt_without_system}"
    call = prepared(prompt, conversation, includeToolCallsInConversation=True)
    assert call.prompt.split("|") == ["\n".join(shown), "".join(shown), "qoklost"]


@pytest.mark.parametrize(
    ("endpoint", "count"),
    [
        ({}, 4),
        ({"clampPromptToContextWindow": True}, 4),
        ({"clampPromptToContextWindow": True, "wilmerContextEstimationLevel": "xaggressive"}, 5),
        ({"clampPromptToContextWindow": True, "maxContextTokenSize": 9000}, 3),
        ({"clampPromptToContextWindow": True, "maxContextTokenSize": 935}, 2),
    ],
)
def test_under_a_clamp_the_token_limit_beats_the_minimum_count(endpoint, count):
    limits = {"minMessagesInVariable": 4, "maxEstimatedTokensInVariable": 33}
    call = prepared("{chat_user_prompt_min_n_max_tokens}", [f"u:{'x' * 35}"] * 9, endpoint=endpoint, **limits)
    assert len(call.prompt.split()) == count  # of 11 tokens each


@pytest.mark.parametrize(
    ("supported", "prompt", "turns"), [(True, "q", 2), (False, "q\n\nok\nAssistant:", 0)]
)
def test_a_live_exchange_leaves_the_variables_to_follow_the_prompt(supported, prompt, turns):
    endpoint = {"backendSupportsToolTurns": supported}
    call = prepared(
        "{chat_user_prompt_last_ten}",
        [*ROUND, "a:Assistant:"],
        endpoint=endpoint,
        appendNativeToolExchange=True,
    )
    assert (call.prompt, len(call.exchange)) == (prompt, turns)
