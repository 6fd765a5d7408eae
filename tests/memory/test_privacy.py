"""Export and erasure of one user."""

import asyncio
import base64
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec import msgpack
from redis import Redis

from deputy.bus import Bus
from deputy.faults import StartupError
from deputy.identity import Caller, Credential, Scope, Tier
from deputy.messages.audit import Audited, entry_by
from deputy.messages.collections import Collection, Item, Write
from deputy.messages.memory import SealedMessage, TurnEnded
from deputy.messages.runs import LEARN, RunRequested
from tests.support.people import code_in
from tests.support.privacy import exported, rows_of, verified_log, wait_until_erased, with_new_key
from tests.support.stack import deputy, eventually

TOMBSTONES = {"deputy_toolrunner.keys", *(f"deputy_{s}.erasures" for s in ("toolrunner", "memory", "audit"))}


@pytest.fixture
async def bus(stack):
    bus = await Bus.connect(stack.nats_url, "test")
    yield bus
    await bus.close()


@pytest.fixture
async def zoe(root, bus):
    """An admin who has left something everywhere."""
    zoe = root.add_user("zoe-quill", "admin")
    root.wolf("PUT", "user", id=zoe.id, email="zoe@example.com")
    root.grant(zoe, "viewer")
    with_new_key(zoe)
    zoe.chat("@say in a conversation")
    zoe.ask("@say standing alone")
    zoe.wolf("POST", "ai-chat/memory", category="preference", content="Likes tea")
    zoe.api("PUT", "files/diary.txt", content=base64.b64encode(b"Dear diary").decode())
    zoe.wolf("POST", "category", appID="oa-app", name="Hers")
    code_in(zoe.use_tool("delete_role", appID="oa-app", id="editor"))
    root.in_app("zoe-quill").check("/clinic/visits")
    await bus.ask(
        Write(Collection(Scope(root.environment, zoe.id), "x", "redis"), "1", [Item("a", "in Redis", 0)])
    )
    zoe.log("ai-chat", 3), zoe.log("oa-app")
    return zoe


def erase(person, user, confirm):
    return person.request("POST", f"/api/v1/users/{user}/erasure", {"confirm": confirm})


def test_an_export_has_all_that_is_held_and_nothing_of_anyone_elses(root, zoe):
    root.chat("@say the root's own")
    records = exported(zoe)
    kinds = Counter(record["type"] for record in records)
    assert set(kinds) == {
        *("start", "profile", "grants", "credential", "file", "plan", "conversation", "message", "trace"),
        *("collection", "item", "entry", "usage", "end"),
    }
    text = json.dumps(records)
    said = (
        "zoe@example.com",
        "in a conversation",
        "standing alone",
        "Likes tea",
        "in Redis",
        "/clinic/visits",
    )
    assert [words for words in (*said, base64.b64encode(b"Dear diary").decode()) if words not in text] == []
    assert [words for words in ("root's own", "argon2", '"stamp"') if words in text] == []
    assert root.add_user("ada", "admin").request("GET", f"/api/v1/users/{zoe.id}/export").status_code == 403
    assert Counter(record["type"] for record in exported(root, zoe.id))["message"] == kinds["message"]
    [entry] = root.log("rbac-console", resName="/api/v1/users/{id}/export", username="root")
    assert entry["body"] == {"id": str(zoe.id)}


async def test_the_command_exports_many_portions_with_each_record_once(root, stack, bus, tmp_path):
    items = [Item(str(n), "x" * 1000, n) for n in range(700)]
    for name in "ab":
        await bus.ask(Write(Collection(Scope(root.environment, 1), name), "1", items))
        root.api("PUT", f"files/{name}", content=base64.b64encode(bytes(700_000)).decode())
        root.ask(f"@say {name}\n" + "padding " * 90_000)
    eventually(lambda: len(rows_of(stack, env=root.environment).get("deputy_memory.messages", ())) == 4)
    done = deputy("users", "export", tmp_path / "me.jsonl", DEPUTY_URL=root.url, DEPUTY_KEY=root.token)
    assert done.returncode == 0, done.stderr
    lines = (tmp_path / "me.jsonl").read_bytes().splitlines()
    kinds = Counter(json.loads(line)["type"] for line in lines)
    assert (kinds["item"], kinds["collection"], kinds["file"], kinds["message"]) == (1400, 2, 2, 4)
    assert len(set(lines)) == len(lines)


def test_erasure_needs_the_right_and_a_confirmation_and_no_model_has_it(root):
    ann, ada = root.add_user("ann"), root.add_user("ada", "admin")
    tries = [(ada, ann.id, "ann"), (ann, "me", "yes"), (root, ann.id, "ada"), (root, "me", "root")]
    tries += [(root, id, str(id)) for id in (99, 0, -1, -5)]
    assert [erase(*attempt).status_code for attempt in tries] == [403, 400, 400, 403, 404, 404, 404, 404]
    assert "ERR_TOOL_NOT_FOUND" in root.use_tool("erase_user", id=ann.id, confirm="ann")
    assert ann.ask("@say still here") == "still here"


