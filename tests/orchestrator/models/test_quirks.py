"""What single providers insist on."""

import re

import pytest

from deputy.chat import AssistantMessage, ToolCall, ToolResult
from deputy_orchestrator.models import connecting
from tests.orchestrator.models.provider import (
    CHAT,
    GEMINI,
    MESSAGES,
    OSLO,
    QUESTION,
    RESPONSES,
    ROME,
    SCHEMA,
    TOOLS,
    ask,
    results,
)
from tests.orchestrator.models.wire import Reply
from tests.support.streams import delta, fragment

CALLS = tuple(ToolCall(f"call_{'f' * 24}_0_0_{n}", "weather", "{}") for n in (0, 1))
FOREIGN = [QUESTION, AssistantMessage("", CALLS, "Hmm."), *(ToolResult(c.id, c.name, "sunny") for c in CALLS)]


@pytest.fixture
async def deepseek(provider, monkeypatch):
    monkeypatch.setitem(connecting._VENDORS, "127.0.0.1", "deepseek")
    return provider.backend(CHAT, "deepseek-v4-flash")


async def second_request(provider, backend):
    reply = await ask(backend, tools=TOOLS)
    await ask(backend, [QUESTION, reply, *results(reply)], TOOLS)
    return provider.sent


async def test_deepseek_gets_reasoning_on_every_assistant_message(provider, deepseek):
    provider.will(Reply("Sunny.", thought="Mine."))
    own = await ask(deepseek, FOREIGN, TOOLS)
    await ask(deepseek, [*FOREIGN, own, QUESTION], TOOLS)
    said = [message for message in provider.sent["messages"] if message["role"] == "assistant"]
    assert [message["reasoning_content"] for message in said] == [" ", "Mine."]


async def test_deepseek_stops_thinking_for_a_title_or_a_forced_call(provider, deepseek):
    await ask(deepseek)
    await ask(deepseek, thinking=False)
    await ask(deepseek, tools=TOOLS, tool_choice="required")
    assert [request.get("thinking") for request in provider.requests] == [None, *[{"type": "disabled"}] * 2]


async def test_a_schema_that_cannot_be_enforced_is_asked_for(provider, deepseek):
    await ask(deepseek, response_format={"type": "json_schema", "json_schema": {"schema": SCHEMA}})
    assert provider.sent["response_format"] == {"type": "json_object"}
    assert "city_name" in provider.sent["messages"][0]["content"]


@pytest.mark.parametrize("name", ["reasoning", "reasoning_content"])
async def test_reasoning_goes_back_under_the_name_it_came_in(provider, name):
    provider.will([delta(**{name: "Hmm."}), fragment("{}", "weather", id="a"), delta("stop")])
    said = (await second_request(provider, provider.backend(CHAT)))["messages"][2]
    assert {key: said[key] for key in said if "reasoning" in key} == {name: "Hmm."}


async def test_mistral_gets_its_own_ids_order_and_option_names(provider):
    backend = provider.backend(CHAT, "mistral-small-latest", "mistral")
    for _ in range(2):
        await ask(backend, [*FOREIGN, QUESTION], TOOLS, seed=7, max_completion_tokens=9, logit_bias={})
    first, sent = provider.requests
    assert first == sent
    assert set(sent) == {"model", "stream", "messages", "tools", "random_seed", "max_tokens"}
    assert [message["role"] for message in sent["messages"][3:]] == ["tool", "tool", "assistant", "user"]
    assert all(re.fullmatch("[A-Za-z0-9]{9}", call["id"]) for call in sent["messages"][2]["tool_calls"])


async def test_mistrals_thinking_parts_and_object_arguments_are_read(provider):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}
    content = delta(content=[thinking, {"type": "text", "text": "Yes."}])
    provider.will([content, fragment({"a": 1}, "weather"), delta("tool_calls")])
    reply = await ask(provider.backend(CHAT, "magistral-medium-latest", "mistral"), tools=TOOLS)
    assert (reply.reasoning, reply.text, reply.calls[0].arguments) == ("Hmm.", "Yes.", '{"a":1}')


async def test_openais_reasoning_models_get_the_newer_limit_and_no_temperature(provider):
    await ask(provider.backend(CHAT, "o3"), max_tokens=9, temperature=0)
    assert provider.sent["max_completion_tokens"] == 9
    assert not {"max_tokens", "temperature"} & set(provider.sent)


async def test_groqs_usage_is_found(provider):
    provider.will([delta("stop", content="Hi") | {"x_groq": {"usage": {"prompt_tokens": 7}}}])
    assert (await ask(provider.backend(CHAT, "llama-3.3-70b-versatile", "groq"))).usage.input == 7


