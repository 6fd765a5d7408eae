import json
from contextlib import ExitStack

import pytest

from deputy.redaction import without_secrets
from tests.support.definitions import apply, declare
from tests.support.stack import eventually


def remember(person, content, category="preference"):
    return person.wolf("POST", "ai-chat/memory", category=category, content=content)["memory"]


def memories(person, **filters):
    return person.wolf("GET", "ai-chat/memories", limit=500, **filters)["memories"]


def told(person, model, question="@say ok"):
    person.ask(question)
    return model.requests(question.split()[-1])[-1]["messages"][0]["content"]


def finding(*contents, deprecate=()):
    """A message that makes the scripted model find these notes in the conversation."""
    add = [{"category": "knowledge", "content": content} for content in contents]
    return f"@say ```json {json.dumps({'add': add, 'deprecate': deprecate})} ```"


def start_another(person, runs=1):
    person.wolf("POST", "ai-chat/createSession")
    return person.log("ai-chat", runs, action="UPKEEP")


def test_manual_memories_are_listed_edited_injected_and_deleted(root, model):
    tables = remember(root, "  Prefers tables ")
    remember(root, "OA 系统的 appID 是 oa-app", "knowledge")
    assert (tables["content"], tables["source"], tables["status"]) == ("Prefers tables", "manual", 1)
    assert told(root, model).endswith(
        "Preference:\n- Prefers tables\nKnowledge:\n- OA 系统的 appID 是 oa-app"
    )
    root.wolf("PUT", "ai-chat/memory", id=tables["id"], category="pattern")
    assert [row["id"] for row in memories(root, category="pattern")] == [tables["id"]]
    assert root.wolf("DELETE", "ai-chat/memory", id=tables["id"]) == {"count": 1}
    assert "Prefers tables" not in told(root, model)


def test_memories_are_one_users_own(root, model):
    mine, colleague = remember(root, "Prefers verse"), root.add_user("colleague", "super")
    assert memories(colleague) == []
    assert "verse" not in told(colleague, model)
    for verb in ("PUT", "DELETE"):
        assert colleague.refusal(verb, "ai-chat/memory", id=mine["id"])[:2] == (404, "ERR_MEMORY_NOT_FOUND")


def test_bad_memories_are_refused_and_a_repeat_is_not_stored(root):
    for given, code in [
        ({"category": "mood", "content": "x"}, "ERR_INVALID_CATEGORY"),
        ({"category": "pattern", "content": " "}, "ERR_CONTENT_REQUIRED"),
        ({"category": "pattern", "content": "x" * 1001}, "ERR_CONTENT_TOO_LONG"),
        ({"category": "pattern", "content": "My password is hunter2"}, "ERR_CONTENT_SECRET"),
    ]:
        assert root.refusal("POST", "ai-chat/memory", **given)[:2] == (400, code)
    assert root.refusal("DELETE", "ai-chat/memory")[1] == "ERR_MEMORY_ID_REQUIRED"
    assert remember(root, "Likes tea.")["id"] == remember(root, "likes  TEA")["id"]
    assert len(memories(root)) == 1


def test_memories_that_differ_by_a_sign_are_both_kept(root):
    texts = ["Writes C#", "Writes C++", "Works in UTC+8", "Works in UTC-8"]
    for text in texts:
        remember(root, text)
    assert [row["content"] for row in memories(root)] == texts


def test_the_assistant_answers_while_the_memory_service_does_not(stack, root):
    replicas = [child for child in stack.children() if child.cmdline()[-2:] == ["serve", "memory"]]
    assert replicas
    with ExitStack() as paused:
        for replica in replicas:
            replica.suspend()
            paused.callback(replica.resume)
        assert "still here" in str(root.ask("@say still here"))


def test_a_new_conversation_has_the_last_one_read_once(root, model):
    session = root.chat(finding("Works on billing", "works on BILLING!", "The db password is s3cret!"))[0][
        "sessionId"
    ]
    for _ in range(3):
        root.wolf("POST", "ai-chat/createSession")
    [note] = eventually(lambda: memories(root))
    assert (note["content"], note["source"], note["sessionID"]) == ("Works on billing", "auto", session)
    assert note["sessionTitle"].startswith("@say")
    eventually(lambda: root.wolf("GET", "ai-chat/sessions")["sessions"][-1]["memoryExtractedAt"])
    assert len(model.requests("New messages")) == 1


