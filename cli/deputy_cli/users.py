"""Export and erasure of everything held about one user."""

from pathlib import Path
from urllib.parse import urlencode

import msgspec

from deputy.faults import Json, StartupError
from deputy_cli.client import Client, signed_in
from deputy_cli.saving import replacing
from deputy_cli.terminal import still_erasing, typed_to_confirm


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
            warning = f"This erases {name} and all their content for good."
            confirm = typed_to_confirm(warning, "their username, or the id of a deleted user")
        route = f"/api/v1/users/{user}/erasure"
        waits_for = client.call("POST", route, {"confirm": confirm})["waitsFor"]
        if not is_self:  # who can no longer ask
            waits_for = still_erasing(waits_for, lambda: client.call("GET", route)["waitsFor"])
    pending = f" Their key is destroyed, and the rows will follow in: {', '.join(waits_for)}."
    print(f"Erased {name}.{pending if waits_for else ''}")


def _find(client: Client, username: str | None, id: int | None) -> tuple[int, str, bool]:
    """The user's id, what to call them, and whether they are the caller."""
    me = user = client.call("GET", "/wolf/user/info")["data"]["userInfo"]
    if id is not None:
        return id, f"user {id}", id == me["id"]
    if username is not None:
        query = urlencode({"username": username})
        found = client.call("GET", f"/wolf/user/list?{query}")["data"]["userInfos"]
        if not (user := next((row for row in found if row["username"] == username), None)):
            raise StartupError(f"You can see no user called {username!r}. For a deleted one, pass --id.")
    return user["id"], user["username"], user["id"] == me["id"]
