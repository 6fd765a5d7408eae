import pytest

from deputy.chat import Image, ToolCall
from deputy.faults import Fault
from deputy.workflows.transcript import Entry
from tests.orchestrator.endpoints.kit import (
    CHAT,
    CLAUDE,
    COMPLETIONS,
    GENERATE,
    KOBOLD,
    OLLAMA,
    OPENAI,
    PICTURE,
    TEXT,
    calls_in,
    files_for,
)
from tests.support.backend import INPUT_TOKENS, OUTPUT_TOKENS, Reply
from tests.support.chats import CITY, IMAGE, PIXELS, TOOLS, WEATHER

TURNS = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
PROMPT = "<s>Be brief.</s>Hi"
SAMPLING = {"temperature": 0.5, "odd": 1, "max_tokens": 400}
MODEL, WHOLE = {"model": "main"}, {"stream": False}
REQUESTS = {
    OPENAI: ("/v1/chat/completions", MODEL | WHOLE | SAMPLING | {"messages": TURNS}),
    CLAUDE: (
        "/v1/messages",
        MODEL | WHOLE | {"system": "Be brief.", "messages": TURNS[1:], "temperature": 0.5, "max_tokens": 400},
    ),
    OLLAMA: ("/api/chat", MODEL | WHOLE | {"messages": TURNS, "options": SAMPLING}),
    COMPLETIONS: ("/v1/completions", MODEL | WHOLE | SAMPLING | {"prompt": PROMPT}),
    KOBOLD: ("/api/v1/generate", WHOLE | SAMPLING | {"prompt": PROMPT}),
    GENERATE: ("/api/generate", MODEL | WHOLE | {"prompt": PROMPT, "raw": True, "options": SAMPLING}),
}
both_ways = pytest.mark.parametrize("streams", [False, True])


@pytest.mark.parametrize("protocol", REQUESTS)
async def test_each_protocol_spells_the_request_its_own_way(ask, backend, protocol):
    files = files_for(backend.url, protocol, apiKey="key") | {"Presets/Any/P": {"temperature": 0.5, "odd": 1}}
    await ask(files, {"preset": "P"}, "Be brief.", "Hi")
    path, body, headers, _ = backend.seen[0]
    assert (path, body) == REQUESTS[protocol]
    if protocol == CLAUDE:
        assert (headers["x-api-key"], headers["anthropic-version"]) == ("key", "2023-06-01")
    else:
        assert headers["authorization"] == "Bearer key"


@both_ways
@pytest.mark.parametrize("protocol", CHAT + TEXT)
async def test_words_usage_and_the_reason_for_stopping_come_back(ask, backend, protocol, streams):
    backend.will(Reply(text := "<think>né</think> 漢字 and <b>more</b>", is_cut=True))
    reply = await ask(files_for(backend.url, protocol), streams=streams)
    assert (reply.text, reply.reasoning, reply.stop, reply.model) == (text, "", "length", "main")
    assert ("stream" in backend.seen[0].path or backend.sent.get("stream", True)) is streams
    if protocol == KOBOLD and streams:
        assert reply.usage.estimated and reply.usage.input and reply.usage.output  # noqa: PT018
    else:
        assert (reply.usage.input, reply.usage.output, reply.usage.estimated) == (
            INPUT_TOKENS,
            OUTPUT_TOKENS,
            False,
        )


@both_ways
@pytest.mark.parametrize("protocol", CHAT)
async def test_reasoning_and_parallel_calls_are_kept_apart_from_the_text(ask, backend, protocol, streams):
    backend.will(Reply("Looking.", calls := [("Weather", {"city": "Oslo"}), ("Weather", {})], "Hmm."))
    node = {"lowercaseToolCallFunctionNames": True}
    reply = await ask(files_for(backend.url, protocol), node, tools=[WEATHER], streams=streams)
    assert (reply.text, reply.reasoning, reply.stop) == ("Looking.", "Hmm.", "tool_calls")
    assert calls_in(reply) == [("weather", arguments) for _, arguments in calls]


async def test_a_server_that_answers_whole_is_understood_by_a_streaming_call(ask, backend):
    assert (await ask(files_for(backend.url, api={"streamPropertyName": ""}), streams=True)).text == "Fine."


@pytest.mark.parametrize("protocol", CHAT + TEXT)
async def test_a_reply_of_another_shape_is_an_error_and_not_an_empty_answer(ask, backend, protocol):
    backend.usual = lambda _: {"hello": "there"}
    with pytest.raises(Fault, match="Endpoint 'Main'"):
        await ask(files_for(backend.url, protocol))


