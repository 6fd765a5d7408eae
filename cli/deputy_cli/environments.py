"""Tenants, for super users of the default environment."""

import secrets
import sys
from urllib.parse import quote

from deputy_cli.client import signed_in
from deputy_cli.terminal import print_table, still_erasing, typed_to_confirm, when

PATH = "/api/v1/environments"


def create(id: str) -> None:
    password = secrets.token_hex(12)
    with signed_in() as client:
        client.call("POST", PATH, {"id": id, "rootPassword": password})
    print(password, flush=True)
    print(f"That is the password of root in {id}. It is not shown again.", file=sys.stderr)


def show() -> None:
    with signed_in() as client:
        items = client.call("GET", PATH)["items"]
    rows = ((e["id"], e["status"], when(e["createTime"]) if e["createTime"] else "") for e in items)
    print_table(("ID", "Status", "Created"), rows)


def delete(id: str, confirm: str | None) -> None:
    with signed_in() as client:
        if confirm is None:
            warning = f"This deletes {id} with all its users and their content, for good."
            confirm = typed_to_confirm(warning, "its id")
        waits_for = client.call("DELETE", f"{PATH}/{quote(id, safe='')}", {"confirm": confirm})["waitsFor"]
        waits_for = still_erasing(
            waits_for, lambda: next(e["waitsFor"] for e in client.call("GET", PATH)["items"] if e["id"] == id)
        )
    pending = f" Its keys are destroyed, and the rows will follow in: {', '.join(waits_for)}."
    print(f"Deleted {id}.{pending if waits_for else ''}")
