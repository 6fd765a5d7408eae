import pytest

from deputy.chat import Image, ToolCall
from deputy.workflows.transcript import Entry
from deputy_orchestrator.endpoints.assembly import chat_turns, text_prompt
from deputy_orchestrator.endpoints.presets import settings
from tests.orchestrator.endpoints.kit import COMPLETIONS, GENERATE, KOBOLD, files_for, generation, shelf_of

URL = "http://127.0.0.1:1"  # never called
CALL = Entry("assistant", "call", calls=(ToolCall("c", "Weather", "{}"),))
RESULT = Entry("tool", "sun", call_id="c")
LAST = "lastMessagesToSendInsteadOfPrompt"
ADDITIONS = {
    key: value
    for part in ("System", "Prompt", "Completion")
    for key, value in ((f"addTextToStartOf{part}", True), (f"textToAddToStartOf{part}", f"[{part[0]}]"))
}


def turns(conversation, node=None, system="", prompt="", **endpoint):
    call = generation(files_for(URL, **endpoint), node, system, prompt, conversation)
    return " ".join(f"{turn.role[0]}:{turn.content}" for turn in chat_turns(call))


@pytest.mark.parametrize(
    ("conversation", "node", "sent"),
    [
        (["s:a", "s:b", "u:c", "s:d", "u:e"], {}, "u:c s:d u:e"),
        (["s:a"], {}, "s:a"),
        (["u:a", "a:b", "u:c"], {LAST: 2}, "a:b u:c"),
        (["u:a", "u:b", "a:c", "a:d"], {LAST: 1}, "u:b a:d"),
        (["u:a", "a:"], {}, "u:a"),
        (["u:a", "a:b", "a:c", CALL], {"mergeConsecutiveAssistantMessages": True}, "u:a a:b\nc\ncall"),
        (
            ["u:a", "a:b", CALL],
            {"insertUserTurnBetweenAssistantMessages": True},
            "u:a a:b u:Continue. a:call",
        ),
        (["u:a", CALL, RESULT, CALL, RESULT], {LAST: 3}, "u:a a:call t:sun"),
        (["u:a", CALL, RESULT, RESULT], {LAST: 1}, "u:a a:call t:sun t:sun"),
        (["u:one two", "u:three four"], {f"{LAST}MaxTokenSize": 1}, "u:three four"),
        (["u:a"], {"prompt": "{renders_as_nothing}"}, "u:"),
    ],
)
def test_chat_history(conversation, node, sent):
    assert turns(conversation, node) == sent


def test_an_endpoint_adds_its_own_text():
    assert turns(["u:a", "u:b"], system="s", **ADDITIONS) == "s:[S]s u:a u:[P]b[C]"
    prefill = ADDITIONS | {"ensureTextAddedToAssistantWhenChatCompletion": True}
    assert turns(["u:a"], **prefill) == "s:[S] u:[P]a a:[C]"
    assert turns(["u:a", "a:b"], **prefill) == "s:[S] u:[P]a a:b[C]"


@pytest.mark.parametrize(("protocol", "end"), [(COMPLETIONS, "[C]"), (KOBOLD, "[C]"), (GENERATE, "")])
async def test_text_additions_go_outside_the_markers(ask, backend, protocol, end):
    await ask(files_for(backend.url, protocol, **ADDITIONS), system="s")
    assert backend.sent["prompt"] == f"[S]<s>s</s>[P]<u>Hello</u>{end}"


@pytest.mark.parametrize(
    ("size", "level", "count"), [(975, "conservative", 3), (975, "balanced", 10), (100, "conservative", 1)]
)
def test_the_clamp_drops_the_oldest_but_never_a_written_prompt(size, level, count):
    conversation, node = (
        [f"u:{'x' * 35}"] * 20,
        {LAST: 20, "clampPromptToContextWindow": True},
    )  # 11 tokens each
    limits = {"maxContextTokenSize": size, "wilmerContextEstimationLevel": level}
    assert turns(conversation, node, **limits).count("u:") == count
    assert turns(conversation, {LAST: 20}, **limits).count("u:") == 20
    assert turns(conversation, node, prompt="y" * 9000, **limits).count("y") == 9000


