import sys
from urllib.parse import quote

from deputy_cli.client import signed_in
from deputy_cli.terminal import print_table, when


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
    with signed_in() as client:
        keys = client.call("GET", "/api/v1/keys")["items"]
    rows = (
        (
            k["id"],
            k["name"],
            when(k["createTime"]),
            when(k["expiresAt"]),
            "others" if k["delegates"] else "you",
        )
        for k in keys
    )
    print_table(("ID", "Name", "Created", "Expires", "Acts as"), rows)


def revoke(id: str) -> None:
    with signed_in() as client:
        client.call("DELETE", f"/api/v1/keys/{quote(id, safe='')}")
        print("Revoked.")
