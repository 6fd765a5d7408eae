"""Declarations that Python files build. They run here, as whoever applies them, never on a server."""

import runpy
import traceback
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace
from pydantic import ValidationError

from deputy.agents.base import Declaration
from deputy.agents.kinds import KINDS
from deputy.faults import StartupError
from deputy.workflows.findings import findings_of
from deputy.workflows.snapshot import Snapshot

_FOLDERS = {kind.folder.lower() for kind in KINDS.values()}


def with_python_run(snapshot: Snapshot, root: Path) -> Snapshot:
    """Each `.py` file directly in a declarations folder gives way to the declarations that it names."""
    files = dict(snapshot.files)
    for path in snapshot.files:
        top, _, name = path.partition("/")
        if top.lower() in _FOLDERS and name.lower().endswith(".py") and "/" not in name:
            del files[path]
            for made in _declarations_in(root, path):
                files[f"{made.folder}/{name}#{made.name}.json"] = made.model_dump_json(
                    exclude_unset=True
                ).encode()
    return replace(snapshot, files=files)


def _declarations_in(root: Path, path: str) -> Iterator[Declaration]:
    try:
        values = runpy.run_path(str(root / path)).values()
    except ValidationError as error:
        raise StartupError("\n".join(map(str, findings_of(error, path)))) from None
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(root / path)
        ]
        raise StartupError(f"{path}{f': line {lines[-1]}' if lines else ''}: {error!r}") from None
    found = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if not (declarations := [item for item in found if isinstance(item, Declaration)]):
        raise StartupError(
            f"{path} defines nothing. An action's script belongs in another folder, such as Scripts/."
        )
    return iter(declarations)
