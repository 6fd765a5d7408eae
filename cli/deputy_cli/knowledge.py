import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import msgspec
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from deputy.documents import KINDS, kind_of, unreadable
from deputy.faults import Fault, Json, StartupError
from deputy_cli.client import Client, Refused, signed_in
from deputy_cli.terminal import print_table, when

ROUTE = "/api/v1/knowledge"
UPLOAD_SECONDS = 330
_ABOUT_THE_FILE = (400, 413, 415, 422)


def add(index: str, paths: list[Path], access: list[str] | None, topics: list[str] | None) -> None:
    errors, added = Console(stderr=True, soft_wrap=True, markup=False, highlight=False), 0
    names: dict[str, Path] = {}
    files = [*dict.fromkeys(found for path in paths for found in _files(path))]
    if not files:
        raise StartupError(f"Found no file whose name ends in one of {', '.join(KINDS)}.")
    # As JSON, since a username may have a comma in it.
    labels = {name: json.dumps(given) for name, given in _given(access=access, topics=topics).items()}
    with signed_in() as client:
        client.call("PUT", _route(index), {})
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as progress:
            for name, file in progress.track(files, description="Adding"):
                try:
                    if names.setdefault(name, file) != file:
                        raise unreadable(str(file), f"{names[name]} has the same name")
                    if blank := _upload(client, _route(index, name), name, file, labels)["pagesWithoutText"]:
                        errors.print(f"{name} has pages with no text, perhaps scans: {str(blank)[1:-1]}.")
                    added += 1
                except Fault as fault:
                    errors.print(str(fault))
    print(f"Added {added} of {len(files)} files to {index}.")
    sys.exit(added < len(files))


def _files(path: Path) -> Iterator[tuple[str, Path]]:
    """Each with its name as a document: its path within the folder."""
    if not path.is_dir():
        yield path.name, path
        return
    skipped = 0
    for folder, folders, names in os.walk(path, onerror=_cannot_list):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if file.suffix.lower() in KINDS:
                yield file.relative_to(path).as_posix(), file
            else:
                skipped += 1
    if skipped:
        print(
            f"Files in {path} that are not Markdown, text, HTML or PDF: {skipped} left out.", file=sys.stderr
        )


def _cannot_list(error: OSError) -> None:
    raise StartupError(f"{error.filename} cannot be listed: {error.strerror}.")


def _upload(client: Client, route: str, name: str, file: Path, labels: Json) -> Json:
    try:
        kind_of(name, file.stat().st_size)
        if not file.is_file():
            raise unreadable(name, "it is not an ordinary file")
        options = {"content": file.read_bytes(), "params": labels, "timeout": UPLOAD_SECONDS}
        with client.request("PUT", route, None, **options) as response:
            return msgspec.json.decode(response.read(), type=Json)
    except OSError as error:
        raise unreadable(str(file), str(error.strerror).lower()) from None
    except Refused as refusal:
        if refusal.status not in _ABOUT_THE_FILE:
            raise
        cause = str(refusal).partition(" was not added: ")[2] or str(refusal)
        raise unreadable(name, cause) from None


def label(index: str, access: list[str] | None, topics: list[str] | None, description: str | None) -> None:
    with signed_in() as client:
        saved = client.call(
            "PUT", _route(index), _given(access=access, topics=topics, description=description)
        )
        print(f"Saved {saved['name']}. Its readers: {_readers(saved)}.")


def remove(index: str, names: list[str]) -> None:
    with signed_in() as client:
        for name in names:
            print(f"Removed {client.call('DELETE', _route(index, name))['name']}.")


def drop(index: str) -> None:
    with signed_in() as client:
        print(f"Deleted {client.call('DELETE', _route(index))['name']}.")


def show(index: str | None) -> None:
    with signed_in() as client:
        items = client.call("GET", f"{_route(index)}/documents" if index else ROUTE)["items"]
    own = ("Document", "Passages", "Embedded", "Added") if index else ("Index", "Description")

    def row(item: Json) -> tuple[object, ...]:
        more = (
            [item["passages"], item["embedded"], when(item["updateTime"])] if index else [item["description"]]
        )
        return item["name"], *more, ", ".join(item["topics"]), _readers(item)

    print_table((*own, "Topics", "Readers"), map(row, items))


def search(query: list[str], indexes: list[str] | None) -> None:
    with signed_in() as client:
        asked = _given(query=" ".join(query), sourceIds=indexes)
        hits = client.call("POST", f"{ROUTE}/search", asked)["hits"]
    shown = (f"[{hit['sourceId']}] {hit['source']}\n{hit['snippet']}" for hit in hits)
    print("\n\n".join(shown) or "Nothing was found.")


def _readers(item: Json) -> str:
    access = item.get("access", ["you"])
    return "everyone" if access is None else ", ".join(access) or "super users"


def _given(**options: object) -> Json:
    return {name: value for name, value in options.items() if value is not None}


def _route(index: str, name: str | None = None) -> str:
    """Every slash and dot is escaped, or a name such as `..` would lead to another route."""
    parts = (index,) if name is None else (index, "documents", name)
    if not all(part.strip("/ ") for part in parts) or "/" in index:
        raise StartupError("A name cannot be blank, and an index's cannot have a slash in it.")
    return "/".join([ROUTE, *(quote(part, safe="", errors="replace").replace(".", "%2E") for part in parts)])
