import json
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest

from tests.support.clients import ollama_sdk
from tests.support.people import Person, call, sse
from tests.support.stack import eventually
from tests.support.streams import delta, raw

CHAT = "/v1/chat/completions"
ROLES = call("list_roles", appID="oa-app")
WEATHER = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}


@pytest.fixture(scope="module")
def root(operator):
    return operator.add_environment()


def body(text, **fields):
    return {"model": "assistant", "messages": [{"role": "user", "content": text}], **fields}


def chunks(person, text, **fields):
    return sse(person.request("POST", CHAT, body(text, stream=True, **fields)).text)


def test_a_whole_answer_has_the_usage_of_every_model_call(root):
    completion = root.sdk.chat.completions.create(**body(ROLES + "@say Three roles."))
    [choice] = completion.choices
    assert (choice.message.content, choice.finish_reason) == ("Three roles.", "stop")
    assert choice.message.tool_calls is None
    assert (completion.usage.prompt_tokens, completion.usage.completion_tokens) == (200, 3)


def test_a_stream_has_one_envelope_one_role_one_finish_and_no_server_tools(root):
    *frames, last = chunks(root, ROLES + "@pace 30\n@say There are three.")
    deltas = [frame["choices"][0]["delta"] for frame in frames]
    assert last == "[DONE]"
    assert len({(f["id"], f["object"], f["created"], f["model"]) for f in frames}) == 1
    assert (frames[0]["object"], type(frames[0]["created"])) == ("chat.completion.chunk", int)
    assert deltas[0] == {"role": "assistant", "content": ""}
    assert not any("role" in d or "tool_calls" in d for d in deltas[1:])
    assert "".join(d.get("content", "") for d in deltas) == "There are three."
    assert [f["choices"][0]["finish_reason"] for f in frames] == [None] * (len(frames) - 1) + ["stop"]


def test_usage_is_streamed_last_and_only_on_request(root):
    *_, finish, usage, _ = chunks(root, "@tokens 5", stream_options={"include_usage": True})
    assert finish["choices"][0]["finish_reason"] == "stop"
    assert (usage["choices"], usage["usage"]["total_tokens"]) == ([], 105)


def test_the_sdk_accumulates_client_tool_calls_and_their_results_reach_the_model(root):
    text = call("weather", city="Oslo") + call("weather", city="北京") + "@echo"
    with root.sdk.chat.completions.stream(**body(text, tools=[WEATHER])) as stream:
        [choice] = stream.get_final_completion().choices
    calls = choice.message.tool_calls
    assert choice.finish_reason == "tool_calls"
    assert [json.loads(c.function.arguments)["city"] for c in calls] == ["Oslo", "北京"]
    results = [{"role": "tool", "tool_call_id": c.id, "content": f"sunny {n}"} for n, c in enumerate(calls)]
    messages = [*body(text)["messages"], choice.message.model_dump(), *results]
    answer = root.sdk.chat.completions.create(model="assistant", messages=messages, tools=[WEATHER])
    assert answer.choices[0].message.content == "sunny 0\nsunny 1"


def test_reasoning_is_streamed_apart_from_the_answer(root):
    frames = chunks(root, raw(delta(reasoning="Hmm."), delta(content="Yes."), delta("stop")))
    deltas = [frame["choices"][0]["delta"] for frame in frames[:-1]]
    assert deltas[1:3] == [{"content": "", "reasoning_content": "Hmm."}, {"content": "Yes."}]


@pytest.mark.parametrize("reason", ["length", "content_filter"])
def test_the_finish_reason_is_the_models(root, reason):
    completion = root.sdk.chat.completions.create(**body(raw(delta(content="Par"), delta(reason))))
    assert completion.choices[0].finish_reason == reason


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("given", "passed_on"), [(500, 502), (401, 502), (429, 429), (400, 400)])
def test_a_failure_before_any_word_has_a_real_status(root, stream, given, passed_on):
    response = root.request("POST", CHAT, body(f"@fail {given}", stream=stream))
    assert response.status_code == passed_on
    assert f"HTTP {given}" in response.json()["error"]["message"]
    assert response.headers.get("retry-after") == ("7" if given == 429 else None)


def test_a_stream_that_breaks_off_ends_with_an_error_frame(root):
    calling = delta(content="Looking.", tool_calls=[{"function": {"name": "list_applications"}}])
    text = raw(calling) + "@ponder 200\n@fail 500"
    *_, error, last = chunks(root, text)
    assert (error["error"]["code"], last) == ("AI_BACKEND_ERROR", "[DONE]")
    with pytest.raises(openai.APIError, match="HTTP 500"):
        list(root.sdk.chat.completions.create(**body(text, stream=True)))


def test_a_slow_answer_is_kept_alive_with_comments_or_for_ollama_with_empty_objects(root):
    asked = body("@wait 5400\n@say Late.", stream=True)
    with ThreadPoolExecutor() as pool:
        parts = pool.submit(list, ollama_sdk(root).chat(**asked))
        text = root.request("POST", CHAT, asked).text
    assert [part.message.content for part in parts.result()] == ["", "Late.", ""]
    assert text.startswith(": waiting\n\n")
    assert "event:" not in text


