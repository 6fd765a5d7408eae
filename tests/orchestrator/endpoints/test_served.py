"""Endpoints as a client of a running Deputy meets them."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.orchestrator.endpoints.kit import CHAT, files_for
from tests.support.backend import Reply
from tests.support.chats import CALL, CITY, IMAGE, RESULT, TOOLS, calling, messages, result, with_images
from tests.support.stack import eventually

MAIN = {"endpointName": "Main"}
HISTORY = MAIN | {"lastMessagesToSendInsteadOfPrompt": 30}
LIVENESS = {"livenessToolCall": {"toolName": "bash", "arguments": {"command": "true"}}}


@pytest.fixture
def serve(define, backend):
    def serve(nodes, files=None, **profile):
        define(
            (files or files_for(backend.url))
            | {"Users/ann": profile, "Workflows/ann/_DefaultWorkflow": nodes}
        )

    return serve


@pytest.fixture
def chat(operator):
    def chat(*lines, stream=False, **options):
        completions, asked = (
            operator.sdk.chat.completions,
            {"model": "ann", "messages": messages(*lines)} | options,
        )
        if not stream:
            return completions.create(**asked).choices[0].message
        with completions.stream(**asked) as events:
            return events.get_final_completion().choices[0].message

    return chat


def contents(backend):
    return [message["content"] for message in backend.sent["messages"]]


@pytest.mark.parametrize("protocol", CHAT)
def test_a_clients_tools_are_used_over_several_rounds(serve, chat, backend, protocol):
    serve([MAIN | {"allowTools": True}], files_for(backend.url, protocol))
    backend.will(*(Reply(calls=[("Weather", {"city": city})]) for city in ("Oslo", "Rome")), "Both sunny.")
    history = ["u:Weather?"]
    for stream, city in ((False, "Oslo"), (True, "Rome")):
        (call,) = chat(*history, tools=TOOLS, stream=stream).tool_calls
        assert (call.function.name, json.loads(call.function.arguments)) == ("Weather", {"city": city})
        history += [calling(call.id, city=city), result(call.id, f"sun in {city}")]
    assert chat(*history, tools=TOOLS).content == "Both sunny."
    sent = json.dumps(backend.sent["messages"])
    assert (sent.count(call.id), "sun in Oslo" in sent, "sun in Rome" in sent) == (2, True, True)


def test_each_node_has_its_own_model_and_sampling_whatever_the_client_asks(serve, chat, backend):
    files = files_for(backend.url) | files_for(backend.url, name="Other")
    files |= {"Presets/Any/Cold": {"temperature": 0.1}, "Presets/Any/Warm": {"temperature": 0.9}}
    second = {"endpointName": "Other", "preset": "Warm", "prompt": "{agent1Output}"}
    serve([MAIN | {"preset": "Cold"}, second], files)
    chat("u:Go", temperature=1.5, top_p=0.2)
    sent = [(seen.body["model"], seen.body["temperature"], seen.body.get("top_p")) for seen in backend.seen]
    assert sent == [("main", 0.1, None), ("other", 0.9, None)]


@pytest.mark.parametrize("protocol", CHAT)
def test_an_agent_calls_its_own_tools_through_an_endpoint(serve, chat, backend, protocol):
    serve(
        [MAIN | {"type": "Agent", "prompt": "Who is there?", "tools": ["list_users"]}],
        files_for(backend.url, protocol),
    )
    backend.will(Reply(calls=[("list_users", {})]), "Only root.")
    assert chat("u:Go").content == "Only root."
    assert "root" in json.dumps(backend.sent["messages"][-1])


def test_an_agent_on_the_default_model_is_held_to_its_schema(serve, chat, model):
    serve([{"type": "Agent", "structuredOutputFile": "City"}], {"StructuredOutputs/City": CITY})
    assert chat('u:@say {"city": "Oslo"}').content == '{"city": "Oslo"}'
    assert model.requests()[0]["response_format"]["json_schema"]["schema"] == CITY


def test_files_that_name_one_model_share_its_slots(serve, chat, backend):
    files = files_for(backend.url, concurrency=1) | files_for(backend.url, name="Free")
    files |= files_for(backend.url, name="Twin", concurrency=1, modelNameToSendToAPI="main")
    serve([{"endpointName": name} for name in ("Main", "Twin", "Free")], files)
    gate = threading.Event()
    backend.usual = lambda _: Reply("Fine.", gate=gate)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(chat, "u:Go")
        eventually(lambda: len(backend.seen) >= 2)
        time.sleep(0.3)
        waiting = sorted(seen.body["model"] for seen in backend.seen)
        gate.set()
        assert (answer.result().content, waiting, len(backend.seen)) == ("Fine.", ["free", "main"], 3)


def test_labels_go_on_chat_turns_and_come_off_the_reply(serve, chat, backend):
    serve([HISTORY], chatCompleteAddUserAssistant=True, chatCompletionAddMissingAssistantGenerator=True)
    backend.will("Assistant: Hi")
    assert chat("u:q", CALL, RESULT).content == "Hi"
    assert contents(backend) == ["User: q", "Assistant: ", "sunny", "Assistant:"]


@pytest.mark.parametrize(
    ("node", "stream", "is_added"),
    [
        ({"type": "StaticResponse", "content": "Wait", "injectLivenessToolCall": True}, True, True),
        ({"type": "StaticResponse", "content": "Wait", "injectLivenessToolCall": True}, False, False),
        ({"type": "StaticResponse", "content": "Done"}, True, False),
        (MAIN, True, True),
    ],
)
def test_a_streamed_reply_that_would_end_an_agents_loop_gets_a_call(
    serve, chat, backend, node, stream, is_added
):
    serve([node], **LIVENESS)
    backend.will(" \n")
    calls = chat("u:Go", stream=stream).tool_calls or []
    assert [(call.function.name, call.function.arguments) for call in calls] == [
        ("bash", '{"command":"true"}')
    ] * is_added


def test_models_see_only_a_closing_liveness_call_and_one_of_each_repeat(serve, chat, backend):
    serve([HISTORY], **LIVENESS)
    idle = [
        calling("a", "bash", "said", command="true"),
        result("a"),
        calling("wilmer_liveness_1"),
        result("wilmer_liveness_1"),
    ]
    repeats = [message for id in "xyz" for message in (calling(id), result(id))]
    chat("u:q", *idle, *repeats, calling("b", "bash", command="true"), result("b"))
    assert [message.get("tool_call_id") for message in backend.sent["messages"]] == [
        None,
        None,
        None,
        "x",
        None,
        "b",
    ]
    assert (contents(backend)[1], "3 times" in contents(backend)[3]) == ("said", True)


def test_open_webuis_tool_question_reaches_no_model(serve, chat, backend):
    serve([MAIN], interceptOpenWebUIToolRequests=True)
    question = "Your task is to choose and return the correct tool(s) from the list of available tools."
    assert (chat(f"s:{question}", "u:Hi").content or "", backend.seen) == ("", [])
    assert chat(f"u:{question}").content == "Fine."


SEEING = MAIN | {
    "type": "ImageProcessor",
    "prompt": "Describe",
    "addAsUserMessage": True,
    "message": "([IMAGE_BLOCK])",
    "saveVisionResponsesToDiscussionId": True,
}
SHOWING = {"type": "StaticResponse", "content": "{chat_user_prompt_last_twenty}"}


def test_images_are_described_one_by_one_before_the_last_message(serve, chat, backend):
    serve([SEEING, SHOWING])
    backend.will("cat", "dog")
    assert chat(with_images("1", IMAGE), with_images("2", IMAGE), "u:3").content.split() == [
        "1",
        "2",
        "(cat",
        "-" * 13,
        "dog)",
        "3",
    ]
    assert [len(seen.body["messages"][0]["content"]) for seen in backend.seen] == [2, 2]


def test_an_image_from_long_ago_is_attached_to_its_call(serve, chat, backend):
    serve([SEEING, SHOWING])
    backend.will("cat")
    chat(with_images("1", IMAGE), *["u:x"] * 8)
    assert backend.seen[0].body["messages"][0]["content"][1]["type"] == "image_url"


def test_in_a_discussion_each_image_is_described_once_and_in_place(serve, chat, backend):
    serve([SEEING, SHOWING])
    backend.will("cat", "dog")
    start = [f"s:[DiscussionId]{time.time_ns()}[/DiscussionId]", with_images("1", IMAGE), *["u:x"] * 6]
    chat(*start)
    assert chat(*start, with_images("2", IMAGE)).content.split() == ["1", "(cat)", *"xxxxxx", "2", "(dog)"]
    assert [seen.body["messages"][0]["content"][1]["type"] for seen in backend.seen] == ["image_url"] * 2
