"""One Deputy, restored from a backup that an earlier version made, and backed up again."""

import base64
import io
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace
from pymongo import AsyncMongoClient, MongoClient

from deputy.bus import Bus, streams
from deputy.faults import StartupError
from deputy.mongo import Blobs, migrate
from deputy_cli import audit
from deputy_cli.backup import restoring
from deputy_cli.backup.archive import Archive, Event, Rows, writing
from deputy_cli.backup.stores import open_stores
from deputy_cli.host import servers_of
from deputy_cli.launcher.data_folder import DataFolder
from deputy_memory.migrations import MIGRATIONS
from deputy_memory.retention import drop_old_turns
from tests.backup.making import KEPT, PASSPHRASE, paused
from tests.support.documents import sources
from tests.support.people import PASSWORD, Person
from tests.support.privacy import exported
from tests.support.stack import deputy, deputy_up

SECRET = {"DEPUTY_BACKUP_PASSPHRASE": PASSPHRASE}
OLDEST = KEPT / "0.1.0.backup"


@pytest.fixture(scope="module", params=sorted(KEPT.glob("*.backup")), ids=lambda file: file.stem)
def kept(request):
    return request.param


@pytest.fixture(scope="module")
def facts(kept):
    return json.loads(kept.with_suffix(".json").read_text())


@pytest.fixture(scope="module")
def stack(kept, tmp_path_factory, _model):
    data = tmp_path_factory.mktemp("restored") / "data"
    done = deputy("restore", kept, "--data", data, **SECRET)
    assert done.returncode == 0, done.stderr
    with deputy_up(data, **_model.settings, DEPUTY_LEARN="false") as stack:
        yield stack


@pytest.fixture
def root(stack, facts):
    return Person(stack.url, facts["root"], "acme")


def test_a_kept_backup_has_its_people_keys_and_rules(stack, root, facts):
    assert [row["id"] for row in Person.sign_in(stack.url).api("GET", "environments")["items"]] == [
        "acme",
        "default",
    ]
    assert Person.sign_in(stack.url, "ann", PASSWORD, "acme").token
    assert Person(stack.url, facts["revoked"]).request("GET", "/api/v1/keys").status_code == 401
    ann = root.in_app("ann")
    assert (ann.check("/documents/1"), ann.check("/admin")) == (200, 403)
    twin = {"username": "ann", "nickname": "Twin", "password": PASSWORD}
    assert root.refusal("POST", "user", **twin)[0] == 400


def test_a_kept_backup_has_its_content(stack, root, facts):
    ann = Person(stack.url, facts["ann"], "acme")
    assert base64.b64decode(ann.api("GET", "files/diary.txt")["content"]) == b"Dear diary"
    [ticket] = ann.use_tool("query_tickets", model="tier1_support")["items"]
    assert ticket["subject"] == "VPN drops"
    assert sources(root, "days", sourceIds=["hr"]) == ["leave.md, Leave"]
    assert [row["content"] for row in root.wolf("GET", "ai-chat/memories")["memories"]] == ["Likes tea"]
    [conversation] = root.api("GET", "ai/conversations")["items"]
    assert "Said long ago" in str(root.api("GET", f"ai/conversations/{conversation['id']}/messages"))
    assert {"message", "trace", "plan", "item", "entry", "usage"} <= {row["type"] for row in exported(root)}


def test_a_kept_backups_plan_goes_on_when_approved(root, facts):
    assert "editor" in root.ids("role")
    assert root.ask(f"approve {facts['code']}").endswith("Deleted")
    assert "editor" not in root.ids("role")


def test_a_kept_backups_log_gains_what_was_on_the_bus_and_verifies(root, facts, tmp_path):
    [entry] = root.log("rbac-console", resName="/wolf/category")
    assert entry["body"]["name"] == "Still on the bus"
    (file := tmp_path / "log.jsonl").write_bytes(root.request("GET", "/api/v1/audit/export").content)
    audit.verify(file, facts["signer"])