async def test_images_go_where_each_protocol_wants_them(ask, backend):
    for protocol in (*CHAT, KOBOLD):
        await ask(
            files_for(backend.url, protocol),
            {"acceptImages": True},
            conversation=[Entry("user", "See", (PICTURE,))],
        )
    openai, claude, ollama, kobold = (seen.body for seen in backend.seen)
    text, source = (
        {"type": "text", "text": "See"},
        {"type": "base64", "media_type": "image/png", "data": PIXELS},
    )
    assert openai["messages"][0]["content"] == [text, {"type": "image_url", "image_url": {"url": IMAGE}}]
    assert claude["messages"][0]["content"] == [{"type": "image", "source": source}, text]
    assert ollama["messages"][0]["images"] == kobold["images"] == [PIXELS]


async def test_an_image_address_is_never_fetched_for_a_server_that_wants_data(ask, backend):
    linked = Entry("user", "See", (Image(f"{backend.url}/cat.png"),))
    with pytest.raises(Fault, match="only as data"):
        await ask(files_for(backend.url, OLLAMA), {"acceptImages": True}, conversation=[linked])
    assert not backend.seen


ROUND = [
    "u:Weather?",
    Entry(
        "assistant",
        "",
        calls=(ToolCall("a", "Weather", '{"city": "Oslo"}'), ToolCall("b", "Weather", "{broken")),
    ),
    Entry("tool", "sun", call_id="a"),
    Entry("tool", "rain", call_id="b"),
    "u:And?",
]


async def test_claude_gets_results_and_the_next_words_as_one_turn(ask, backend):
    await ask(
        files_for(backend.url, CLAUDE),
        conversation=[*ROUND, "a:Well "],
        node={"lastMessagesToSendInsteadOfPrompt": 6},
        tools=[WEATHER],
        tool_choice="auto",
    )
    _, calls, results, prefill = (message["content"] for message in backend.sent["messages"])
    assert [(block["id"], block["input"]) for block in calls] == [("a", {"city": "Oslo"}), ("b", {})]
    assert [block.get("tool_use_id") or block["text"] for block in results] == ["a", "b", "And?"]
    assert prefill == "Well"
    assert backend.sent["tools"] == [{"name": "Weather", "description": "Looks it up.", "input_schema": CITY}]
    assert backend.sent["tool_choice"] == {"type": "auto"}


async def test_ollama_gets_arguments_as_objects_and_no_choice(ask, backend):
    await ask(files_for(backend.url, OLLAMA), conversation=ROUND, tools=[WEATHER], tool_choice="auto")
    assert [call["function"]["arguments"] for call in backend.sent["messages"][1]["tool_calls"]] == [
        {"city": "Oslo"},
        {},
    ]
    assert (backend.sent["tools"], "tool_choice" in backend.sent) == (TOOLS, False)


@pytest.mark.parametrize("protocol", [CLAUDE, OLLAMA])
async def test_choosing_none_withholds_the_tools(ask, backend, protocol):
    await ask(files_for(backend.url, protocol), tools=[WEATHER], tool_choice="none")
    assert "tools" not in backend.sent


async def test_a_call_id_that_the_model_would_refuse_gets_an_alias(ask, backend):
    await ask(files_for(backend.url, modelNameToSendToAPI="mistral-small"), conversation=ROUND)
    _, calling, *results, _ = backend.sent["messages"]
    ids = [call["id"] for call in calling["tool_calls"]]
    assert ids == [result["tool_call_id"] for result in results]
    assert [len(id) for id in set(ids)] == [9, 9]


async def test_a_text_endpoint_refuses_an_agents_tools(ask, backend):
    with pytest.raises(Fault, match="cannot call tools"):
        await ask(files_for(backend.url, KOBOLD), tools=[WEATHER])


async def test_the_default_model_gets_the_same_messages_and_only_a_written_limit(ask, backend):
    files, node = files_for(backend.url), {"endpointName": "", "lastMessagesToSendInsteadOfPrompt": 1}
    backend.will("<think>Hmm</think> Fine.")
    reply = await ask(files, node, "Be brief.", conversation=["u:Old", "a:Yes", "u:Hi"], tools=[WEATHER])
    assert (reply.text, reply.reasoning) == ("Fine.", "Hmm")
    assert (backend.sent["model"], backend.sent["messages"], backend.sent["tools"]) == ("usual", TURNS, TOOLS)
    assert "max_tokens" not in backend.sent
    await ask(files, node | {"maxResponseSizeInTokens": 400})
    assert backend.sent["max_tokens"] == 400
