"""Text completions, Responses, embeddings and the model list."""

import json

import openai
import pydantic
import pytest
from openai.types.responses import Response, ResponseStreamEvent

from tests.support.backend import Reply
from tests.support.clients import PNG_BASE64, PNG_URL, SCHEMA, WEATHER, user
from tests.support.people import call, sse
from tests.support.streams import delta, raw

FUNCTION = {"type": "function", "strict": False} | WEATHER


def respond(person, stream, **asked):
    if not stream:
        return person.sdk.responses.create(**{"model": "assistant"} | asked)
    with person.sdk.responses.stream(**{"model": "assistant"} | asked) as events:
        return events.get_final_response()


def test_an_untagged_prompt_is_one_user_message_and_is_not_streamed(operator, model):
    body = operator.request("POST", "/completions", {"model": "assistant", "prompt": "@say Hi."}).json()
    assert (body["object"], body["usage"]["total_tokens"]) == ("text_completion", 101)
    assert body["choices"] == [{"index": 0, "text": "Hi.", "logprobs": None, "finish_reason": "stop"}]
    assert model.requests()[0]["messages"][1:] == [user("@say Hi.")]


def test_tags_give_roles_and_no_text_is_lost(operator, backend):
    prompt = "Lead. [Beg_Sys] Rules. [Beg_User] A [Beg_Odd] b [Beg_SysMes]Note[Beg_Assistant]C[Beg_User]D"
    operator.sdk.completions.create(model="relay", prompt=prompt)
    system, *rest = [(message["role"], message["content"]) for message in backend.sent["messages"]]
    assert system[1].split() == ["Lead.", "Rules."]
    assert rest[-4:] == [("user", "A [Beg_Odd] b"), ("system", "Note"), ("assistant", "C"), ("user", "D")]


def test_a_streamed_completion_ends_with_its_reason_and_usage(operator):
    asked = {"prompt": raw(delta(content="Par"), delta("length")), "stream_options": {"include_usage": True}}
    *_, finish, usage = operator.sdk.completions.create(model="assistant", stream=True, **asked)
    assert (finish.choices[0].finish_reason, usage.choices) == ("length", [])
    assert usage.usage.total_tokens > 0


@pytest.mark.parametrize(
    ("path", "asked", "field", "advice"),
    [
        ("completions", {"prompt": ["a", "b"]}, "prompt", "batch_size=1"),
        ("completions", {"prompt": " [Beg_User] "}, None, "nothing to answer"),
        ("responses", {"input": "x", "previous_response_id": "r"}, "previous_response_id", "whole history"),
        ("responses", {"input": [{"type": "item_reference", "id": "m"}]}, "input[0]", "store set to false"),
        ("responses", {"input": [{"type": "function_call", "name": "f"}]}, "input[0].call_id", "required"),
        ("responses", {"input": "x", "tools": [{"type": "web_search"}]}, "tools[0].type", "hosted tools"),
        ("responses", {"input": [user([{"type": "input_image", "file_id": "f"}])]}, None, "image_url"),
        ("responses", {"input": [user([{"type": "input_file"}])]}, "input[0].content[0].type", "input_file"),
        ("embeddings", {"input": [[1, 2]]}, "input", "check_embedding_ctx_length=False"),
        ("embeddings", {"input": []}, "input", "1 to 2048"),
    ],
)
def test_what_cannot_be_served_is_explained(operator, path, asked, field, advice):
    response = operator.request("POST", f"/v1/{path}", {"model": "assistant"} | asked)
    assert (response.status_code, response.json()["error"]["param"]) == (400, field)
    assert advice in response.json()["error"]["message"]


def test_every_response_event_fits_the_sdks_types_and_items_do_not_overlap(operator):
    calling = delta(content="So.", tool_calls=[{"function": {"name": "weather", "arguments": "{}"}}])
    asked = {"model": "assistant", "input": raw(delta(reasoning="Hmm."), calling), "tools": [FUNCTION]}
    text = operator.request("POST", "/v1/responses", asked | {"stream": True}).text
    events = pydantic.TypeAdapter(list[ResponseStreamEvent]).validate_python(sse(text))
    assert [event.sequence_number for event in events] == [*range(len(events))]
    assert [line[7:] for line in text.splitlines() if line.startswith("event: ")] == [e.type for e in events]
    assert (places := [event.output_index for event in events[2:-1]]) == sorted(places)
    whole = Response.model_validate(operator.request("POST", "/responses", asked).json())
    for response in (events[-1].response, whole):
        thought, _, called = response.output
        assert (thought.summary[0].text, response.output_text, called.name) == ("Hmm.", "So.", "weather")
    assert operator.api("GET", f"runs/{whole.id}")["outcome"] == "tool_calls"


