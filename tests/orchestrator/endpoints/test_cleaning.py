import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deputy_orchestrator.endpoints.cleaning import Cleaner
from tests.orchestrator.endpoints.kit import files_for, generation

GRACE, NODE_PREFIXES, ENDPOINT_PREFIXES = 5, ["ab ", "a", "abc"], [" b: "]
STAMP = "[Sent less than a minute ago]"
OPTIONS = ("thinks", "only_closing", "node", "endpoint", "stamps", "labels", "trims", "cue")


def pieces_said(pieces, *on):
    endpoint = {
        "removeThinking": "thinks" in on,
        "startThinkTag": "<t>",
        "endThinkTag": "</t>",
        "openingTagGracePeriod": GRACE,
        "expectOnlyClosingThinkTag": "only_closing" in on,
        "removeCustomTextFromResponseStartEndpointWide": "endpoint" in on,
        "responseStartTextToRemoveEndpointWide": ENDPOINT_PREFIXES,
        "trimBeginningAndEndLineBreaks": "trims" in on,
    }
    node = {
        "removeCustomTextFromResponseStart": "node" in on,
        "responseStartTextToRemove": NODE_PREFIXES,
        "addDiscussionIdTimestampsForLLM": "stamps" in on,
        "useGroupChatTimestampLogic": "cue" in on,
    }
    profile = dict.fromkeys(
        ("chatCompleteAddUserAssistant", "chatCompletionAddMissingAssistantGenerator"), "labels" in on
    )
    files = files_for("http://127.0.0.1:1", **endpoint) | {"Users/ann": profile}
    call, said = generation(files, node, conversation=["a:Ann: "], is_responder=True), []
    cleaner = Cleaner(call, call.shelf.endpoint("Main"), said.append)
    for piece in pieces:
        cleaner.feed(piece)
    cleaner.feed("", is_last=True)
    return said


def cleaned_at_once(text, on):
    """The rule, stated for a whole text."""
    if "thinks" in on:
        block = r"\A().*?</t>" if "only_closing" in on else rf"\A((?:(?!<t>).){{0,{GRACE}}})<t>.*?</t>"
        text = re.sub(block, r"\1", text, flags=re.IGNORECASE | re.DOTALL)
    text = text.lstrip()
    for option, prefixes in (
        ("node", NODE_PREFIXES),
        ("endpoint", ["b:"]),
        ("stamps", [STAMP]),
        ("labels", ["Assistant:"]),
    ):
        text = text.removeprefix(
            next((p for p in prefixes if option in on and text.startswith(p)), "")
        ).lstrip()
    text = text.rstrip() if "trims" in on else text
    return f"Ann: {text}" if "cue" in on and not text.split(" ")[0].endswith(":") else text


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            ["<t>", "</t>", "<T>", "</T>", "<", "a", "ab ", "b:", " ", "\n", "é", STAMP, "Assistant:"]
        )
    ).map("".join),
    st.sets(st.sampled_from(OPTIONS), min_size=1),
    st.sets(st.integers(0, 40)),
)
def test_the_result_does_not_depend_on_how_the_text_is_split(text, on, cuts):
    edges = sorted(cuts)
    split = [text[start:end] for start, end in zip([0, *edges], [*edges, None], strict=True)]
    for pieces in (split, text, [text]):
        assert "".join(pieces_said(pieces, *on)) == cleaned_at_once(text, on)


@pytest.mark.parametrize(
    ("text", "on", "result"),
    [
        (" x \n", "", "x \n"),
        ("12345<T>a</t>b<t>c</t>", "thinks", "12345b<t>c</t>"),
        ("123456<t>a</t>b", "thinks", "123456<t>a</t>b"),
        (" <t>never closed", "thinks", "<t>never closed"),
        ("hmm</t> x \n", "thinks only_closing trims", "x"),
        (f"ab b: {STAMP} Assistant: x", "node endpoint stamps labels", "x"),
        ("b: ab x", "node endpoint", "ab x"),
        ("hi there", "cue", "Ann: hi there"),
        ("Bob: hi", "cue", "Bob: hi"),
    ],
)
def test_what_is_removed(text, on, result):
    assert "".join(pieces_said(text, *on.split())) == result


def test_words_that_nothing_can_remove_are_not_held_back():
    assert pieces_said(["Hi", " there"], "thinks", "node", "endpoint", "labels") == ["Hi", " there", ""]