@pytest.mark.parametrize(
    ("node", "prompt", "kept"),
    [
        ({"acceptImages": False}, "", ["", ""]),
        ({}, "", ["ab", "cd"]),
        ({"maxImagesToSend": 3}, "", ["b", "cd"]),
        ({"maxImagesToSend": 3}, "Look", ["bcd"]),
        ({LAST: 1}, "Look", ["cd"]),
    ],
)
def test_the_newest_images_are_kept(node, prompt, kept):
    conversation = [Entry("user", "See", tuple(map(Image, names))) for names in ("ab", "cd")]
    call = generation(files_for(URL), {"acceptImages": True} | node, "", prompt, conversation)
    assert ["".join(image.url for image in turn.images) for turn in chat_turns(call)] == kept


@pytest.mark.parametrize(
    ("flags", "prompt", "place", "body"),
    [
        ([], "", {}, "<u>b</u><a>c"),
        ([], "Hi ", {"is_responder": True}, "Hi"),
        ([], "Hi", {"is_responder": True, "in_background": True}, "Hi<a>|"),
        (["addUserTurnTemplate"], "Hi", {}, "<u>Hi</u><a>|"),
        (["addUserTurnTemplate", "blockGenerationPrompt"], "Hi", {}, "<u>Hi</u>"),
        (["addOpenEndedAssistantTurnTemplate"], "Hi", {}, "<a>Hi"),
        (["forceGenerationPromptIfEndpointAllows"], "[Beg_User]Hi", {}, "Hi<a>|"),
    ],
)
def test_text_prompts(flags, prompt, place, body):
    files, node = (
        files_for(URL, COMPLETIONS, addGenerationPrompt=True),
        dict.fromkeys(flags, True) | {LAST: 1},
    )
    call = generation(files, node, "", prompt, ["u:a", "u:b", "s:aside", "a:c"], **place)
    assert text_prompt(call, call.shelf.endpoint("Main")) == f"<s></s>{body}"


def test_presets_are_merged_then_overridden_then_rid_of_nulls():
    spelling = {"truncateLengthPropertyName": "context"}
    shelf = shelf_of(
        files_for(URL, api=spelling, maxContextTokenSize=99, appendPresetName="More")
        | {
            "Presets/Any/P": {
                "max_tokens": None,
                "context": 5,
                "stream": True,
                "gone": {"a": None},
                "deep": {"a": 1, "b": 2},
            },
            "Presets/Any/More": {
                "deep": {"b": None, "c": "__wilmer_null__"},
                "json_schema": {"const": None},
                "stream_options": {"include_usage": True},
            },
        }
    )
    expected = {"context": 99, "stream": False, "deep": {"a": 1, "c": None}, "json_schema": {"const": None}}
    assert settings(shelf, "Main", "P", 400, False) == expected
    assert settings(shelf, "Main", "P", 400, True)["stream_options"] == {"include_usage": True}


@pytest.mark.parametrize(
    ("thinking", "mode", "sent"),
    [
        ({"mode": "bool"}, "Off", {"think": False}),
        (
            {"mode": "bool", "location": "chat_template_kwargs"},
            "on",
            {"chat_template_kwargs": {"think": True, "x": 1}},
        ),
        ({"mode": "effort"}, "HIGH", {"think": "high"}),
        ({"mode": "effort"}, True, {"think": "medium"}),
        ({"mode": "effort"}, False, {}),
        ({"mode": "unsupported"}, "on", {}),
    ],
)
def test_another_endpoints_samplers_are_translated(thinking, mode, sent):
    api = {
        "samplerFieldMap": {"top_p": "p"},
        "thinking": thinking | {"field": "think"},
        "supportsChatTemplateKwargs": "location" in thinking,
    }
    samplers = {"top_p": 0.9, "top_k": 2, "thinkingMode": mode, "chat_template_kwargs": {"x": 1}}
    shelf = shelf_of(files_for(URL, api=api) | files_for(URL, name="Other", presetSamplers=samplers))
    assert settings(shelf, "Main", "Other", 9, True) == {"p": 0.9, "max_tokens": 9, "stream": True} | sent
