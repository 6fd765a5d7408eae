import pytest
from pymongo.errors import OperationFailure

from tests.support.people import PASSWORD, call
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


def test_a_service_cannot_read_anothers_collections(stack):
    with stack.mongo("memory") as client, pytest.raises(OperationFailure, match="not authorized"):
        client.deputy_toolrunner.keys.find_one()
