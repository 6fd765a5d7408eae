import csv
import io
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import httpx2
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from motor.motor_asyncio import AsyncIOMotorClient
from msgspec import msgpack

from deputy.faults import StartupError
from deputy.identity import Caller
from deputy.messages.audit import Audited, CheckChain, entry_by
from deputy_audit import batches, checking, reading
from deputy_cli import audit
from tests.support.people import Person, call, code_in
from tests.support.stack import deputy, deputy_up, eventually


def export(person):
    return person.request("GET", "/api/v1/audit/export").text


def verify(person, text, folder):
    """What is wrong with an export, if anything."""
    (folder / "log.jsonl").write_bytes(text.encode())
    try:
        audit.verify(folder / "log.jsonl", person.api("GET", "audit/key")["key"])
    except StartupError as error:
        return str(error)
    return None


@pytest.fixture(scope="module")
def busy(operator):
    root = operator.add_environment()
    root.ask(f"approve {code_in(root.use_tool('delete_application', id='legacy-app'))}")
    root.log("ai-chat", 2)
    return root


def test_the_commands_export_and_verify_with_no_server(busy, operator, tmp_path):
    signed_in, file = {"DEPUTY_URL": busy.url, "DEPUTY_KEY": busy.token}, tmp_path / "my log.jsonl"
    key = deputy("audit", "key", **signed_in).stdout
    assert deputy("audit", "export", file, **signed_in).returncode == 0
    assert deputy("audit", "verify", file, "--key", key).stdout.startswith("Verified entries 1 to")
    stranger = deputy("audit", "verify", file, "--key", operator.api("GET", "audit/key")["key"])
    assert (stranger.returncode, "another key" in stranger.stderr) == (1, True)


def test_an_export_replaces_neither_a_link_nor_what_is_no_file(busy, tmp_path, monkeypatch):
    monkeypatch.setenv("DEPUTY_URL", busy.url)
    monkeypatch.setenv("DEPUTY_KEY", busy.token)
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(StartupError, match="not a plain file"):
            audit.export(path)
    (tmp_path / "latest").symlink_to("monday.jsonl")
    audit.export(tmp_path / "latest")
    assert (tmp_path / "monday.jsonl").read_text().startswith('{"type":"start"')


def test_an_event_too_large_for_one_document_is_stored_in_several():
    entry = entry_by(
        Caller.anonymous("default"), log="oa-app", action="GET", resource="\1" * 8192, status=403
    )
    events = [Audited("default", "burst", [entry] * 400), Audited("default", "next", [entry])]
    linked = [*batches.link(events, None, Ed25519PrivateKey.generate())]
    ids = [id for batch in linked for id in batch["events"]]
    assert max(len(batch["rows"]) for batch in linked) < 2 * batches.MAX_BYTES
    assert (linked[-1]["last"], ids[0], ids[-1], len({*ids})) == (401, "burst", "next", len(linked) + 1)


def test_an_entry_links_the_user_the_run_the_call_and_the_decision(busy):
    lines = [json.loads(line) for line in export(busy).splitlines()]
    [line] = [line for line in lines if line.get("log") == "ai-agent"]
    entry, [held, _] = line["entry"], busy.log("ai-chat")
    expected = {
        "username": "root",
        "agent": "assistant",
        "tool": "delete_application",
        "decision": "approved",
        "approver": "root",
    }
    assert (expected | {"run": held["runID"], "plan": held["planID"]}).items() <= entry.items()
    assert (line["content"]["body"], line["content"]["result"]) == ({"id": "legacy-app"}, {"count": 1})


def test_every_edit_gap_swap_and_truncation_is_caught(busy, tmp_path):
    lines = export(busy).splitlines(keepends=True)
    assert verify(busy, "".join(lines), tmp_path) is None
    for n, line in enumerate(lines):
        middle = len(line) // 2
        for changed in (
            lines[:n],
            lines[n + 1 :],
            [*lines[:n], *lines[n + 1 :]],
            [*lines[:n], line, *lines[n:]],
            [*lines[:n], line[:middle] + chr(ord(line[middle]) ^ 1) + line[middle + 1 :], *lines[n + 1 :]],
            [*lines[:n], line.replace("{", '{"note":1,', 1), *lines[n + 1 :]],
            [*lines[: n - 1], line, lines[n - 1], *lines[n + 1 :]] if n else [],
        ):
            assert "does not verify" in verify(busy, "".join(changed), tmp_path)


