import base64
import sys
from pathlib import Path
from urllib.parse import quote

from deputy.faults import Fault, StartupError
from deputy.workflows.paths import Place, read_mounted
from deputy_cli.client import signed_in
from deputy_cli.terminal import print_table, when


def show() -> None:
    with signed_in() as client:
        files = client.call("GET", "/api/v1/files")["items"]
    print_table(("Path", "Bytes", "Changed"), ((f["path"], f["size"], when(f["updateTime"])) for f in files))


def put(file: Path, path: str | None) -> None:
    try:
        content = base64.b64encode(read_mounted(str(file), file)).decode()
    except Fault as fault:
        raise StartupError(str(fault)) from None
    with signed_in() as client:
        print(f"Saved {client.call('PUT', _route(path or file.name), {'content': content})['path']}.")


def get(path: str) -> None:
    with signed_in() as client:
        sys.stdout.buffer.write(base64.b64decode(client.call("GET", _route(path))["content"]))


def delete(path: str) -> None:
    with signed_in() as client:
        client.call("DELETE", _route(path))
        print("Deleted.")


def _route(path: str) -> str:
    try:
        return f"/api/v1/files/{quote(Place.of(path).path)}"
    except Fault as fault:
        raise StartupError(str(fault)) from None
