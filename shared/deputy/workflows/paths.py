"""Paths as definitions write them, and the read-only files behind them: the definitions' and the mounts'."""

import io
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from deputy.faults import Fault
from deputy.settings import MountSettings
from deputy.workflows.folder import SUFFIXES, Folder, fold

MAX_FILE_BYTES = 8 << 20
MAX_PATH = 500
_PRIVATE_FOLDERS = {"endpoints", "mcpservers"}


def bad_file(path: str, cause: str, status: int = 400) -> Fault:
    return Fault(status, "ERR_FILE", f"The file {path[:200]!r} {cause}.")


def clean(written: str) -> str:
    """One spelling for every system's paths. A drive or `~` is a folder like any other."""
    return posixpath.normpath("/" + written.strip().replace("\\", "/")).strip("/")


def as_text(path: str, data: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise bad_file(path, "is not UTF-8 text") from None


def may_hold_keys(path: str) -> bool:
    *folders, name = path.lower().split("/")
    is_definition = {*PurePosixPath(name).suffixes} & {*SUFFIXES, ".py"}
    return bool(is_definition or _PRIVATE_FOLDERS & {*folders})


@cache
def mounts() -> dict[str, Path]:
    """Folders by the path that definitions know them by, the longest first."""
    named = ((clean(name), folder) for name, folder in MountSettings.load().mounts.items())
    return dict(sorted(named, key=lambda mount: -len(mount[0])))


@dataclass(frozen=True)
class Place:
    path: str
    is_from_data: bool = False

    @staticmethod
    def of(written: str, *, is_from_data: bool = False) -> "Place":
        if is_from_data and ".." in re.split(r"[/\\]", written.strip()):
            raise bad_file(written, "has '..' in a path that comes from data")
        if not (path := clean(written)) or len(path) > MAX_PATH or re.search(r"[\x00-\x1f\x7f]", path):
            raise bad_file(written, f"needs a name of one line and up to {MAX_PATH} characters")
        return Place(path, is_from_data)

    def read(self, folder: Folder) -> bytes | None:
        if found := self.in_definitions(folder):
            return folder.files[found]
        return read_mounted(self.path, file) if (file := self.in_mounts()) else None

    def in_definitions(self, folder: Folder) -> str | None:
        by_fold = {fold(path): path for path in folder.files}
        name = fold(self.path)
        spellings = (name, f"/{name}".partition("/configs/")[2], name.removeprefix("public/"))
        found = next((by_fold[spelling] for spelling in spellings if spelling in by_fold), None)
        return None if found and self.is_from_data and may_hold_keys(found) else found

    def in_mounts(self) -> Path | None:
        steps = self.path.split("/")
        for name, root in mounts().items():
            depth = name.count("/") + 1 if name else 0
            if fold("/".join(steps[:depth])) == fold(name):
                file = next(_spelt_like(root, steps[depth:]), root).resolve()
                if file.is_relative_to(root) and file.is_file() and not self._is_barred(file, root):
                    return file
        return None

    def _is_barred(self, file: Path, root: Path) -> bool:
        """A mount may hold a definitions folder too."""
        is_hidden = any(step.startswith(".") for step in file.relative_to(root).parts)
        is_definition = "configs" in fold(str(file)).split("/") and may_hold_keys(str(file))
        return self.is_from_data and bool(
            is_hidden or is_definition or _PRIVATE_FOLDERS & {*fold(str(file)).split("/")}
        )


def read_mounted(path: str, file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise bad_file(path, f"is over {MAX_FILE_BYTES >> 20} MB", 413)
        return file.read_bytes()
    except OSError as error:
        raise bad_file(path, f"cannot be read: {error.strerror}") from None


def _spelt_like(folder: Path, steps: list[str]) -> Iterator[Path]:
    """In any letter case, the exact one first."""
    if not steps:
        yield folder
        return
    try:
        names = [entry.name for entry in folder.iterdir() if fold(entry.name) == fold(steps[0])]
    except OSError:
        return
    for name in sorted(names, key=lambda name: name != steps[0]):
        yield from _spelt_like(folder / name, steps[1:])
