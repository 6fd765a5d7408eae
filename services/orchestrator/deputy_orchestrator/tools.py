"""Tool calls from a run. The toolrunner carries them out, but a flow is a workflow and so is played here."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby

import msgspec

from deputy.agents.flows import Flow
from deputy.chat import AssistantMessage, ToolCall, ToolResult
from deputy.faults import Fault, Json, Unavailable
from deputy.messages.runs import CallOutcome, CallRun
from deputy.workflows.scope import Scope
from deputy_orchestrator.player import Player

FLOW = "flow_"


async def call_tools(
    player: Player, scope: Scope, calls: list[ToolCall], *, offered: Container[str], aside: bool
) -> None:
    """A model's calls. Afterwards each has a result in the journal."""
    run = player.run
    for is_flow, group in groupby(calls, lambda call: call.name.startswith(FLOW) and call.name in offered):
        if not is_flow:
            batch = [*group]
            with _timed(player, scope, batch):
                await run.call_tools(
                    batch, aside=aside, withheld=[c.id for c in batch if c.name not in offered]
                )
            continue
        for call in group:
            if not run.recall(call.id):
                with scope.naming(call.id):
                    result = await call_tool(player, scope, call.name, call.arguments)
                run.journal.note(call.id, msgspec.structs.replace(result, call_id=call.id), aside=aside)
                run.show_steps()


async def call_tool(
    player: Player,
    scope: Scope,
    name: str,
    arguments: str,
    *,
    is_authored: bool = False,
    is_withheld: bool = False,
) -> ToolResult:
    """One call of the run's own making."""
    run, step = player.run, scope.next_step()
    if not isinstance(made := run.recall(step), AssistantMessage):
        made = AssistantMessage(calls=(ToolCall(f"call_{run.order.run}_{step}", name, arguments),))
        run.journal.note(step, made, aside=True)
    withheld = [made.calls[0].id] if is_withheld else []
    with _timed(player, scope, [*made.calls]):
        await run.call_tools([*made.calls], aside=True, withheld=withheld, is_authored=is_authored)
    result = run.recall(made.calls[0].id)
    assert isinstance(result, ToolResult)
    return (
        await _play_flow(player, scope, result) if name.startswith(FLOW) and not result.is_error else result
    )


@contextmanager
def _timed(player: Player, scope: Scope, calls: list[ToolCall]) -> Iterator[None]:
    """Calls that are sent together share their time. One that a replay recalls takes none."""
    started, fresh = player.elapsed, [call for call in calls if not player.run.recall(call.id)]
    try:
        yield
    finally:
        for call in fresh:
            outcome: CallOutcome = "unfinished"
            if isinstance(result := player.run.recall(call.id), ToolResult):
                outcome = "failed" if result.is_error else "ok"
            scope.calls.append(CallRun("tool", call.name[:100], outcome, started, player.elapsed - started))


async def _play_flow(player: Player, scope: Scope, allowed: ToolResult) -> ToolResult:
    library = scope.shelf.library
    flow = library.declared.get(Flow, allowed.name.removeprefix(FLOW))
    assert flow
    given = msgspec.json.decode(allowed.text, type=Json)
    inputs = {
        name: value if isinstance(value, str) else msgspec.json.encode(value).decode()
        for name, value in given.items()
    }
    frame = scope.child(inputs, False, replace(scope.context, shelf=library.home, conversation=[], tools=()))
    try:
        output = await player.play(flow.workflow, frame)
    except Fault as fault:
        if (
            isinstance(fault, Unavailable)
            or player.run.stopped
            or fault.problem.code == "ERR_BUDGET_EXCEEDED"
        ):
            raise
        return ToolResult(allowed.call_id, allowed.name, f"{fault.problem.code}: {fault}", is_error=True)
    return ToolResult(allowed.call_id, allowed.name, "" if output is None else str(output))
