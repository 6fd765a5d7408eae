"""A flow as a tool. Its call is checked and logged here, and then the orchestrator plays it."""

from collections.abc import Callable, Iterator
from functools import partial

from deputy.agents.base import schema_of
from deputy.agents.flows import Flow
from deputy.faults import Fault, Json
from deputy.workflows.library import Library
from deputy_toolrunner.agents.toolbox import source
from deputy_toolrunner.operation import Context, Effect, Operation, declared_tool


@source
def flows(library: Library) -> Iterator[tuple[str, Callable[[], Operation]]]:
    for name in library.declared.names(Flow):
        yield f"flow_{name}", partial(_tool, library, name)


def _tool(library: Library, name: str) -> Operation:
    flow = library.declared.get(Flow, name)
    assert flow

    async def allow(inputs: Json, context: Context) -> Json:
        if not context.agent:
            raise Fault(400, "ERR_NEEDS_A_RUN", "A flow is played by a run, and cannot be called here.")
        return {value.name: inputs.get(value.name, "") for value in flow.inputs}

    about, more = flow.description or flow.label, {"permissions": tuple(flow.permissions), "flow": name}
    return declared_tool(f"flow_{name}", about, Effect.READ, schema_of(flow.inputs), allow, **more)