async def test_xai_gets_no_penalties_and_its_reasoning_is_counted(provider):
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 42}
    provider.will([delta("stop", content="Hi") | {"usage": usage}])
    reply = await ask(provider.backend(CHAT, "grok-4.5", "xai"), stop="x", presence_penalty=1)
    assert reply.usage.output == 32
    assert not {"stop", "presence_penalty"} & set(provider.sent)


async def test_openrouters_details_go_back_whole_with_the_call_id_they_name(provider):
    text = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 0, "id": "tool_weather_1", "data": "sealed"}
    provider.will(
        [
            *(delta(reasoning=part, reasoning_details=[text | {"text": part}]) for part in ("Hm", "m.")),
            delta(reasoning_details=[text | {"signature": "signed"}, sealed]),
            fragment("{}", "weather", id="tool_weather_1"),
            delta("tool_calls"),
        ]
    )
    backend = provider.backend(CHAT, "google/gemini-3-flash-preview", "openrouter")
    said = (await second_request(provider, backend))["messages"][2]
    assert said["reasoning_details"] == [text | {"text": "Hmm.", "signature": "signed"}, sealed]
    assert said["tool_calls"][0]["id"] == "tool_weather_1"


async def test_geminis_compatible_route_gets_a_signature_on_each_first_call(provider):
    signed = {"google": {"thought_signature": "signed"}}
    calls = [fragment("{}", "weather", id="a", extra_content=signed), fragment("{}", "weather", id="b")]
    provider.will([*calls, delta("stop")])
    backend = provider.backend(CHAT, "gemini-3-flash-preview", "google")
    reply = await ask(backend, FOREIGN, TOOLS)
    await ask(backend, [*FOREIGN, reply, *results(reply)], TOOLS)
    sent = [call.get("extra_content") for m in provider.sent["messages"] for call in m.get("tool_calls", ())]
    assert sent == [{"google": {"thought_signature": "skip_thought_signature_validator"}}, None, signed, None]


async def test_geminis_signature_stays_on_the_first_of_parallel_calls(provider):
    provider.will(Reply("Looking.", [OSLO, ROME], "Hmm."))
    _, said, answered = (await second_request(provider, provider.backend(GEMINI)))["contents"]
    assert [sorted(part) for part in said["parts"]] == [
        ["text"],
        ["functionCall", "thoughtSignature"],
        ["functionCall"],
    ]
    assert said["parts"][1]["functionCall"]["args"] == OSLO[1]
    assert len(answered["parts"]) == 2


async def test_a_prompt_that_gemini_blocks_is_a_filtered_reply(provider):
    provider.will([{"promptFeedback": {"blockReason": "SAFETY"}}])
    assert (await ask(provider.backend(GEMINI))).stop == "content_filter"


async def test_claudes_blocks_go_back_whole_and_in_order(provider):
    provider.will(Reply("Looking.", [OSLO], "Hmm."))
    sent = await second_request(provider, provider.backend(MESSAGES))
    assert sent["thinking"] == {"type": "enabled", "budget_tokens": 2048}
    assert sent["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "Hmm.", "signature": "signed-by-anthropic"},
        {"type": "redacted_thinking", "data": "redacted-by-anthropic"},
        {"type": "text", "text": "Looking."},
        {"type": "tool_use", "id": "toolu_0", "name": "weather", "input": OSLO[1]},
    ]


async def test_claude_does_not_start_thinking_in_a_turn_that_began_without(provider):
    await ask(provider.backend(MESSAGES), FOREIGN, TOOLS)
    assert "thinking" not in str(provider.sent)


async def test_a_claude_that_cannot_be_forced_is_told_which_tool_to_call(provider):
    choice = {"type": "function", "function": {"name": "weather"}}
    backend = provider.backend(MESSAGES, "claude-opus-5-6")
    await ask(backend, tools=TOOLS, tool_choice=choice, parallel_tool_calls=False)
    assert provider.sent["tool_choice"] == {"type": "auto", "disable_parallel_tool_use": True}
    assert provider.sent["system"][0]["text"].endswith("calling weather.")


async def test_claude_may_cache_the_tools_the_instructions_and_the_history(provider):
    await ask(provider.backend(MESSAGES), tools=TOOLS)
    sent = provider.sent
    ends = (sent["tools"][-1], sent["system"][-1], sent["messages"][-1]["content"][-1])
    assert all(end["cache_control"] == {"type": "ephemeral"} for end in ends)


async def test_encrypted_reasoning_goes_back_before_the_items_that_it_led_to(provider):
    provider.will(Reply("Looking.", [OSLO], "Hmm."))
    sent = await second_request(provider, provider.backend(RESPONSES))
    assert sent["include"] == ["reasoning.encrypted_content"]
    assert [item.get("id") for item in sent["input"][2:]] == ["rs_1", "msg_1", "fc_0", None]
