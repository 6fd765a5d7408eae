import json
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import pytest

from tests.support.people import Person, call, code_in, sse
from tests.support.stack import eventually
from tests.support.streams import delta, raw

CHAT = "/wolf/ai-chat/chat"


def new_session(person, **given):
    return person.wolf("POST", "ai-chat/createSession", **given)["session"]["id"]


def history(person, session):
    return person.wolf("GET", "ai-chat/messages", sessionId=session)["messages"]


def words(events):
    return "".join(e["event"]["delta"] for e in events if e.get("event", {}).get("type") == "text_delta")


def test_a_turn_with_a_tool_has_wolfs_events_in_wolfs_order_and_is_stored_before_done(root):
    events = root.chat(call("list_roles", appID="oa-app") + "@say There are three.")
    names = [
        e["event"]["type"] if "event" in e else e.get("message", {}).get("role", e["type"]) for e in events
    ]
    assert " ".join(name for name, _ in groupby(names)) == (
        "session_created agent_start user assistant toolcall_start toolcall_delta toolcall_end assistant "
        "tool_execution_start tool_execution_end toolResult assistant "
        "text_start text_delta text_end assistant done"
    )
    assert events[-1]["tokenUsage"] == {"input": 200, "output": 4, "cost": pytest.approx(0.000208)}
    rows = history(root, events[0]["sessionId"])
    ended = [e["message"] for e in events if e["type"] == "message_end"]
    assert [row["content"] | {"timestamp": 0} for row in rows] == [m | {"timestamp": 0} for m in ended]
    assert [row["tokenUsage"] and row["tokenUsage"]["output"] for row in rows] == [None, 1, None, 3]
    assert rows[2]["content"]["details"]["total"] == 3


def test_the_next_turn_sees_the_last_with_its_calls(root, model):
    session = root.chat(call("list_applications") + "@say Two.")[0]["sessionId"]
    root.chat("@say Yes.", session)
    assert [m["role"] for m in model.requests()[-1]["messages"]] == [
        "system",
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
    ]


def test_sessions_are_titled_listed_renamed_and_deleted(root, stack):
    first, second = (
        root.chat("@say 这是一个很长很长很长很长很长很长的问题")[0]["sessionId"],
        new_session(root, title="Plans"),
    )
    root.chat("@say Again.", first)
    listed = root.wolf("GET", "ai-chat/sessions")["sessions"]
    assert [(s["id"], s["title"]) for s in listed] == [
        (first, "@say 这是一个很长很长很长很长很长很..."),
        (second, "Plans"),
    ]
    root.wolf("PUT", "ai-chat/renameSession", id=second, title="Ideas")
    root.wolf("DELETE", "ai-chat/deleteSession", id=first)
    assert [s["title"] for s in root.wolf("GET", "ai-chat/sessions")["sessions"]] == ["Ideas"]
    assert root.refusal("GET", "ai-chat/messages", sessionId=first)[:2] == (404, "ERR_SESSION_NOT_FOUND")
    assert root.chat("@say Gone.", first)[-1] == {"type": "error", "error": "SESSION_NOT_FOUND"}
    with stack.mongo() as client:
        assert client.deputy_memory.messages.count_documents({"env": root.environment}) == 0


def test_someone_elses_session_does_not_exist_even_for_a_super(root, model):
    session = root.add_user("reg").chat("@say Private.")[0]["sessionId"]
    for method, action in [
        ("GET", "messages"),
        ("PUT", "renameSession"),
        ("DELETE", "deleteSession"),
        ("POST", "autoRenameSession"),
        ("GET", "attach"),
        ("POST", "stop"),
    ]:
        assert root.refusal(method, f"ai-chat/{action}", id=session, title="x")[:2] == (
            404,
            "ERR_SESSION_NOT_FOUND",
        )
    assert root.chat("@say Mine.", session)[-1]["error"] == "SESSION_NOT_FOUND"
    assert len(model.requests()) == 1


@pytest.mark.parametrize(
    ("method", "action", "given", "reason"),
    [
        ("POST", "chat", {"message": " "}, "ERR_MESSAGE_REQUIRED"),
        ("POST", "chat", {"message": "x", "sessionId": "first"}, "ERR_ARGS_ERROR"),
        ("PUT", "renameSession", {"id": 1}, "ERR_ARGS_INVALID"),
        ("DELETE", "deleteSession", {}, "ERR_SESSION_ID_REQUIRED"),
        ("GET", "messages", {}, "ERR_ARGS_ERROR"),
        ("GET", "sessions", {"page": 0}, "ERR_ARGS_ERROR"),
    ],
)
def test_bad_arguments(operator, method, action, given, reason):
    assert operator.refusal(method, f"ai-chat/{action}", **given)[:2] == (400, reason)


