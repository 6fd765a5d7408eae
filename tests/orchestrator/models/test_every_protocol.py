import json
from itertools import pairwise

import pytest

from deputy.chat import AssistantMessage, Image, ToolCall, ToolResult, UserMessage
from deputy.faults import Fault
from deputy_orchestrator.history import with_secrets_hidden
from deputy_orchestrator.models.base import Draft
from tests.orchestrator.models.provider import (
    APIS,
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
    tool,
)
from tests.orchestrator.models.wire import Reply

every_protocol = pytest.mark.parametrize("api", APIS)
# How each provider's private state looks on the wire.
STATE = {
    CHAT: "reasoning_content",
    RESPONSES: "sealed-by-openai",
    MESSAGES: "-by-anthropic",
    GEMINI: "-_9zaWduZWQ",
}


@every_protocol
async def test_a_reply_streams_its_reasoning_text_calls_and_usage(provider, api):
    provider.will(Reply("Let me look.", [OSLO, ROME], "Two cities."))
    heard = []
    reply = await ask(provider.backend(api), tools=TOOLS, draft=Draft(lambda *words: heard.append(words)))
    assert (reply.text, reply.reasoning, reply.stop) == ("Let me look.", "Two cities.", "tool_calls")
    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == [OSLO, ROME]
    assert (reply.usage.input, reply.usage.cached, reply.usage.output) == (100, 60, 20)
    assert not reply.usage.estimated
    assert "".join(text for text, _, is_reasoning in heard if not is_reasoning) == reply.text
    assert json.dumps(SCHEMA) in json.dumps(provider.sent)
    assert "Be brief." in json.dumps(provider.sent)


async def test_a_conversation_with_calls_survives_every_change_of_protocol(provider):
    backends, history = {api: provider.backend(api) for api in APIS}, []
    for calling, answering in pairwise([*APIS, *APIS]):
        provider.will(Reply("Looking.", [OSLO, ROME], "Hmm."), Reply("Sunny.", thought="Right."))
        history.append(QUESTION)
        reply = await ask(backends[calling], history, TOOLS)
        history += [with_secrets_hidden(reply), *results(reply)]
        history.append(await ask(backends[answering], history, TOOLS))
        sent = json.dumps(provider.sent)
        assert sent.count("sunny") == sum(isinstance(message, ToolResult) for message in history)
        assert {api for api, state in STATE.items() if state in sent} <= {answering}
    assert STATE[answering] in sent
    assert len(provider.requests) == 14  # none was refused and sent again


@every_protocol
async def test_private_state_goes_back_only_to_the_model_that_made_it(provider, api):
    provider.will(Reply(calls=[OSLO], thought="Hmm."))
    backend = provider.backend(api)
    reply = await ask(backend, tools=TOOLS)
    history = [QUESTION, reply, *results(reply)]
    await ask(backend, history, TOOLS)
    assert STATE[api] in json.dumps(provider.sent)
    await ask(provider.backend(api, backend.model + "-next"), history, TOOLS)
    assert STATE[api] not in json.dumps(provider.sent)


@every_protocol
async def test_a_secret_argument_is_not_kept_in_private_state(provider, api):
    provider.will(Reply("On it.", [("weather", {"password": "hunter2"})], "Hmm."))
    assert "hunter2" not in repr(with_secrets_hidden(await ask(provider.backend(api), tools=TOOLS)))


@every_protocol
async def test_a_clients_untidy_history_is_accepted(provider, api):
    same = ToolCall("functions.weather:0", "weather", "{}")
    history = [
        AssistantMessage("\n", (same, ToolCall("unanswered", "weather", '{"city'))),
        ToolResult(same.id, "", ""),
        UserMessage(" "),
        AssistantMessage(" "),
        AssistantMessage(calls=(same,)),
        ToolResult(same.id, "", "sunny"),
        ToolResult("orphan", "", "rain"),
        QUESTION,
        QUESTION,
    ]
    assert (await ask(provider.backend(api), history, TOOLS)).text == "Sunny."
    assert "(empty)" in json.dumps(provider.sent)


@every_protocol
async def test_a_name_that_providers_refuse_is_aliased_both_ways(provider, api):
    names = ["files.read/" + "x" * 70, "files/read." + "x" * 70]
    backend, tools = provider.backend(api), [*map(tool, names)]
    await ask(backend, tools=tools)
    offered = provider.sent["tools"][0]["functionDeclarations"] if api == GEMINI else provider.sent["tools"]
    provider.will(Reply(calls=[(entry.get("function", entry)["name"], {}) for entry in offered]))
    reply = await ask(backend, tools=tools, tool_choice={"type": "function", "function": {"name": names[0]}})
    assert [call.name for call in reply.calls] == names
    await ask(backend, [QUESTION, reply, *results(reply)], tools)
    assert "files.read" not in json.dumps(provider.requests)


@every_protocol
async def test_reasoning_in_tags_is_kept_out_of_the_answer(provider, api):
    provider.will(Reply("<think>Hmm.</think>\n\nYes."))
    reply = await ask(provider.backend(api))
    assert (reply.reasoning, reply.text) == ("Hmm.", "Yes.")


