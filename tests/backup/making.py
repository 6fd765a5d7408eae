"""Adds a backup to kept/: `python -m tests.backup.making NAME`. Those that are there are never made again."""

import base64
import json
import sys
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from deputy.workflows.snapshot import read_folder
from tests.support.definitions import apply
from tests.support.documents import add
from tests.support.people import Person, call, code_in
from tests.support.privacy import with_new_key
from tests.support.stack import ROOT, deputy, deputy_up, eventually, scripted_model

KEPT = Path(__file__).with_name("kept")
PASSPHRASE = "the kept backups' passphrase"
FAR_AHEAD = datetime(2200, 1, 1, tzinfo=UTC)


@contextmanager
def paused(stack, service):
    (process := stack.child(service)).suspend()
    try:
        yield
    finally:
        process.resume()


def fill(operator):
    """Gives the keys and the code that a reader needs."""
    root = with_new_key(operator.add_environment("acme"))
    ann = with_new_key(root.add_user("ann"))
    root.grant(ann, "viewer")
    root.add_rule("/documents", "read_document")
    root.add_rule("/admin", "delete_user")
    apply(root, read_folder(ROOT / "examples/helpdesk").files)
    add(root, "hr", "leave.md", "# Leave\nYou get 25 days.")
    ann.use_tool("action_create_ticket", model="tier1_support", subject="VPN drops")
    ann.api("PUT", "files/diary.txt", content=base64.b64encode(b"Dear diary").decode())
    root.wolf("POST", "ai-chat/memory", category="preference", content="Likes tea")
    root.chat("@say Said long ago")
    revoked = root.api("POST", "keys", name="revoked")
    root.api("DELETE", f"keys/{revoked['id']}")
    code = code_in(root.ask(call("delete_role", appID="oa-app", id="editor") + "@say Deleted"))
    root.log("ai-chat", 3)
    keys = {"root": root.token, "ann": ann.token, "revoked": revoked["key"]}
    return root, keys | {"code": code, "signer": root.api("GET", "audit/key")["key"]}


def stop_the_clock(stack):
    """What would expire goes now, or lasts."""
    with stack.mongo() as client:
        for rows in (client.deputy_toolrunner.credentials, client.deputy_toolrunner.blobs):
            rows.delete_many({"expires": {"$type": "date"}})
        client.deputy_toolrunner.plans.update_many({}, {"$set": {"expires_at": int(FAR_AHEAD.timestamp())}})
        eventually(lambda: client.deputy_memory.traces.count_documents({}) >= 3)
        client.deputy_memory.traces.update_many({}, {"$set": {"at": FAR_AHEAD}})


def make(name):
    with (
        tempfile.TemporaryDirectory() as work,
        scripted_model() as model,
        deputy_up(Path(work, "data"), **model.settings, DEPUTY_LEARN="false") as stack,
    ):
        root, facts = fill(Person.sign_in(stack.url))
        stop_the_clock(stack)
        with paused(stack, "audit"):
            root.wolf("POST", "category", appID="oa-app", name="Still on the bus")
            file = KEPT / f"{name}.backup"
            done = deputy("backup", file, "--data", stack.data, DEPUTY_BACKUP_PASSPHRASE=PASSPHRASE)
        assert done.returncode == 0, done.stderr
        file.with_suffix(".json").write_text(json.dumps(facts, indent=2) + "\n")


if __name__ == "__main__":
    make(sys.argv[1])