def test_messages_are_accepted_in_every_shape_that_clients_send(root, model):
    part = {"type": "text", "text": "Be kind.", "cache_control": {"type": "ephemeral"}}
    messages = [
        {"role": "assistant", "content": "Hello first."},
        {"role": "system", "content": [part]},
        {"role": "user", "content": [{"type": "text", "text": "One"}, {"type": "text", "text": "Two"}]},
        {"role": "assistant", "content": None},
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": "@say ok", "name": "someone"},
    ]
    extras = {"temperature": 0.5, "max_completion_tokens": 9, "unheard_of": 1}
    assert root.request("POST", CHAT, {"model": "assistant", "messages": messages} | extras).is_success
    [sent] = model.requests()
    system, *rest = sent["messages"]
    assert "Be kind.\n\nBe brief." in system["content"]
    assert [m["content"] for m in rest] == ["Hello first.", "One\nTwo", "@say ok"]
    assert (sent["temperature"], sent["max_tokens"], "unheard_of" in sent) == (0.5, 9, False)


@pytest.mark.parametrize(
    ("change", "status", "field"),
    [
        ({"messages": "hello"}, 400, "messages"),
        ({"messages": []}, 400, "messages"),
        ({"messages": [{"role": "wizard"}]}, 400, "messages[0].role"),
        ({"messages": [{"content": "x"}]}, 400, "messages[0].role"),
        ({"messages": [{"role": "tool", "content": "x"}]}, 400, "messages[0].tool_call_id"),
        ({"temperature": 9}, 400, "temperature"),
        ({"n": 2}, 400, "n"),
        ({"model": "gpt-9"}, 404, "model"),
    ],
)
def test_bad_input_names_the_field_and_calls_no_model(root, model, change, status, field):
    response = root.request("POST", CHAT, body("x") | change)
    error = response.json()["error"]
    assert (response.status_code, error["param"], error["type"]) == (status, field, "invalid_request_error")
    assert model.requests() == []


@pytest.mark.parametrize("content", [b"", b"{", b"\xff\xfe", b"[" * 100_000, b'{"model": "\\ud800"}'])
def test_a_body_that_is_not_json_is_a_400(root, content):
    assert root.request("POST", CHAT, content=content).status_code == 400


def test_a_body_saved_with_a_byte_order_mark_is_read(root):
    response = root.request("POST", CHAT, content=json.dumps(body("@say é")).encode("utf-8-sig"))
    assert response.json()["choices"][0]["message"]["content"] == "é"


def test_a_body_over_32_mb_is_refused_before_it_is_sent(stack):
    with socket.create_connection(("127.0.0.1", stack.port)) as connection:
        connection.sendall(f"POST {CHAT} HTTP/1.1\r\nhost: x\r\ncontent-length: {33 << 20}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_chunked_body_over_32_mb_is_refused(root):
    assert root.request("POST", CHAT, content=iter([b" " * (1 << 20)] * 33)).status_code == 413


def test_a_large_image_reaches_the_model_whole(root, model):
    image = {"url": "data:image/png;base64," + "A" * (5 << 20)}
    assert (
        root.ask([{"type": "text", "text": "@say Seen."}, {"type": "image_url", "image_url": image}])
        == "Seen."
    )
    assert model.requests()[0]["messages"][1]["content"][1]["image_url"] == image


@pytest.mark.parametrize("token", [None, "sk-123", "deputy_default_" + "0" * 48, "deputy_none_" + "0" * 48])
def test_no_valid_credential_is_a_401(stack, token):
    response = Person(stack.url, token).request("POST", CHAT, body("x"))
    assert (response.status_code, response.json()["error"]["type"]) == (401, "authentication_error")


def test_the_assistant_is_a_listed_model(root):
    assert "assistant" in [model.id for model in root.sdk.models.list()]
    assert root.sdk.models.retrieve("assistant").object == "model"


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_cancels_the_model_call(operator, model, stream):
    person = operator.add_environment()
    with pytest.raises(httpx2.ReadTimeout):
        person.request("POST", CHAT, body("@wait 60000", stream=stream), timeout=0.7)
    assert len(model.requests()) == 1
    eventually(lambda: model.open_answers() == 0, 5)
    assert person.log("ai-chat")[0]["body"]["outcome"] == "cancelled"


def test_an_idempotency_key_joins_the_first_run_on_any_gateway(root, stack, model):
    asked, headers = (
        body(call("create_category", appID="oa-app", name="Once") + "@echo"),
        {"idempotency-key": "k"},
    )
    first = root.request("POST", CHAT, asked, headers).json()
    second = root.at(stack.second_url).request("POST", CHAT, asked, headers).json()
    assert (second["id"], second["choices"]) == (first["id"], first["choices"])
    assert len(model.requests()) == 2
    assert root.request("POST", CHAT, body("other"), headers).status_code == 422


def test_only_a_marked_retry_of_the_same_body_joins_a_run(root):
    ids = [
        root.request("POST", CHAT, body("@say again"), {"x-stainless-retry-count": count}).json()["id"]
        for count in "001"
    ]
    assert ids[0] != ids[1] == ids[2]


def test_a_turn_that_failed_after_a_write_tells_the_sdk_not_to_retry(root):
    response = root.request(
        "POST", CHAT, body(call("create_category", appID="oa-app", name="Kept") + "@fail 500")
    )
    assert (response.status_code, response.headers["x-should-retry"]) == (502, "false")
    assert "still stand" in response.json()["error"]["message"]