def test_nobody_chats_or_reads_without_signing_in(stack):
    for method, action in (
        ("POST", "chat"),
        ("POST", "createSession"),
        ("GET", "sessions"),
        ("GET", "memories"),
    ):
        assert Person(stack.url).refusal(method, f"ai-chat/{action}", message="Hi")[0] == 401


def test_auto_rename_is_one_call_with_no_tools_and_its_answer_is_cleaned(root, model):
    assert (
        root.refusal("POST", "ai-chat/autoRenameSession", id=new_session(root))[1]
        == "ERR_NO_MESSAGES_FOR_TITLE"
    )
    plain = root.chat('@say <b>no</b> "Two   apps"')[0]["sessionId"]
    assert root.wolf("POST", "ai-chat/autoRenameSession", id=plain) == {"title": "Two apps"}
    assert "tools" not in model.requests()[-1]
    assert root.wolf("GET", "ai-chat/sessions")["sessions"][0]["title"] == "Two apps"


def test_reasoning_is_neither_streamed_nor_listed(root):
    pieces = [
        delta(reasoning_content="secret plan"),
        *(delta(content=c) for c in ("<thi", "nk>secret plan</th", "ink>Yes.")),
    ]
    events = root.chat(raw(*pieces))
    answers = [e for e in events if e.get("message", {}).get("role") != "user"]
    assert (
        words(events),
        "secret plan" in json.dumps([answers, history(root, events[0]["sessionId"])[1:]]),
    ) == ("Yes.", False)


def test_a_provider_failure_is_an_error_event_and_stays_in_the_history(root):
    events = root.chat("@fail 400")
    assert (events[-1]["type"], "scripted failure" in events[-1]["error"]) == ("error", True)
    _, failed = history(root, events[0]["sessionId"])
    assert (failed["content"]["stopReason"], "scripted failure" in failed["content"]["errorMessage"]) == (
        "error",
        True,
    )
    assert words(root.chat("@say Better.", events[0]["sessionId"])) == "Better."


def test_a_second_turn_waits_for_the_first(root, stack, model):
    session = new_session(root)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(root.chat, "@wait 700\n@say First.", session)
        eventually(model.requests)
        second = root.at(stack.second_url).chat("@say Second.", session)
    assert (words(first.result()), words(second)) == ("First.", "Second.")
    assert model.requests()[1]["messages"][2]["content"] == "First."


def test_a_reloaded_page_gets_the_whole_turn_through_another_gateway(root, stack, model):
    session, text = new_session(root), call("list_applications") + "@tokens 30\n@pace 50"
    with root.stream(CHAT, {"message": text, "sessionId": session}) as response:
        next(line for line in response.iter_lines() if "w5" in line)
    assert root.wolf("GET", "ai-chat/sessions")["sessions"][0]["running"]
    events = sse(
        root.at(stack.second_url).request("GET", "/wolf/ai-chat/attach", {"sessionId": session}).text
    )
    ended = [e["message"] for e in events if e["type"] == "message_end"]
    assert [m["role"] for m in ended] == ["user", "assistant", "toolResult", "assistant"]
    assert (ended[0]["content"][0]["text"], words(events).split()) == (text, [f"w{n}" for n in range(30)])
    assert (events[-1]["type"], len(model.requests())) == ("done", 2)
    assert root.refusal("GET", "ai-chat/attach", sessionId=session)[1] == "ERR_NO_ACTIVE_TURN"


@pytest.mark.parametrize("asks", [True, False], ids=["stopped", "abandoned"])
def test_an_unwanted_turn_is_cancelled_and_keeps_what_was_said(root, model, asks):
    session = new_session(root)
    with root.stream(CHAT, {"message": "@tokens 900\n@pace 50", "sessionId": session}) as response:
        lines = response.iter_lines()
        next(line for line in lines if "w2" in line)
        if asks:
            root.wolf("POST", "ai-chat/stop", sessionId=session)
            assert sse("\n".join(lines))[-1]["error"].startswith("ERR_CANCELLED")
    _, answer = eventually(lambda: history(root, session))
    assert (answer["content"]["stopReason"], answer["content"]["content"][0]["text"][:8]) == (
        "aborted",
        "w0 w1 w2",
    )
    eventually(lambda: model.open_answers() == 0, 5)


def test_a_waiting_plan_does_not_block_its_conversation(root):
    events = root.chat(call("delete_application", id="legacy-app") + "@say Deleted.")
    session = events[0]["sessionId"]
    assert words(root.chat("@say Still here.", session)) == "Still here."
    assert words(root.chat(f"approve {code_in(words(events))}", session)) == "Deleted."