async def test_a_client_is_told_when_its_run_goes_to_dead_letters(stack, root):
    """The run is large, and its body is lost while it waits."""
    bus, payloads = await Bus.connect(stack.nats_url, "test"), f"OBJ_{streams.PAYLOADS}"
    turn = {"model": "assistant", "messages": [{"role": "user", "content": "private " * 150_000}]}
    root.ask("@say the gateway has asked what there is")
    with ThreadPoolExecutor() as pool:
        with paused(stack, "orchestrator"):
            answer = pool.submit(root.request, "POST", "/v1/chat/completions", turn)
            while not (await bus.jetstream.stream_info(payloads)).state.messages or not any(
                [(await bus.jetstream.stream_info(name)).state.messages for name in ("RUNS", "EXPRESS")]
            ):
                assert not answer.done(), answer.result().text
            await bus.jetstream.purge_stream(payloads)
        response = answer.result(30)
    await bus.close()
    assert (response.status_code, response.json()["error"]["code"]) == (500, "ERR_DEAD_LETTER")
    _, letter = deputy("dead-letters", "list", "--data", stack.data).stdout.splitlines()
    assert letter.split()[3:] in (
        ["orchestrator", f"{q}.acme", "Unreadable", "1"] for q in ("runs", "express")
    )


async def test_an_older_schema_is_migrated_and_only_old_turns_outside_conversations_expire(stack):
    async with AsyncMongoClient(stack.mongo_url()) as client:
        assert (await client.deputy_memory.schema.find_one())["version"] == len(MIGRATIONS)
        database, row = client.scratch, {"env": "a", "conversation": None, "at": 0, "content": b"x"}
        rows = {
            "old": {},
            "large": {"content": None},
            "new": {"at": time.time()},
            "held": {"conversation": 1},
        }
        await database.messages.insert_many(row | more | {"_id": id} for id, more in rows.items())
        await Blobs(database, "a").put("large", b"x")
        await drop_old_turns(database, 1)
        assert await database.messages.distinct("_id") == ["held", "new"]
        assert not await Blobs(database, "a").get("large")


def contents(url):
    """Every collection's rows and indexes."""
    with MongoClient(url) as client:
        databases = [client[name] for name in client.list_database_names() if name.startswith("deputy")]
        collections = [database[name] for database in databases for name in database.list_collection_names()]
        return {c.full_name: (list(c.find(sort=[("_id", 1)])), c.index_information()) for c in collections}


def opened(file, passphrase=PASSPHRASE):
    (stream := io.BytesIO(file.read_bytes())).name = file.name
    archive = Archive(stream)
    return archive, archive.unlock(passphrase)


