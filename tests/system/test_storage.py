import base64
from datetime import UTC, datetime

import pytest
from pymongo.errors import OperationFailure

from tests.support.chats import messages
from tests.support.definitions import endpoint
from tests.support.documents import add, sources
from tests.support.people import PASSWORD, call
from tests.support.privacy import exported, files_with, rows_of, verified_log, wait_until_erased
from tests.support.stack import eventually


def test_a_turn_lands_in_memory_and_audit_as_its_caller(root, stack):
    admin = root.add_user("ada", "admin")
    admin.ask(call("list_roles", appID="oa-app") + "@say Three.")
    [turn], [tool] = root.log("ai-chat"), root.log("ai-agent")
    assert (tool["username"], tool["action"], tool["resName"]) == ("ada", "GET", "/wolf/role/list")
    assert (tool["body"], tool["runID"]) == ({"appID": "oa-app"}, turn["runID"])
    assert turn["usage"][0]["usage"] == {"input": 200, "output": 2, "cost": pytest.approx(0.000204)}
    with stack.mongo() as client:
        own = {"env": root.environment, "user": admin.id}
        eventually(lambda: client.deputy_memory.messages.count_documents(own) == 4)


def test_content_and_secrets_are_unreadable_in_the_database_the_bus_and_the_logs(root, stack):
    words, secret = "unmistakable-words", "unmistakable-secret"
    root.chat(call("list_roles", appID="oa-app", key=words) + f"@say {words}")
    root.ask(f"@say {words}\n" + "padding " * 200_000)
    root.use_tool("create_user", username="new", nickname="New", password=secret)
    root.wolf("PUT", "application", id="oa-app", secret=secret)
    root.log("ai-chat", 3)
    with stack.mongo() as client:
        databases = [client[name] for name in client.list_database_names() if name.startswith("deputy")]
        mine = {"env": root.environment}
        stored = str(
            [list(db[name].find(mine)) for db in databases for name in db.list_collection_names()]
        ).encode()
    for file in [*stack.data.glob("nats/**/*.blk"), *stack.data.glob("logs/*")]:
        stored += file.read_bytes() if file.exists() else b""
    assert b"$argon2id$" in stored
    assert [text for text in (words, secret, PASSWORD, root.token) if text.encode() in stored] == []


def test_what_is_said_remembered_and_indexed_is_in_no_file_and_erasure_takes_one_users_only(
    operator, define, model, stack, tmp_path
):
    agent = {"type": "Agent", "memory": {"longTerm": {"enabled": True, "store": "database"}}}
    notes = {
        "endpointName": "Main",
        "prompt": "[TextChunk]",
        "lookbackStartTurn": 1,
        "maxMessagesBetweenChunks": 2,
    }
    define(
        endpoint(model.url)
        | {
            "Users/me": {"discussionIdMemoryFileWorkflowSettings": "notes"},
            "Workflows/me/notes": notes,
            "Workflows/me/_DefaultWorkflow": [{"type": "QualityMemory"}, agent],
        }
    )

    def leave_words(name):
        person = operator.add_user(name, apps=())
        words = said, noted, told, discussed, topic, saved, path = [f"{name}quokka{n}" for n in range(7)]
        person.chat(f"@say {said}")
        person.wolf("POST", "ai-chat/memory", category="knowledge", content=noted)
        history = messages(f"u:@say {discussed}", "a:ok")
        person.ask(f"@say {told}", history, "me", extra_headers={"x-discussion-id": topic})
        person.api("PUT", f"files/{path}", content=(file := base64.b64encode(saved.encode()).decode()))
        assert person.api("GET", f"discussions/{topic}")["memories"] == [discussed]
        eventually(lambda: any(told in r["text"] for r in exported(person) if r["type"] == "item"))
        return person, [*words, file]

    began = datetime.now(UTC)
    (leaving, lost), (staying, kept) = map(leave_words, ("leaving", "staying"))
    add(operator, "quokkas", "indexedquokka.md", "# Titlequokka\nThe passagequokka.")
    assert sources(leaving, "passagequokka") == ["indexedquokka.md, Titlequokka"]
    leaving.log("rbac-console", resName="/api/v1/knowledge/search")
    words = [*lost, *kept, "indexedquokka", "itlequokka", "passagequokka"]
    assert files_with(stack.data, [word.encode() for word in words]) == set()
    assert files_with(stack.data, [b"staying"])  # a username, which is not sealed
    with stack.mongo() as client:
        stored = str(
            [rows_of(stack, env="default"), *client.local["oplog.rs"].find({"wall": {"$gte": began}})]
        )
    assert ([word for word in words if word in stored], "'op': 'i'" in stored) == ([], True)

    leaving.api("POST", "users/me/erasure", confirm="leaving")
    wait_until_erased(operator, leaving.id)
    own = {"env": "default", "user": leaving.id}
    bare = ("keys", "erasures", "usage")
    eventually(lambda: all(name.endswith(bare) for name in rows_of(stack, **own)))
    log, held = verified_log(operator, tmp_path), str(exported(staying))
    assert ([word for word in lost if word in log], kept[6] in log) == ([], True)
    assert [word for word in kept if word not in held] == [kept[4], kept[5]]  # an id's digest; base64
    assert sources(staying, "passagequokka")
    operator.api("DELETE", "knowledge/quokkas")


def test_a_service_cannot_read_anothers_collections(stack):
    with stack.mongo("memory") as client, pytest.raises(OperationFailure, match="not authorized"):
        client.deputy_toolrunner.keys.find_one()
