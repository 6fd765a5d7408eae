"""A definitions folder as resources."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator

from deputy.faults import Json, StartupError
from deputy.workflows.findings import Invalid
from deputy.workflows.folder import SUFFIXES, Folder
from deputy_operator.crds import spec_schema
from deputy_operator.kinds import DOCUMENT, FILE, GROUP, KINDS, VERSION, File, Kind

MAX_BYTES = 1_400_000  # etcd takes 1.5 MiB
_BY_FOLDER = {kind.folder.lower(): kind for kind in KINDS if kind.folder}
_CREDENTIAL = re.compile(r"authorization|cookie|passw|(secret|token|key)$", re.IGNORECASE)


def manifests(folder: Folder) -> Iterator[Json]:
    notes = (".md", ".txt")
    paths = [path for path in sorted(folder.files) if "/" in path or not path.lower().endswith(notes)]
    if keys := [f"{path}: {field}" for path in paths for field in _written_keys(folder, path)]:
        advice = 'Name a secret with apiKeySecret, or with {"secret": "NAME"}, in place of each of these:'
        raise StartupError("\n".join([f"Resources are not secret. {advice}", *keys]))
    specs = {path: _spec(folder, path) for path in paths}
    slugs = Counter((kind, _slug(kind, spec)) for kind, spec in specs.values())
    for path, (kind, spec) in specs.items():
        if len(json.dumps(spec, ensure_ascii=False).encode()) > MAX_BYTES:
            raise StartupError(
                f"{path} is too large for Kubernetes. Add it with `deputy knowledge` or a mount."
            )
        if not (name := _slug(kind, spec)) or slugs[kind, name] > 1:
            name = f"{name or 'x'}-{hashlib.sha256(path.encode()).hexdigest()[:8]}"
        yield {
            "apiVersion": f"{GROUP}/{VERSION}",
            "kind": kind.name,
            "metadata": {"name": name},
            "spec": spec,
        }


def _written_keys(folder: Folder, path: str) -> Iterator[str]:
    """The fields that hold a model's or an MCP server's credentials as text."""
    top = path.partition("/")[0].lower()
    if top not in ("endpoints", "mcpservers") or not path.lower().endswith(SUFFIXES):
        return
    with suppress(Invalid, AttributeError):  # not shaped like its kind
        content = folder.content(path)
        if content.get("apiKey"):
            yield "apiKey"
        for part in ("headers", "env"):
            for name, value in (content.get(part) or {}).items():
                if value and isinstance(value, str) and _CREDENTIAL.search(name):
                    yield f"{part}.{name}"


def _spec(folder: Folder, path: str) -> tuple[Kind, Json]:
    """What a kind's schema would refuse or alter goes as a File, byte for byte."""
    top, _, rest = path.partition("/")
    kind = _BY_FOLDER.get(top.lower())
    if kind is DOCUMENT and "/" in rest:
        index, _, name = rest.partition("/")
        return kind, {"index": index, "name": name} | File.spec(folder.files[path])
    if (
        kind
        and kind is not DOCUMENT
        and rest.lower().endswith(SUFFIXES)
        and "_current-user" not in rest.lower()
    ):
        with suppress(Invalid, TypeError, AttributeError):  # not shaped like its kind
            content = folder.content(path)
            spec = kind.shape.spec(content) if kind.shape else content
            spec = {"name": rest.rpartition(".")[0]} | {k: v for k, v in spec.items() if k != "$schema"}
            if not _has_null(spec) and Draft202012Validator(spec_schema(kind)).is_valid(spec):
                kind.item({"metadata": {"name": ""}, "spec": spec})
                return kind, spec | ({} if kind.is_declared else {"name": rest.rpartition(".")[0]})
    return FILE, {"name": path} | File.spec(folder.files[path])


def _has_null(value: Any) -> bool:
    """`kubectl apply` takes a null as an order to remove its key."""
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is None or any(map(_has_null, inner))


def _slug(kind: Kind, spec: Json) -> str:
    name = f"{spec['index']}-{spec['name']}" if kind is DOCUMENT else spec["name"]
    name = name.lower().removeprefix("_shared/").removesuffix("/_defaultworkflow")
    return re.sub(r"[^a-z0-9]+", "-", name)[:200].strip("-")
