"""Checking a definitions folder, applying one, and writing its schemas."""

import base64
import json
import shlex
import shutil
import sys
from pathlib import Path

from deputy.faults import StartupError
from deputy.workflows import check as checking
from deputy.workflows.library import Library
from deputy.workflows.schemas import schemas
from deputy.workflows.snapshot import Snapshot, read_folder
from deputy_cli.client import signed_in
from deputy_cli.python_definitions import with_python_run


def check(folder: Path, profiles: list[str]) -> None:
    findings = checking.check(Library(read(folder, profiles)))
    errors = sum(finding.is_error for finding in findings)
    print(*findings, f"{_count(errors, 'error')}, {_count(len(findings) - errors, 'warning')}.", sep="\n")
    sys.exit(1 if errors else 0)


def apply(folder: Path, profiles: list[str], environment: str | None, dry_run: bool) -> None:
    snapshot = usable(read(folder, profiles), folder)
    files = {path: base64.b64encode(content).decode() for path, content in snapshot.files.items()}
    with signed_in() as client:
        asked = {"files": files, "profiles": profiles, "environment": environment, "dryRun": dry_run}
        done = client.call("PUT", "/api/v1/definitions", asked)
    count = _count(len(done["changes"]), "change")
    print(*done["changes"], f"Would make {count}." if dry_run else f"Made {count}.", sep="\n")
    if done["id"]:
        print(f"To undo those to agents, objects and tools: POST /api/v1/changes/{done['id']}/undo")


def init(folder: Path) -> None:
    try:
        if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise StartupError(f"{folder} is not empty. Name a new folder.")
        shutil.copytree(Path(__file__).with_name("starter"), folder, dirs_exist_ok=True)
    except OSError as error:
        raise StartupError(f"{folder} cannot be written: {error.strerror}.") from None
    place = shlex.quote(str(folder))
    print(f"Wrote the agent `organiser`. Next: deputy up --config {place}, or deputy apply {place}")


def write_schemas(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, schema in schemas().items():
            (path := folder / f"{name}.schema.json").write_text(json.dumps(schema, indent=2))
            print(path)
    except OSError as error:
        raise StartupError(f"{folder} cannot be written: {error.strerror}.") from None


def usable(snapshot: Snapshot, folder: Path) -> Snapshot:
    library = Library(snapshot)
    findings = checking.check(library)
    if any(finding.is_error for finding in findings) and (errors := checking.blocking(library)):
        raise StartupError("\n".join([f"{folder} has {_count(len(errors), 'error')}.", *map(str, errors)]))
    if findings:
        remarks = _count(len(findings), "remark")
        print(f"`deputy check` has {remarks} on {folder}.", file=sys.stderr, flush=True)
    return snapshot


def read(folder: Path, profiles: list[str]) -> Snapshot:
    if not (snapshot := read_folder(folder, tuple(profiles))).files:
        raise StartupError(f"{folder} is empty.")
    return with_python_run(snapshot, folder)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