def test_only_the_assistants_conversations_are_read(root, model):
    apply(root, declare("Agents", "helper"))
    other = root.api("POST", "ai/conversations", agent="helper")["id"]
    root.api(
        "POST", "ai/chat", conversationId=other, messages=[{"role": "user", "content": finding("Likes tea")}]
    )
    root.chat(finding("Works on billing"))
    start_another(root)
    assert [note["content"] for note in memories(root)] == ["Works on billing"]


def test_a_model_retires_its_own_memories_and_reads_only_new_turns(root, model):
    manual = remember(root, "Always answer in French")
    session = root.chat(finding("Lives in Oslo"))[0]["sessionId"]
    start_another(root)
    outdated = memories(root)[-1]
    root.chat(finding("Lives in Rome", deprecate=[manual["id"], outdated["id"], 999]), session)
    start_another(root, 2)
    assert [row["content"] for row in memories(root)] == ["Always answer in French", "Lives in Rome"]
    assert (
        "Oslo"
        not in model.requests("New messages")[-1]["messages"][-1]["content"].partition("New messages")[2]
    )


def test_an_unreadable_reply_loses_nothing_and_is_tried_again(root, model):
    remember(root, "Keeps bees")
    session = root.chat("@say not json at all")[0]["sessionId"]
    root.wolf("POST", "ai-chat/createSession")
    eventually(lambda: model.requests("New messages"))
    root.chat(finding("Keeps goats"), session)
    eventually(lambda: [row["content"] for row in memories(root)] == ["Keeps bees", "Keeps goats"])
    root.log("ai-chat", action="UPKEEP")


def test_a_conversation_that_the_model_keeps_refusing_is_set_aside(root, model):
    root.chat("@fail 400")
    for runs in range(1, 5):
        start_another(root, runs)
    root.chat(finding("Rides a bike"))
    start_another(root, 5)
    assert len([r for r in model.requests("New messages") if "@fail" in str(r)]) == 4
    assert [row["content"] for row in memories(root)] == ["Rides a bike"]


def test_past_the_budget_the_most_relevant_are_chosen(root, model):
    remember(root, "The invoicing cutoff is the 25th")
    for number in range(12):
        remember(root, f"Filler {number}: " + "nothing much " * 60)
    prompt = told(root, model, "@say When are invoices due?")
    assert "invoicing cutoff" in prompt
    assert 0 < prompt.count("Filler") < 8


@pytest.mark.parametrize(
    "text",
    [
        "password: hunter22",
        "The password for the admin account is Tr0ub4dor",
        "my password is swordfish",
        "use sk-proj-abcdefghijklmnop1234",
        "mongodb://app:pw@db/x",
        "管理员密码是 abc123",
        "password: swordfish",
        "redis://:s3cret@host",
        "AWS_SECRET_ACCESS_KEY=wJalrXUtnFEMI/K7MDENG/bPxRfiCY",
        "CI_TOKEN=abc123def456ghi789",
        "Authorization: Bearer abc123def456ghi789",
        "The password for staging is correct-horse-battery",
    ],
)
def test_secrets_in_prose_are_found(text):
    assert "[hidden]" in without_secrets(text)


@pytest.mark.parametrize(
    "text",
    [
        "Resets passwords on Fridays",
        "The password is expired",
        "The API key is stored in Vault",
        "经常重置密码",
        "The password policy is twelve-character minimum",
        "Wants password reset links sent to bob_smith",
        "Forgot password: use the link",
    ],
)
def test_talk_about_secrets_is_not_one(text):
    assert without_secrets(text) == text


@pytest.mark.parametrize(
    "text",
    [
        '{"password": "correct horse battery"}',
        "my password is 'correct horse battery'",
        "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\nbattery\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_secret_is_hidden_to_its_end(text):
    assert "battery" not in without_secrets(text)
