import hashlib
import json

import ollama
import pytest

from tests.support.clients import PNG, PNG_URL, SCHEMA, WEATHER, ollama_sdk, user
from tests.support.people import Person, call
from tests.support.stack import eventually
from tests.support.streams import delta, fragment, raw

TOOLS = [{"type": "function", "function": WEATHER | {"name": name}} for name in ("weather", "clock")]


@pytest.fixture(scope="module")
def root(operator):
    return operator.add_environment()


def body(text, **fields):
    return {"model": "assistant", "messages": [user(text)], **fields}


def test_a_chat_streams_by_default_and_ends_with_counts_and_times(root):
    response = root.request("POST", "/api/chat", body("@pace 20\n@say One two"))
    *parts, last = map(json.loads, response.text.removesuffix("\n").split("\n"))
    assert response.headers["content-type"] == "application/x-ndjson"
    assert "".join(part["message"]["content"] for part in parts) == "One two"
    assert {(part["done"], part["request_id"]) for part in parts} == {(False, last["request_id"])}
    assert [last[key] for key in ("done", "done_reason", "prompt_eval_count", "eval_count")] == [
        True,
        "stop",
        100,
        2,
    ]
    assert all(last[f"{stage}_duration"] > 0 for stage in ("total", "load", "prompt_eval", "eval"))


@pytest.mark.parametrize("think", [None, False])
def test_thinking_comes_apart_unless_declined_and_a_cut_answer_says_so(root, think):
    text = raw(delta(reasoning="Hmm."), delta(content="Par"), delta("length"))
    reply = ollama_sdk(root).chat(**body(text), think=think)
    assert (reply.message.content, reply.done_reason) == ("Par", "length")
    assert reply.message.thinking == ("Hmm." if think is None else None)


@pytest.mark.parametrize("stream", [False, True])
def test_tool_results_are_paired_with_their_calls_by_name_and_order(root, stream):
    asking = user(call("weather", city="Oslo") + call("clock") + call("weather", city="北京") + "@echo")
    reply = ollama_sdk(root).chat("assistant", [asking], tools=TOOLS, stream=stream)
    [said] = [part.message for part in (reply if stream else [reply]) if part.message.tool_calls]
    assert [made.function.arguments for made in said.tool_calls] == [{"city": "Oslo"}, {}, {"city": "北京"}]
    results = [
        {"role": "tool", "tool_name": name, "content": text}
        for name, text in [("clock", "noon"), ("weather", "snow"), ("weather", "sun")]
    ]
    answer = ollama_sdk(root).chat("assistant", [asking, said, *results], tools=TOOLS)
    assert answer.message.content == "snow\nnoon\nsun"


def test_a_call_whose_arguments_are_no_object_is_an_error(root):
    with pytest.raises(ollama.ResponseError, match="no JSON object") as raised:
        ollama_sdk(root).chat(**body(raw(fragment("[1]", "weather"), delta("tool_calls"))), tools=TOOLS)
    assert raised.value.status_code == 502


@pytest.mark.parametrize("route", ["chat", "generate"])
def test_instructions_images_format_and_options_reach_the_model(root, model, route):
    settings = {"format": SCHEMA, "options": {"num_predict": 9, "temperature": 0, "num_ctx": 4096}}
    if route == "chat":
        messages = [{"role": "system", "content": "Be brief."}, user("See") | {"images": [PNG]}]
        ollama_sdk(root).chat("assistant", messages, **settings)
    else:
        ollama_sdk(root).generate("assistant", "See", system="Be brief.", images=[PNG], **settings)
    [sent] = model.requests()
    assert "Be brief." in sent["messages"][0]["content"]
    assert sent["messages"][1]["content"][1]["image_url"] == {"url": PNG_URL}
    assert (sent["max_tokens"], sent["temperature"]) == (9, 0)
    assert sent["response_format"]["json_schema"]["schema"] == SCHEMA


def test_a_whole_generation_also_has_openais_fields(root):
    asked = {
        "model": "assistant:latest",
        "prompt": "@say Hi.",
        "stream": False,
        "options": {"num_predict": -1},
    }
    reply = root.request("POST", "/api/generate", asked).json()
    assert (reply["response"], reply["choices"][0]["text"], reply["done"]) == ("Hi.", "Hi.", True)


def test_loading_and_unloading_are_acknowledged_without_a_run(root, model):
    client = ollama_sdk(root)
    assert client.generate("assistant").done_reason == "load"
    assert [part.done_reason for part in client.chat("assistant", [], keep_alive=0, stream=True)] == [
        "unload"
    ]
    assert model.requests() == []


@pytest.mark.parametrize(
    ("path", "asked", "status", "cause"),
    [
        ("chat", {"messages": []}, 400, "model: is required"),
        ("chat", body("x") | {"messages": [user("x") | {"images": ["aGVsbG8="]}]}, 400, "known format"),
        ("generate", {"model": "assistant", "images": ["a"]}, 400, "not valid base64"),
        ("show", {"model": "nope"}, 404, "no model 'nope'"),
        ("pull", {"model": "assistant"}, 404, "nothing at POST /api/pull"),
    ],
)
def test_an_error_is_a_plain_string(root, path, asked, status, cause):
    response = root.request("POST", f"/api/{path}", asked)
    assert response.status_code == status
    assert cause in response.json()["error"]


def test_every_listed_model_can_be_shown(operator, backend):
    client = ollama_sdk(operator)
    listed = client.list().models
    assert [model.model for model in listed] == [
        "default:relay:latest",
        "assistant:latest",
        "builder:latest",
        "Vectors:latest",
    ]
    assert listed[0].digest == hashlib.sha256(b"default:relay").hexdigest()
    relay, assistant, _, vectors = (client.show(model.model) for model in listed)
    assert relay.modelinfo[f"{relay.modelinfo['general.architecture']}.context_length"] == 9000
    assert ("tools" in assistant.capabilities, vectors.capabilities) == (True, ["embedding"])
    assert client.ps().models == []


def test_only_the_greeting_and_the_version_need_no_key(stack):
    nobody = Person(stack.url)
    assert all(
        nobody.request(verb, path).is_success for verb in ("GET", "HEAD") for path in ("/", "/api/version")
    )
    assert [*map(int, nobody.request("GET", "/api/version").json()["version"].split("."))] >= [0, 6, 4]
    for method, path in [
        ("GET", "tags"),
        ("GET", "ps"),
        ("POST", "show"),
        ("POST", "chat"),
        ("DELETE", "chat"),
    ]:
        assert nobody.request(method, f"/api/{path}").status_code == 401


def test_both_embedding_routes_answer(operator, backend):
    client = ollama_sdk(operator)
    assert client.embed("vectors:latest", ["a", "bcd"]).embeddings == [[1, 0.5], [3, 0.5]]
    assert client.embeddings("Vectors", "ab").embedding == [2, 0.5]


def test_only_its_owner_cancels_a_request_and_any_gateway_will_do(root, stack, model):
    other = root.add_user("other")

    def read_after_cancel(person, words):
        with root.stream("/api/chat", body(f"@pace 30\n@tokens {words}")) as response:
            lines = map(json.loads, response.iter_lines())
            which = {"request_id": next(lines)["request_id"]}
            answer = person.at(stack.second_url).request("DELETE", "/api/chat", which).json()
            assert answer == {"status": "cancelled"} | which
            return [*lines][-1]

    assert read_after_cancel(other, 15)["done"]
    assert "stopped" in read_after_cancel(root, 2000)["error"]
    eventually(lambda: model.open_answers() == 0)
