"""Whether a record action or a saved query fits its object."""

from deputy.agents.base import Declaration
from deputy.agents.filters import Bindings
from deputy.agents.objects import Object, field_among
from deputy.agents.pipelines import compiled
from deputy.agents.queries import Query
from deputy.agents.record_actions import RecordAction
from deputy.faults import Fault, bad_argument
from deputy.workflows.findings import Finding


def misfits(declaration: Declaration, target: Object | None, file: str) -> list[Finding]:
    within = ""
    try:
        if target and isinstance(declaration, RecordAction):
            _try_action(declaration, target)
        if target and isinstance(declaration, Query):
            within = "query."
            bindings = Bindings(target.lend(declaration.params), {}, user=0)
            compiled(declaration.query, target, bindings)
            if idle := [param.name for param in declaration.params if param.name not in bindings.used]:
                return [Finding(file, "params", f"{idle[0]!r} is never used.")]
    except Fault as fault:
        field = fault.problem.field or ""
        return [Finding(file, within + field, fault.problem.message.removeprefix(f"{field}: ") + ".")]
    return []


def _try_action(action: RecordAction, target: Object) -> None:
    for param in target.lend(action.params):
        field = field_among(target.writable, param.name, "params")
        if param.defaultValue is not None:
            field.checked(param.defaultValue, f"params[{param.name}].defaultValue")
    for name, value in action.set.items():
        field_among(target.writable, name, "set").stored(value, f"set.{name}")
    given = {*action.set, *(param.name for param in action.params)}
    for field in target.fields if action.mode == "create" else ():
        if field.required and field.defaultValue is None and field.name not in given:
            raise bad_argument("params", f"the required field {field.name!r} gets no value")
