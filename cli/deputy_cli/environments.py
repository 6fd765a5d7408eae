"""Tenants, for super users of the default environment."""

import secrets
import sys
import time
from urllib.parse import quote

from rich.console import Console
from rich.table import Table

from deputy_cli.client import signed_in
from deputy_cli.keys import when
from deputy_cli.users import WAIT_SECONDS

PATH = "/api/v1/environments"


def create(id: str) -> None:
    password = secrets.token_hex(12)
    with signed_in() as client:
        client.call("POST", PATH, {"id": id, "rootPassword": password})
    print(password, flush=True)
    print(f"That is the password of root in {id}. It is not shown again.", file=sys.stderr)


def show() -> None:
    table = Table("ID", "Status", "Created", box=None, pad_edge=False)
    with signed_in() as client:
        for row in client.call("GET", PATH)["items"]:
            table.add_row(row["id"], row["status"], when(row["createTime"]) if row["createTime"] else "")
    Console().print(table)


def delete(id: str, confirm: str | None) -> None:
    with signed_in() as client:
        if confirm is None:
            print(f"This deletes {id} with all its users and their content, for good.", file=sys.stderr)
            print("To go on, type its id: ", end="", file=sys.stderr, flush=True)
            confirm = sys.stdin.readline().strip()
        waits_for = client.call("DELETE", f"{PATH}/{quote(id, safe='')}", {"confirm": confirm})["waitsFor"]
        deadline = time.monotonic() + WAIT_SECONDS
        while waits_for and time.monotonic() < deadline:
            time.sleep(0.2)
            [waits_for] = (row["waitsFor"] for row in client.call("GET", PATH)["items"] if row["id"] == id)
    pending = (
        f" Its keys are destroyed, and the rows will follow in: {', '.join(waits_for)}." if waits_for else ""
    )
    print(f"Deleted {id}.{pending}")
