"""Forced calls and schemas."""

import json

import pytest

from deputy.faults import Fault
from tests.orchestrator.endpoints.kit import CHAT, CLAUDE, KOBOLD, OLLAMA, calls_in, files_for
from tests.support.backend import OUTPUT_TOKENS, Reply
from tests.support.chats import CITY, WEATHER

OSLO = '{"city": "Oslo"}'
PINNED = {"structuredOutputFile": "City"}
RAW = {"structuredOutput": {"field": "format", "style": "raw"}}
CLOCK = {"name": "Clock"}


def with_schema(*arguments, schema=CITY, **more):
    return files_for(*arguments, **more) | {"StructuredOutputs/City": schema}


async def test_a_schema_goes_where_the_api_type_says(ask, backend):
    backend.will(OSLO, OSLO)
    await ask(with_schema(backend.url, OLLAMA, api=RAW), PINNED)
    assert (backend.sent["format"], len(backend.sent["messages"])) == (CITY, 1)
    wrapped = {"structuredOutput": {"field": "extra.format", "style": "openaiJsonSchema", "strict": False}}
    await ask(with_schema(backend.url, api=wrapped), PINNED)
    named = {"name": "City", "strict": False, "schema": CITY}
    assert backend.sent["extra"] == {"format": {"type": "json_schema", "json_schema": named}}


@pytest.mark.parametrize("protocol", [CLAUDE, KOBOLD])
async def test_where_it_cannot_be_enforced_it_is_asked_for(ask, backend, protocol):
    backend.will(f"```json\n{OSLO}\n```")
    assert (await ask(with_schema(backend.url, protocol), PINNED)).text == OSLO
    assert '"required":["city"]' in backend.sent.get("system", backend.sent.get("prompt"))


@pytest.mark.parametrize("name", ["Main", ""])
async def test_a_miss_is_unheard_paid_for_and_explained_to_the_model(ask, backend, name):
    backend.will('{"city": 3}', OSLO)
    reply = await ask(with_schema(backend.url, api=RAW), PINNED | {"endpointName": name}, streams=True)
    assert (ask.said, reply.usage.output) == ([OSLO], 2 * OUTPUT_TOKENS)
    assert "$.city" in backend.sent["messages"][0]["content"]
    assert CITY in (
        backend.sent.get("format"),
        backend.sent.get("response_format", {}).get("json_schema", {}).get("schema"),
    )


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("{}", "'city' is a required"),
        ("Oslo", "not JSON"),
        (Reply("{", is_cut=True), "maxResponseSizeInTokens"),
    ],
)
async def test_a_second_miss_is_an_error(ask, backend, reply, cause):
    backend.will(reply, reply)
    with pytest.raises(Fault, match=f"Endpoint 'Main' twice.*{cause}"):
        await ask(with_schema(backend.url, api=RAW), PINNED, streams=True)
    assert (len(backend.seen), ask.said) == (2, [])


async def test_a_node_with_a_schema_may_still_call_tools(ask, backend):
    backend.will(Reply(calls=[("Clock", {})]))
    assert calls_in(await ask(with_schema(backend.url), PINNED, tools=[CLOCK])) == [("Clock", {})]


async def test_a_reference_to_another_document_is_never_fetched(ask, backend):
    backend.will(OSLO)
    with pytest.raises(Fault, match="same document"):
        await ask(with_schema(backend.url, schema={"$ref": f"{backend.url}/city.json"}), PINNED)
    assert [seen.path for seen in backend.seen] == ["/v1/chat/completions"]


async def test_a_forced_call_is_decoded_under_a_schema_in_place_of_the_tools(ask, backend):
    referring = WEATHER | {"parameters": {"$ref": "#/$defs/City", "$defs": {"City": CITY}}}
    backend.will(json.dumps({"name": "Weather", "arguments": {"city": "Oslo"}}))
    reply = await ask(
        files_for(backend.url, OLLAMA, api=RAW),
        tools=[referring, CLOCK],
        tool_choice="required",
        streams=True,
    )
    assert (calls_in(reply), reply.stop, ask.said) == ([("Weather", {"city": "Oslo"})], "tool_calls", [])
    schema = backend.sent["format"]
    assert [choice["properties"]["name"]["const"] for choice in schema["anyOf"]] == ["Weather", "Clock"]
    assert (schema["$defs"], "tools" in backend.sent) == ({"City": CITY}, False)
    assert "Looks it up." in backend.sent["messages"][0]["content"]


@pytest.mark.parametrize("protocol", CHAT)
@pytest.mark.parametrize(
    "miss", ["It is sunny.", Reply(calls=[("Clock", {})]), Reply(calls=[("Weather", {})])]
)
async def test_without_decoding_a_forced_call_is_asked_for_and_verified(ask, backend, protocol, miss):
    forced = {"tools": [WEATHER, CLOCK], "tool_choice": {"type": "function", "function": {"name": "Weather"}}}
    backend.will(miss, Reply(calls=[("Weather", {"city": "Oslo"})]), miss, miss)
    assert calls_in(await ask(files_for(backend.url, protocol), **forced)) == [("Weather", {"city": "Oslo"})]
    assert "Reply by calling Weather." in json.dumps(backend.seen[0].body)
    with pytest.raises(Fault, match="twice"):
        await ask(files_for(backend.url, protocol), **forced)


@pytest.mark.parametrize(
    ("node", "tool", "choice", "cause"),
    [
        (PINNED, WEATHER, "required", "structuredOutputFile"),
        ({}, WEATHER, {"type": "function", "function": {"name": "Other"}}, "name one of the tools"),
        ({}, CLOCK | {"parameters": {"type": "thing"}}, "required", "not a valid JSON Schema"),
    ],
)
async def test_a_call_that_cannot_be_forced_is_refused_before_any_model_is_paid(
    ask, backend, node, tool, choice, cause
):
    with pytest.raises(Fault, match=cause) as refused:
        await ask(with_schema(backend.url), node, tools=[tool], tool_choice=choice)
    assert (refused.value.problem.status, backend.seen) == (400, [])


@pytest.mark.parametrize(
    ("schema", "cause"),
    [({"properties": {"a": {"pattern": "^(a+)+$"}}}, "too long"), ({"$ref": "#"}, "without end")],
)
async def test_a_schema_that_would_never_finish_is_stopped(ask, backend, schema, cause):
    backend.will(Reply(calls=[("Clock", {"a": "a" * 60 + "!"})]))
    with pytest.raises(Fault, match=cause):
        await ask(files_for(backend.url), tools=[CLOCK | {"parameters": schema}], tool_choice="required")
