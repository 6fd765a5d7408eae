"""Export and erasure of everything held about one user."""

import sys
import time
from pathlib import Path
from urllib.parse import urlencode

import msgspec

from deputy.faults import Json, StartupError
from deputy_cli.client import Client, signed_in
from deputy_cli.saving import replacing

WAIT_SECONDS = 30


def export(file: Path, username: str | None, id: int | None) -> None:
    with replacing(file) as out, signed_in() as client:
        user, tail = _find(client, username, id)[0], b""
        with client.request("GET", f"/api/v1/users/{user}/export") as response:
            for chunk in response.iter_bytes():
                out.write(chunk)
                tail = (tail + chunk)[-2000:]
        if (last := msgspec.json.decode(tail.splitlines()[-1], type=Json))["type"] != "end":
            raise StartupError(f"The export could not be finished: {last['message']}")
    print(f"Wrote {file}.")


def erase(username: str | None, id: int | None, confirm: str | None) -> None:
    with signed_in() as client:
        user, name, is_self = _find(client, username, id)
        if confirm is None:
            print(f"This erases {name} and all their content for good.", file=sys.stderr)
            print(
                "To go on, type their username, or the id of a deleted user: ",
                end="",
                file=sys.stderr,
                flush=True,
            )
            confirm = sys.stdin.readline().strip()
        route, deadline = f"/api/v1/users/{user}/erasure", time.monotonic() + WAIT_SECONDS
        waits_for = client.call("POST", route, {"confirm": confirm})["waitsFor"]
        while waits_for and not is_self and time.monotonic() < deadline:
            time.sleep(0.2)
            waits_for = client.call("GET", route)["waitsFor"]
    pending = (
        f" Their key is destroyed, and the rows will follow in: {', '.join(waits_for)}." if waits_for else ""
    )
    print(f"Erased {name}.{pending}")


def _find(client: Client, username: str | None, id: int | None) -> tuple[int, str, bool]:
    """The user's id, what to call them, and whether they are the caller."""
    me = user = client.call("GET", "/wolf/user/info")["data"]["userInfo"]
    if id is not None:
        return id, f"user {id}", id == me["id"]
    if username is not None:
        found = client.call("GET", f"/wolf/user/list?{urlencode({'username': username})}")["data"][
            "userInfos"
        ]
        if not (user := next((row for row in found if row["username"] == username), None)):
            raise StartupError(f"You can see no user called {username!r}. For a deleted one, pass --id.")
    return user["id"], user["username"], user["id"] == me["id"]
