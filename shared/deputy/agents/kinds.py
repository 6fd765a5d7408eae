"""Reading declarations, whether from a folder, the API or the Builder."""

import json
from typing import Any

from msgspec import Struct
from pydantic import ValidationError

from deputy.agents.actions import Action
from deputy.agents.base import Declaration
from deputy.agents.flows import Flow
from deputy.agents.objects import Object
from deputy.agents.outside_actions import ApiAction, ScriptAction
from deputy.agents.personas import Agent, App, Skill
from deputy.agents.queries import Query
from deputy.agents.record_actions import RecordAction
from deputy.workflows.findings import Finding, Invalid, findings_of
from deputy.workflows.folder import Folder

KINDS: dict[str, type[Declaration]] = {
    kind.kind: kind for kind in (Agent, Skill, App, Object, Action, Query, Flow)
}
ACTIONS: dict[str, type[Action]] = {"record": RecordAction, "api": ApiAction, "script": ScriptAction}
BUILT_IN_SURFACES = {"access_control": "ask", "records": "both", "building": "build"}  # by skill
BUILT_IN = ("agent/assistant", "agent/builder", *(f"skill/{name}" for name in BUILT_IN_SURFACES))
MAX_BYTES = 200_000
_BY_FOLDER = {kind.folder.lower(): kind.kind for kind in KINDS.values()}


class Declared(Struct, frozen=True):
    id: str  # KIND/NAME
    body: str  # JSON
    file: str | None = None


def read_declaration(kind: str, content: Any, file: str) -> Declaration:
    if not isinstance(content, dict):
        raise Invalid(Finding(file, "", "It should be an object."))
    model = KINDS[kind]
    if model is Action and not (model := ACTIONS.get(str(content.get("type")))):  # type: ignore[assignment]
        raise Invalid(Finding(file, "type", f"It should be one of: {', '.join(ACTIONS)}."))
    try:
        declaration = model.model_validate(content)
        declaration.privilege  # noqa: B018 (reads what it holds, such as a flow's nodes)
    except ValidationError as error:
        raise Invalid(*findings_of(error, file, keys=model.model_fields)) from None
    except Invalid as invalid:
        raise Invalid(*(Finding(file, f.field, f.message) for f in invalid.findings)) from None
    return declaration


def declared(kind: str, content: Any, file: str | None = None) -> Declared:
    """Validates it, and keeps it as it was written."""
    if isinstance(content, dict):
        content = {key: value for key, value in content.items() if key != "$schema"}
    id = f"{kind}/{read_declaration(kind, content, file or kind).name}"
    if id in BUILT_IN:
        raise Invalid(Finding(file or kind, "name", "It is the name of a built-in one. Choose another."))
    if len(body := json.dumps(content, ensure_ascii=False)) > MAX_BYTES:
        raise Invalid(Finding(file or kind, "", f"It is over {MAX_BYTES // 1000} KB."))
    return Declared(id, body, file)


def kind_of(path: str) -> str | None:
    """That of the declaration which a definitions file holds, if it is one."""
    top, _, rest = path.partition("/")
    is_definition = rest.lower().endswith((".json", ".yaml", ".yml"))
    return _BY_FOLDER.get(top.lower()) if is_definition else None


def declared_in(folder: Folder) -> tuple[dict[str, Declared], list[Finding]]:
    found: dict[str, Declared] = {}
    findings: list[Finding] = []
    for path in sorted(folder.files):
        try:
            if kind := kind_of(path):
                one = declared(kind, folder.content(path), path)
                if (first := found.setdefault(one.id, one)) is not one:
                    findings.append(Finding(path, "name", f"{first.file} has the same name."))
        except Invalid as invalid:
            findings += invalid.findings
    return found, findings