@pytest.mark.parametrize("stream", [False, True])
def test_function_calls_go_to_the_client_and_back_over_several_rounds(operator, model, stream):
    history = [user(call("weather", city="Oslo") + call("weather", city="北京") + "@again")]
    for number in range(2):
        calls = respond(operator, stream, input=history, tools=[FUNCTION]).output
        assert [json.loads(made.arguments)["city"] for made in calls] == ["Oslo", "北京"]
        history += calls
        history += [
            {"type": "function_call_output", "call_id": c.call_id, "output": f"{number}"} for c in calls
        ]
    history[0] = user("@echo")
    assert respond(operator, stream, input=history, tools=[FUNCTION]).output_text == "0\n0\n1\n1"
    roles = [message["role"] for message in model.requests()[-1]["messages"]]
    assert roles == ["system", "user", *["assistant", "tool", "tool"] * 2]


def test_instructions_images_format_and_limits_reach_the_model(operator, model):
    parts = [{"type": "input_text", "text": "@say {}"}, {"type": "input_image", "image_url": PNG_URL}]
    shape = {"name": "place", "schema": SCHEMA, "strict": True}
    settings = {
        "instructions": "Be brief.",
        "max_output_tokens": 9,
        "text": {"format": {"type": "json_schema"} | shape},
    }
    forced = {"tools": [FUNCTION], "tool_choice": {"type": "function", "name": "weather"}}
    assert respond(operator, False, input=[user(parts)], **settings, **forced).usage.input_tokens == 100
    [sent] = model.requests()
    assert "Be brief." in sent["messages"][0]["content"]
    assert sent["messages"][1]["content"][1]["image_url"] == {"url": PNG_URL}
    assert (sent["max_tokens"], sent["response_format"]) == (9, {"type": "json_schema", "json_schema": shape})
    assert sent["tool_choice"] == {"type": "function", "function": {"name": "weather"}}


def test_a_response_that_ran_out_of_tokens_is_incomplete(operator, backend):
    backend.will(Reply("Par", is_cut=True))
    response = respond(operator, False, model="relay", input="x")
    assert (response.status, response.incomplete_details.reason) == ("incomplete", "max_output_tokens")


def test_a_response_stream_that_breaks_off_ends_as_failed(operator, backend):
    backend.will(Reply("A long answer.", breaks_after=3))
    asked = {"model": "relay", "input": "x", "stream": True}
    *_, error, last = sse(operator.request("POST", "/v1/responses", asked).text)
    assert (error["type"], error["code"], last["response"]["status"]) == (
        "error",
        "AI_BACKEND_ERROR",
        "failed",
    )


def test_anthropics_images_and_speakers_names_reach_a_workflow(operator, backend):
    source = {"type": "base64", "media_type": "image/png", "data": PNG_BASE64}
    message = user([{"type": "text", "text": "See"}, {"type": "image", "source": source}]) | {"name": "Ann"}
    assert operator.request("POST", "/chat/completions", {"model": "relay", "messages": [message]}).is_success
    sent = backend.sent["messages"][-1]
    assert (sent["name"], sent["content"][-1]["image_url"]["url"]) == ("Ann", PNG_URL)


@pytest.mark.parametrize("encoding", [openai.omit, "float"])  # left alone, the SDK asks for base64
def test_embeddings_come_in_order_in_either_encoding(operator, backend, encoding):
    done = operator.sdk.embeddings.create(model="org/mini", input=["a", "bcd"], encoding_format=encoding)
    assert [(item.index, item.embedding) for item in done.data] == [(0, [1, 0.5]), (1, [3, 0.5])]
    assert (done.model, done.usage.total_tokens) == ("Vectors", 3)
    with pytest.raises(openai.NotFoundError, match="Choose from: Vectors"):
        operator.sdk.embeddings.create(model="relay", input="a")


def test_models_are_listed_without_asking_a_backend_and_found_by_any_name(operator, backend):
    names = [model["id"] for model in operator.request("GET", "/models").json()["data"]]
    assert names == ["default:relay", "assistant", "builder", "Vectors"]
    assert [operator.sdk.models.retrieve(name).id for name in names] == names
    assert operator.sdk.models.retrieve("org/team:relay:latest").id == "default:relay"
    assert backend.seen == []