def test_an_export_saved_on_windows_verifies(busy, tmp_path):
    assert verify(busy, "\ufeff" + export(busy).replace("\n", "\r\n") + "\r\n", tmp_path) is None


@pytest.mark.parametrize(
    ("tamper", "complaint"),
    [
        (lambda row: [*row[:3], row[3].replace(b"root", b"toor"), row[4]], "was edited"),
        (lambda row: [row[0], b"x" * 32], "signs other entries"),
        (lambda row: row[:2], "records no such erasure"),
        (lambda row: [*row[:4], None], "line 2 has lost its arguments"),
        (lambda row: [*row[:4], row[4][::-1]], "line 2 has lost its arguments"),
        (lambda row: [*row[:4], b"x"], "line 2 has lost its arguments"),
        (lambda row: [*row[:3], b"junk", row[4]], "line 2 is not a line"),
        (lambda row: "junk", "line 2 signs other entries"),
    ],
)
def test_a_change_made_in_the_database_is_caught(root, stack, tmp_path, tamper, complaint):
    root.log("rbac-console", 9)
    with stack.mongo() as client:
        batch = client.deputy_audit.batches.find_one({"env": root.environment, "first": 1})
        first, *rest = msgpack.decode(batch["rows"])
        change = {"$set": {"rows": msgpack.encode([tamper(first), *rest])}}
        client.deputy_audit.batches.update_one({"_id": batch["_id"]}, change)
    assert complaint in verify(root, export(root), tmp_path)
    assert complaint.removeprefix("line 2 ") in root.api("GET", "audit/status")["problem"]


def test_the_server_verifies_its_own_log_for_a_super_user(root):
    admin = root.add_user("ada", "admin")
    root.log("rbac-console", 11)
    status = root.api("GET", "audit/status")
    hashes = {
        line["last"]: line["hash"] for line in map(json.loads, export(root).splitlines()) if "hash" in line
    }
    assert (status["problem"], status["checkedFrom"], status["checked"]) == (None, 1, status["entries"])
    assert (status["head"], status["key"]) == (hashes[status["entries"]], root.api("GET", "audit/key")["key"])
    assert admin.request("GET", "/api/v1/audit/status").status_code == 403


@pytest.mark.parametrize("gone", [1, 2])
def test_the_servers_check_notices_a_missing_batch(root, stack, gone):
    for count in range(10, 13):
        root.ids("role")
        root.log("rbac-console", count)
    with stack.mongo() as client:
        stored = client.deputy_audit.batches
        stored.delete_one(stored.find({"env": root.environment}, ["_id"]).sort("first")[gone - 1])
    assert ("are gone", "should be")[gone - 1] in root.api("GET", "audit/status")["problem"]


async def test_the_servers_check_is_bounded_and_says_how_far_it_got(root, stack, monkeypatch):
    class Keys:
        async def get(self, _):
            return SimpleNamespace(digest=lambda _: "k" * 32)

    entry = entry_by(Caller.anonymous("long"), log="oa-app", action="GET", resource="/", status=403)
    key, head, stored = batches.signer(await Keys().get(None)), None, []
    for n in range(10):
        [head] = batches.link([Audited("long", str(n), [entry] * 10)], head, key)
        stored.append(head)
    with closing(AsyncIOMotorClient(stack.mongo_url())) as client:
        database = client[root.environment]
        await database.batches.insert_many(stored)
        check = partial(checking.check, database, reading.Reader(database, Keys()), CheckChain("long"))
        monkeypatch.setattr(checking, "NEWEST_ENTRIES", 30)
        newest = await check()
        monkeypatch.setattr(reading, "EXPORT_PART_BYTES", 1)
        monkeypatch.setattr(CheckChain, "SECONDS", 0)
        hurried = await check()
        await client.drop_database(database)
    assert (newest.entries, newest.checkedFrom, newest.checked, newest.problem) == (100, 71, 30, None)
    assert (hurried.checkedFrom, hurried.checked, hurried.problem) == (71, 10, None)