async def test_a_running_deputy_moves_to_outside_servers_even_if_the_restore_is_cut_short(
    stack, root, tmp_path, monkeypatch
):
    file, key_file = tmp_path / "all.backup", tmp_path / "master.key"
    source = {"DEPUTY_MONGO_URL": stack.mongo_url(), "DEPUTY_NATS_URL": stack.nats_url} | SECRET
    with paused(stack, "audit"):
        root.wolf("POST", "permission", appID="oa-app", id="late", name="Late")
        refused = deputy("backup", file, **source, DEPUTY_MASTER_KEY=base64.b64encode(bytes(32)).decode())
        assert ("needs the master key" in refused.stderr, [*tmp_path.iterdir()]) == (True, [])
        done = deputy("backup", file, **source, DEPUTY_MASTER_KEY_FILE=str(stack.data / "master.key"))
        before = contents(stack.mongo_url())
    assert (done.stderr, file.stat().st_mode & 0o777) == ("", 0o600)
    root.log("rbac-console", 4, resName="/wolf/permission")  # the backup took nothing off the bus
    archive, _ = opened(file)
    events = [record for record in archive.records() if isinstance(record, Event)]
    assert any(b"/wolf/permission" in event.body for event in events)

    def cut_short(records=archive.records):
        yield from (record for _, record in zip(range(30), records(), strict=False))
        raise InterruptedError

    target = DataFolder.take(tmp_path / "target")
    async with servers_of(target, with_mongodb=True):
        outside = {"DEPUTY_MONGO_URL": target.mongo_url("admin"), "DEPUTY_NATS_URL": target.nats_url} | SECRET
        for name, value in outside.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(archive, "records", cut_short)
        with pytest.raises(InterruptedError):
            await restoring._restore(archive, None)
        async with open_stores(None) as stores:
            with pytest.raises(StartupError, match="has not finished"):
                await migrate(stores.database("memory"), [])
            await stores.bus.jetstream.publish("journal.acme.later", b"a turn from after the backup")
            await (await stores.bus.bucket(streams.REQUESTS)).put("acme.later", b"and its request")
        with pytest.raises(StartupError, match="--save-master-key"):
            restoring.restore(file, None, False, None)
        assert deputy("restore", file, "--save-master-key", key_file, **outside).stderr == ""
        assert key_file.read_text() == (stack.data / "master.key").read_text()
        assert contents(outside["DEPUTY_MONGO_URL"]) == before
        with pytest.raises(StartupError, match="already has data"):
            await restoring._restore(archive, None)
        async with open_stores(None) as stores:
            for stream, count in {"EVENTS": len(events), "JOURNAL": 0, "KV_requests": 0}.items():
                assert (await stores.bus.jetstream.stream_info(stream)).state.messages == count


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """What restoring these bytes says. It must leave nothing behind."""

    def refusal(data, passphrase=PASSPHRASE):
        monkeypatch.setenv("DEPUTY_BACKUP_PASSPHRASE", passphrase)
        (file := tmp_path / "file").write_bytes(data)
        with pytest.raises(StartupError) as raised:
            restoring.restore(file, tmp_path / "data", False, None)
        assert not (tmp_path / "data").exists()
        return str(raised.value)

    return refusal


def written(*records, passphrase=PASSPHRASE):
    with writing(out := io.BytesIO(), passphrase) as write:
        for record in records:
            write(record)
    return out.getvalue()


def test_a_file_that_cannot_be_trusted_says_why_and_changes_nothing(refusal):
    whole, (_, manifest) = OLDEST.read_bytes(), opened(OLDEST)
    long = written(manifest, Rows(os.urandom(3 << 20)))
    assert "passphrase is wrong" in refusal(whole, "some other passphrase")
    for damaged in (whole[:20], whole[:80], whole[:-1], whole + b"\0", long[: 2 << 20]):
        assert "cut short or changed" in refusal(damaged)
    assert "cut short or changed" in refusal(long[:-50] + bytes([long[-50] ^ 1]) + long[-49:])
    for foreign in (b"", b"PK\3\4 an archive"):
        assert "is not a backup" in refusal(foreign)
    assert "newer Deputy" in refusal(b"deputy-backup 2 anything\n")
    assert "newer Deputy" in refusal(written(replace(manifest, schemas={"memory": 1000})))
    assert "pass --no-passphrase" in refusal(written(manifest, passphrase=""))


def test_a_folder_is_refused_if_it_has_data_and_does_not_start_if_half_restored(tmp_path, monkeypatch):
    def cut_short(work):
        work.close()
        raise KeyboardInterrupt

    monkeypatch.setenv("DEPUTY_BACKUP_PASSPHRASE", PASSPHRASE)
    monkeypatch.setattr(restoring, "run_to_the_end", cut_short)
    (tmp_path / "used").mkdir()
    (tmp_path / "used/master.key").write_text("another key")
    with pytest.raises(StartupError, match="already has data"):
        restoring.restore(OLDEST, tmp_path / "used", False, None)
    assert (tmp_path / "used/master.key").read_text() == "another key"
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            restoring.restore(OLDEST, tmp_path / "new", False, None)
    assert "has not finished" in deputy("up", "--data", tmp_path / "new").stderr