def test_erasure_leaves_only_a_number_and_what_was_done_under_it(
    root, zoe, stack, model, redis_url, tmp_path
):
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(zoe.chat, "@wait 60000")
        eventually(lambda: model.requests("@wait 60000"))
        assert erase(zoe, "me", "zoe-quill").is_success
        assert "stopped" in str(turn.result(20))
    assert zoe.request("GET", "/api/v1/files").status_code == 401
    wait_until_erased(root, zoe.id)
    root.log("ai-chat", 1, status=499)
    own = {"env": root.environment, "user": zoe.id}
    eventually(lambda: rows_of(stack, **own).keys() == TOMBSTONES | {"deputy_audit.usage"})
    assert "wrapped" not in rows_of(stack, **own)["deputy_toolrunner.keys"][0]
    assert not rows_of(stack, env=root.environment, userID=zoe.id)
    everything = str(rows_of(stack, env=root.environment))
    assert [text for text in ("zoe-quill", "Zoe-Quill", "zoe@", "/clinic") if text in everything] == []
    with Redis.from_url(redis_url) as redis:
        assert redis.keys(f"*{root.environment}*") == []

    verified_log(root, tmp_path)
    [entry] = root.log("rbac-console", resName="/wolf/category")
    assert (entry["userID"], entry["username"], entry["ip"], entry["body"]) == (str(zoe.id), "", "", {})
    assert root.wolf("GET", "access-log/list", appID="ai-chat", username="zoe-quill")["total"] == 0
    assert root.log("audit-erasure")[0]["resName"] == str(zoe.id)
    assert root.request("GET", f"/api/v1/users/{zoe.id}/export").status_code == 410
    assert "editor" in root.ids("role")
    assert root.add_user("zoe-quill").wolf("GET", "ai-chat/memories")["total"] == 0


def test_a_deleted_user_can_be_erased_and_then_no_undo_brings_them_back(root, zoe, tmp_path):
    root.wolf("DELETE", "user", id=zoe.id)
    deletion = root.api("GET", "changes")["items"][0]["id"]
    assert "Likes tea" in str(exported(root, zoe.id))
    done = deputy(
        "users", "erase", "--id", zoe.id, input=f"{zoe.id}\n", DEPUTY_URL=root.url, DEPUTY_KEY=root.token
    )
    assert done.stdout == f"Erased user {zoe.id}.\n", done.stderr
    assert root.request("POST", f"/api/v1/changes/{deletion}/undo").status_code == 404
    assert erase(root, zoe.id, str(zoe.id)).json()["status"] == "erased"
    assert root.wolf("POST", "access-log/delete_by_appID", appID="ai-chat")["count"] >= 3
    verified_log(root, tmp_path)


async def test_work_that_arrives_late_brings_nothing_back(root, stack, bus, tmp_path):
    ann, environment = root.add_user("ann-late"), root.environment
    erase(root, ann.id, "ann-late")
    wait_until_erased(root, ann.id)
    caller = Caller(Credential(environment, ""), ann.id, "ann-late", "Ann", Tier.REGULAR)
    entry = entry_by(
        caller, log="ai-chat", action="CHAT", resource="assistant", status=200, run="r", content="00"
    )
    turn = TurnEnded(
        Audited(environment, "r.1", [entry], b"sealed"), [SealedMessage("a", b"sealed")], b"trace"
    )
    await bus.publish(turn, environment, id="r.1")
    await bus.publish(RunRequested("r2", LEARN, caller, "", b"sealed"), environment, id="r2")
    assert root.log("ai-chat")[0]["username"] == ""
    for stream, subject in (("RUNS", "runs"), ("EVENTS", "events.turn")):
        for _ in range(400):
            if not (
                left := (await bus.jetstream.stream_info(stream, f"{subject}.{environment}")).state.subjects
            ):
                break
            await asyncio.sleep(0.05)
        assert not left
    assert (await bus.jetstream.stream_info("DEAD")).state.messages == 0
    assert rows_of(stack, env=environment, user=ann.id).keys() == TOMBSTONES
    verified_log(root, tmp_path)


@pytest.mark.parametrize("victim", ["ann", "root"])
def test_an_entry_cannot_be_passed_off_as_erased(root, stack, tmp_path, victim):
    ann = root.add_user("ann")
    root.log("rbac-console", username="ann")  # her sign-in is chained before she is erased
    erase(root, ann.id, "ann")
    wait_until_erased(root, ann.id)
    mark = b'"erased":true' if victim == "ann" else b'"username":"root"'
    with stack.mongo() as client:
        batches = client.deputy_audit.batches
        batch = next(b for b in batches.find({"env": root.environment}).sort("first") if mark in b["rows"])
        rows = msgpack.decode(batch["rows"])
        row = next(row for row in rows if mark in row[3])
        forged = json.loads(row[3]) | {"status": 403, "erased": True, "content": None}
        row[3:] = json.dumps(forged).encode(), None
        batches.update_one({"_id": batch["_id"]}, {"$set": {"rows": msgpack.encode(rows)}})
    with pytest.raises(StartupError, match="records no such erasure"):
        verified_log(root, tmp_path)


def test_deleting_an_environment_empties_redis_too(operator, root, zoe, redis_url):
    with Redis.from_url(redis_url) as redis:
        assert redis.keys(f"*{root.environment}*")
        operator.api("DELETE", f"environments/{root.environment}", confirm=root.environment)
        eventually(lambda: not redis.keys(f"*{root.environment}*"))