@every_protocol
async def test_the_token_limit_outranks_calls(provider, api):
    provider.will(Reply("Par", [OSLO], cut=True))
    assert (await ask(provider.backend(api), tools=TOOLS)).stop == "length"


@every_protocol
async def test_a_call_written_as_text_is_reported_and_not_run(provider, api, caplog):
    provider.will(Reply('<tool_call>{"name": "weather"}</tool_call>'))
    assert (await ask(provider.backend(api), tools=TOOLS)).calls == ()
    assert "tool-call parser" in caplog.text


DATA, LINK = "data:image/png;base64,AAAA", "https://example.test/a.jpg"
IMAGES = {
    CHAT: [{"type": "image_url", "image_url": {"url": url}} for url in (DATA, LINK)],
    RESPONSES: [{"type": "input_image", "image_url": url, "detail": "auto"} for url in (DATA, LINK)],
    MESSAGES: [
        {"type": "base64", "media_type": "image/png", "data": "AAAA"},
        {"type": "url", "url": LINK},
    ],
    GEMINI: [{"data": "AAAA", "mimeType": "image/png"}, {"fileUri": LINK, "mimeType": "image/jpeg"}],
}


def holds(whole, part):
    def spelt(value):  # Google takes either spelling of a field, and its SDK mixes them
        return json.dumps(value, sort_keys=True).replace("_", "").lower()

    return spelt(part) in spelt(whole)


@every_protocol
async def test_images_are_translated(provider, api):
    await ask(provider.backend(api), [UserMessage("", (Image(DATA), Image(LINK)))])
    assert all(holds(provider.sent, image) for image in IMAGES[api]), provider.sent


@pytest.mark.parametrize(
    ("api", "required", "named"),
    [
        (CHAT, "required", {"type": "function", "function": {"name": "weather"}}),
        (RESPONSES, "required", {"type": "function", "name": "weather"}),
        (MESSAGES, {"type": "any"}, {"type": "tool", "name": "weather"}),
        (GEMINI, {"mode": "ANY"}, {"mode": "ANY", "allowedFunctionNames": ["weather"]}),
    ],
)
async def test_tool_choice_is_translated(provider, api, required, named):
    backend = provider.backend(api)
    for choice in ("required", {"type": "function", "function": {"name": "weather"}}, "none"):
        await ask(backend, tools=TOOLS, tool_choice=choice)
    sent = [r.get("tool_choice") or r["toolConfig"]["functionCallingConfig"] for r in provider.requests]
    assert sent[:2] == [required, named]
    assert holds(sent[2], "none")
    await ask(backend, tool_choice="required", parallel_tool_calls=False)
    assert not {"tool_choice", "toolConfig", "parallel_tool_calls"} & set(provider.sent)


FORMAT = {"type": "json_schema", "json_schema": {"name": "place", "schema": SCHEMA}}


@pytest.mark.parametrize(
    ("api", "sent"),
    [
        (CHAT, FORMAT),
        (RESPONSES, {"format": {"type": "json_schema", "name": "place", "schema": SCHEMA}}),
        (MESSAGES, {"format": {"type": "json_schema", "schema": SCHEMA | {"additionalProperties": False}}}),
        (GEMINI, SCHEMA),
    ],
)
async def test_a_response_format_is_translated(provider, api, sent):
    await ask(provider.backend(api), response_format=FORMAT)
    assert holds(provider.sent, sent)
    await ask(provider.backend(api), response_format={"type": "json_object"})
    assert "json" in json.dumps(provider.sent).lower()


@pytest.mark.parametrize(
    ("api", "model", "sent"),
    [
        (CHAT, "qwen3", {"temperature": 1.5, "top_p": 0.5, "max_tokens": 9, "stop": ["END"], "seed": 7}),
        (RESPONSES, "gpt-4o", {"temperature": 1.5, "top_p": 0.5, "max_output_tokens": 16}),
        (RESPONSES, "o3", {"max_output_tokens": 16}),
        (MESSAGES, None, {"temperature": 1, "max_tokens": 9, "stop_sequences": ["END"]}),
        (
            GEMINI,
            None,
            {"temperature": 1.5, "topP": 0.5, "maxOutputTokens": 9, "stopSequences": ["END"], "seed": 7},
        ),
    ],
)
async def test_sampling_options_are_translated(provider, api, model, sent):
    options = {"temperature": 1.5, "top_p": 0.5, "max_tokens": 9, "stop": "END", "seed": 7}
    await ask(provider.backend(api, model), presence_penalty=1, **options)
    assert sent.items() <= provider.sent.get("generationConfig", provider.sent).items()


@pytest.mark.parametrize(
    "asked",
    [
        {"tool_choice": {"type": "function"}},
        {"response_format": {"type": "xml"}},
        {"response_format": {"type": "json_schema"}},
        {"response_format": {"type": "json_schema", "json_schema": {"schema": {"properties": 3}}}},
        {"messages": [UserMessage("", (Image("data:image/png,plain"),))]},
        {"messages": [UserMessage("", (Image("data:image/png;base64,é"),))]},
    ],
)
async def test_what_cannot_be_translated_is_the_clients_error(provider, asked):
    with pytest.raises(Fault) as raised:
        await ask(provider.backend(MESSAGES), tools=TOOLS, **asked)
    assert (raised.value.problem.status, provider.requests) == (400, [])
