"""Discussion ids, a front end's side tasks, and requests that replace others."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.datastructures import Headers

from deputy.chat import AssistantMessage, SystemMessage, ToolResult, UserMessage
from deputy.faults import Fault, StartupError
from deputy.messages.runs import Request
from deputy.settings import ClientSettings
from deputy_gateway.intent import with_intent
from tests.support.clients import DIALECTS, user
from tests.support.definitions import shared
from tests.support.people import call, code_in
from tests.support.stack import eventually

TITLE = "### Task:\nGenerate a concise, 3-5 word title with an emoji summarizing the chat history.\n"


def tag(id):
    return f"[DiscussionId]{id}[/DiscussionId]"


def read(*messages, **headers):
    given = Headers(raw=[(name.replace("_", "-").encode(), text.encode()) for name, text in headers.items()])
    return with_intent(Request([*messages]), given, ClientSettings.load().side_task_patterns)


def test_only_a_person_names_the_discussion_and_every_tag_is_removed():
    request = read(
        AssistantMessage(f"a{tag('model')}"),
        ToolResult("1", "fetch", f"b{tag('../page')}"),
        SystemMessage(f"c{tag(' Ann 2027 ')}{tag('second')}"),
        UserMessage(f"{tag('third')}approve ABCD2345"),
    )
    assert (request.discussion, request.resumes.code) == ("Ann 2027", "ABCD2345")
    assert [message.text for message in request.messages] == ["a", "b", "c", "approve ABCD2345"]


def test_the_header_wins_over_a_tag():
    assert read(UserMessage(tag("tagged")), x_discussion_id="对话").discussion == "对话"


@pytest.mark.parametrize("id", ["", ".", "..", "a/b", "a\\b", "c:d", "\0", "x" * 201])
def test_a_bad_discussion_id_is_refused(id):
    with pytest.raises(Fault, match="discussion id") as raised:
        read(UserMessage(tag(id)))
    assert raised.value.problem.status == 400


def test_unclosed_tags_stay_as_text():
    text = "[DiscussionId]" * 100_000 + "\n[/DiscussionId]"
    assert read(UserMessage(text)) == Request([UserMessage(text)])


def test_the_discussion_reaches_a_workflow_on_every_dialect(operator, define):
    define(
        shared(which=[{"type": "StaticResponse", "content": "{Discussion_Id} {chat_user_prompt_last_one}"}])
    )
    assert {ask(operator, [user(f"{tag('d1')}Hi")], False, "which") for ask in DIALECTS.values()} == {"d1 Hi"}


@pytest.mark.parametrize(
    ("text", "header", "is_side_task"),
    [
        (TITLE + tag("quoted/by/the/title"), "", True),
        ("### Task:\nGenerate 1-3 broad tags categorizing", "", True),
        ("### Task:\nSuggest 3-5 relevant follow-up questions", "", True),
        ("Provide a concise, 5-word-or-less title for the conversation", "", True),
        ("Anything", "title_generation", True),
        ("Anything", "{{TASK}}", False),
        ("### Task:\nRespond to the user query using the provided context", "", False),
        (f"What does this mean? {TITLE}", "", False),
    ],
)
def test_side_tasks_are_known_by_their_header_or_their_opening(text, header, is_side_task):
    assert read(UserMessage(text), x_openwebui_task=header).is_side_task == is_side_task


def test_the_patterns_are_a_setting(monkeypatch):
    monkeypatch.setenv("DEPUTY_SIDE_TASK_PATTERNS", '["Name this"]')
    assert [read(UserMessage(text)).is_side_task for text in ("Name this chat", TITLE)] == [True, False]
    for bad in ("Name this", '["("]'):
        monkeypatch.setenv("DEPUTY_SIDE_TASK_PATTERNS", bad)
        with pytest.raises(StartupError, match=r"DEPUTY_SIDE_TASK_PATTERNS.*(JSON|regular expression)"):
            ClientSettings.load()


def test_a_side_task_gets_no_tools_and_decides_no_plan(root, model):
    code = code_in(root.ask(call("delete_role", appID="oa-app", id="viewer")))
    model.forget()
    assert root.ask(TITLE + "@say Roles") == "Roles"
    root.ask(f"approve {code}", [user("Hi")], extra_headers={"X-OpenWebUI-Task": "title_generation"})
    root.ask(TITLE + call("create_role", appID="oa-app", id="new", name="New"))
    assert not any(sent.get("tools") for sent in model.requests())
    assert root.ids("role") == ["admin", "editor", "viewer"]


def test_a_request_cancels_the_same_credentials_older_one_with_its_key(root, stack, model):
    def send(person, text, key="k"):
        asked = {"model": "assistant", "messages": [user(text)]}
        return person.request("POST", "/v1/chat/completions", asked, {"X-Idempotency-Key": key})

    other = root.add_user("other")
    with ThreadPoolExecutor() as pool:
        older = pool.submit(send, root, "@wait 60000")
        eventually(lambda: model.open_answers() == 1)
        assert send(other, "@say Mine.").is_success
        assert send(root, "@say Another.", "k2").is_success
        assert model.open_answers() == 1
        assert (
            send(root.at(stack.second_url), "@say Newer.").json()["choices"][0]["message"]["content"]
            == "Newer."
        )
        assert older.result().json()["error"]["code"] == "ERR_CANCELLED"
    assert send(root, "x", "k" * 129).status_code == 400
