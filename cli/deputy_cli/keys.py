import sys
from datetime import datetime
from urllib.parse import quote

from rich.console import Console
from rich.table import Table
from rich.text import Text

from deputy_cli.client import signed_in


def create(name: str, expires_in: int | None, delegate: bool) -> None:
    with signed_in() as client:
        key = client.call(
            "POST", "/api/v1/keys", {"name": name, "expiresIn": expires_in, "delegates": delegate}
        )
    print(key["key"])
    if delegate:
        print(key["signingSecret"], flush=True)
        print("That is the key, then the secret with which the front end signs its users.", file=sys.stderr)


def show() -> None:
    table = Table("ID", "Name", "Created", "Expires", "Acts as", box=None, pad_edge=False)
    with signed_in() as client:
        for key in client.call("GET", "/api/v1/keys")["items"]:
            times = when(key["createTime"]), when(key["expiresAt"])
            table.add_row(key["id"], Text(key["name"]), *times, "others" if key["delegates"] else "you")
    Console().print(table)


def revoke(id: str) -> None:
    with signed_in() as client:
        client.call("DELETE", f"/api/v1/keys/{quote(id, safe='')}")
        print("Revoked.")


def when(seconds: int | None) -> str:
    return f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M}" if seconds else "never"
