"""A definitions folder's files, found by name however they were saved."""

import json
import unicodedata
from functools import cache
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from deputy.workflows.findings import Finding, Invalid, invalid, suggestion

SUFFIXES = (".json", ".yaml", ".yml")
MAX_REPEATED = 1_000_000  # characters that a YAML file's aliases may add


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").casefold()


def read_json(text: str | bytes) -> Any:
    """An escape can spell half a character, which nothing could store or send."""
    value = json.loads(text)
    try:
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise ValueError("a \\u escape spells only half a character") from None
    return value


def _read_yaml(text: bytes) -> Any:
    @cache
    def size(node: Node) -> int:
        if isinstance(node, ScalarNode):
            return len(node.value) + 1
        return 1 + sum(map(size, chain(*node.value) if isinstance(node, MappingNode) else node.value))

    tree = b"&" in text and YAML(typ="safe", pure=True).compose(text)
    if tree and size(tree) > len(text) + MAX_REPEATED:
        raise ValueError("its aliases repeat too much")
    return YAML(typ="safe", pure=True).load(text)


class Folder:
    def __init__(self, files: dict[str, bytes]) -> None:
        self.files = files
        self.named: dict[str, list[str]] = {}  # definitions, by their folded path with no suffix
        for path in sorted(files):
            if (suffix := PurePosixPath(path).suffix).lower() in SUFFIXES:
                self.named.setdefault(fold(path.removesuffix(suffix)), []).append(path)

    def path_of(self, name: str) -> str | None:
        paths = self.named.get(fold(name), [])
        return next((path for path in paths if path.startswith(name)), paths[0] if paths else None)

    def find(self, noun: str, name: str, *folders: str) -> str:
        """The path of the first of `folders` that has it."""
        folders = tuple("/".join(filter(None, folder.split("/"))) for folder in folders)
        for folder in folders:
            if path := self.path_of(f"{folder}/{name}"):
                return path
        hint = suggestion(name, (known for folder in folders for known in self.names_in(folder)))
        raise invalid(f"There is no {noun} {name[:100]!r} in {' or '.join(folders)}.{hint}")

    def names_in(self, folder: str, depth: int = 0) -> list[str]:
        """Definitions `depth` folders further down, as paths from `folder` with no suffix."""
        start, skipped = f"{fold(folder)}/", folder.count("/") + 1
        return [
            paths[0].split("/", skipped)[-1].rpartition(".")[0]
            for name, paths in self.named.items()
            if name.startswith(start) and name.count("/") == skipped + depth
        ]

    def content(self, path: str) -> Any:
        try:
            if path.lower().endswith(".json"):
                return read_json(self.files[path])
            # Through JSON, so that a key such as TRUE, or a date, is text as it would be there.
            return read_json(json.dumps(_read_yaml(self.files[path]), default=str))
        except UnicodeDecodeError:
            raise Invalid(Finding(path, "", "It is not UTF-8 text. Save it as UTF-8.")) from None
        except Exception as error:  # a tag such as !!int on the wrong value makes ruamel raise anything
            raise Invalid(Finding(path, "", f"It cannot be read: {_cause(error)}.")) from None


def _cause(error: Exception) -> str:
    """Without the line itself, which YAML errors quote and which may hold a key."""
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if mark := getattr(error, "problem_mark", None):
        return f"{getattr(error, 'problem', '')}: line {mark.line + 1} column {mark.column + 1}"
    return " ".join(str(error).split())