def test_a_search_of_the_log_is_exported_as_csv_that_runs_no_formula(root):
    regular = root.add_user("mia")
    root.add_user("=ada", "admin")
    root.in_app("=ada").check('@SUM(1),"é"')
    root.in_app("mia").check("/mine")
    root.log("oa-app", 2)

    def rows(person, **filters):
        text = person.request("GET", "/api/v1/audit/entries.csv", {"appID": "oa-app"} | filters).text
        return [(row["username"], row["resName"], row["status"]) for row in csv.DictReader(io.StringIO(text))]

    assert rows(root, username="=ada") == [("'=ada", '\'@SUM(1),"é"', "403")]
    assert rows(regular) == [("mia", "/mine", "403")]
    assert regular.request("GET", "/api/v1/audit/entries.csv", {"appID": "legacy-app"}).status_code == 403


def test_two_replicas_keep_one_chain_under_load(tmp_path):
    with deputy_up(
        tmp_path / "data", "--sample-data", "--replicas", "audit=2", "--replicas", "gateway=2"
    ) as stack:
        root = Person.sign_in(stack.url)
        root.add_user("mia")
        members = [root.in_app("mia").at(url) for url in (stack.url, stack.second_url)]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: (members[n % 2].check(f"/{n}"), n % 9 or root.ids("role")), range(900)))
        entries = root.log("oa-app", 900)
        assert sorted(entry["resName"] for entry in entries) == sorted(f"/{n}" for n in range(900))
        page = root.wolf("GET", "access-log/list", appID="oa-app", page=90, username="Mia", status=403)
        assert (page["total"], page["accessLogs"]) == (900, entries[9::-1])
        assert verify(root, export(root), tmp_path) is None
        for replica in ("audit", "audit-2"):
            assert (
                'outcome="done",queue="audit"} 0.0'
                not in httpx2.get(f"{stack.metrics_url(replica)}/metrics").text
            )


def test_only_a_super_erases_and_the_chain_records_it_and_still_verifies(root, tmp_path):
    admin = root.add_user("ada", "admin")
    root.in_app("ada").check("/embarrassing")
    admin.use_tool("list_roles", appID="oa-app")
    assert admin.log("oa-app")
    assert admin.refusal("POST", "access-log/delete_by_appID", appID="oa-app")[2] == "ERR_NEED_SUPER_USER"
    assert admin.request("GET", "/api/v1/audit/export").status_code == 403
    assert root.wolf("POST", "access-log/delete_by_appID", appID="oa-app") == {"count": 1}
    assert root.wolf("GET", "access-log/list", appID="oa-app") == {"accessLogs": [], "total": 0}
    assert [(e["username"], e["action"], e["resName"]) for e in root.log("audit-erasure")] == [
        ("root", "ERASE", "oa-app")
    ]
    assert root.refusal("POST", "access-log/delete_by_appID", appID="audit-erasure")[0] == 400
    assert ("embarrassing" in export(root), verify(root, export(root), tmp_path)) == (False, None)


def test_an_admin_sees_the_assistants_actions_on_their_application_only(root):
    admin = root.add_user("ada", "admin")
    root.ask(call("list_roles", appID="legacy-app") + call("list_roles", appID="oa-app"))
    root.log("ai-agent", 2)
    assert [entry["targetAppID"] for entry in admin.log("ai-agent")] == ["oa-app"]


def test_usage_is_totalled_as_json_and_as_csv_that_runs_no_formula(root):
    user = root.add_user("=1+1")
    for person in (root, user, user):
        person.ask("@tokens 5")
    root.log("ai-chat", 3)
    [total] = root.api("GET", "ai/usage", by="provider,model,agent")["items"]
    assert (total["model"], total["turns"], total["outputTokens"], total["cost"]) == (
        "scripted",
        3,
        15,
        0.00033,
    )
    [row] = csv.DictReader(io.StringIO(user.request("GET", "/api/v1/ai/usage", {"format": "csv"}).text))
    assert (row["username"], row["inputTokens"]) == ("'=1+1", "200")
    assert root.api("GET", "ai/usage", endDate="2001-01-01")["items"] == []


def test_retention_drops_old_entries_and_the_rest_verifies(tmp_path):
    with deputy_up(tmp_path / "data", "--sample-data", DEPUTY_AUDIT_DAYS=str(2 / 86400)) as stack:
        root = Person.sign_in(stack.url)
        root.log("audit-erasure")
        eventually(lambda: root.wolf("GET", "access-log/list", appID="rbac-console")["total"] == 0)
        text = eventually(lambda: verify(root, text := export(root), tmp_path) is None and text)
        assert json.loads(text.splitlines()[0])["first"] > 1
