"""The engine. It plays a workflow's nodes, together where that changes nothing, within the run's budgets."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from datetime import datetime

from deputy.chat import AssistantMessage
from deputy.faults import Fault, Problem
from deputy.messages.runs import CallRun, Ending, NodeRun
from deputy.tasks import in_order
from deputy.workflows.findings import Finding, Invalid
from deputy.workflows.schedule import Slot, schedule
from deputy.workflows.scope import Floor, Frame, Scope
from deputy.workflows.templates import Template, text_of
from deputy.workflows.workflow import Workflow
from deputy_orchestrator import liveness, reporting
from deputy_orchestrator.memory.access import MemoryAccess
from deputy_orchestrator.models.base import Draft
from deputy_orchestrator.run import Run
from deputy_orchestrator.runtime import Runtime

MAX_OUTPUT = 20_000_000  # characters
TRACED_CHARACTERS = 8000  # of each input and output
TRACE_CHARACTERS = 1_000_000  # in all; after that each keeps a line


def over_budget(limit: str, setting: str) -> Problem:
    return Problem(422, "ERR_BUDGET_EXCEEDED", f"The run was stopped at its limit of {limit} ({setting}).")


class Player:
    def __init__(self, run: Run, runtime: Runtime) -> None:
        self.run = run
        self.runtime = runtime
        self.memory = MemoryAccess(run, runtime)
        self.token_limit = runtime.settings.run_tokens, "DEPUTY_RUN_TOKENS"
        self.ending = Ending()
        self.streams = bool(run.order.listener and run.order.listener.live)
        self._has_spoken = False
        self._has_answered = False
        self._played = 0
        self._traced_so_far = 0
        self._started = time.monotonic()

    @property
    def began(self) -> datetime:
        return datetime.fromtimestamp(self.run.began).astimezone()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def afford(self, nodes: int) -> None:
        self.run.check_not_stopped()
        if self._played + nodes > (limit := self.runtime.settings.run_nodes):
            raise Fault.of(over_budget(f"{limit} nodes", "DEPUTY_RUN_NODES"))

    async def play(
        self, workflow: Workflow, frame: Frame, *, overrides: Mapping[str, Template] | None = None
    ) -> object:
        if frame.depth > (limit := self.runtime.settings.run_depth):
            raise Fault.of(over_budget(f"{limit} nested workflows", "DEPUTY_RUN_DEPTH"))
        shelf = frame.context.shelf
        if overrides:
            workflow = _overridden(workflow, overrides)
        if (thread := frame.context.thread) and workflow.shows_times:
            thread.is_timed = True
            await thread.join()
        async with frame.cleanup:
            if len(workflow.nodes) == 1:
                return await self._play_node(workflow, frame, 0, Slot(set(), set()), [])
            tasks: list[asyncio.Task[object]] = []
            for position, slot in enumerate(
                schedule(workflow, shelf) if overrides else shelf.schedule(workflow)
            ):
                tasks.append(asyncio.create_task(self._play_node(workflow, frame, position, slot, tasks[:])))
            outputs = await in_order(tasks)
        return outputs[workflow.responder] if outputs else None

    async def ask_model(
        self, scope: Scope, write: Callable[[Draft], Awaitable[None]], speaks: bool, *, unique_calls: bool
    ) -> AssistantMessage:
        run, name = self.run, scope.next_step()
        if not isinstance(reply := run.recall(name), AssistantMessage):
            spent, (limit, setting) = run.journal.usage, self.token_limit
            if spent.input + spent.output >= limit:
                raise Fault.of(over_budget(f"{limit} tokens", setting))
            prefix = f"call_{run.order.run}" + (f"_{name}" if unique_calls else "")
            started = self.elapsed
            try:
                reply = await run.ask_model(write, prefix, scope.floor if speaks else None)
            except Fault:
                scope.calls.append(CallRun("model", "", "failed", started, self.elapsed - started))
                raise
            scope.calls.append(
                CallRun("model", reply.model, "ok", started, self.elapsed - started, reply.usage)
            )
            run.journal.note(name, reply, aside=not speaks)
            if not speaks:  # a crash does not pay for it again
                await run.save()
        self._has_spoken |= speaks
        scope.usage += reply.usage
        return reply

    async def _play_node(
        self, workflow: Workflow, frame: Frame, position: int, slot: Slot, earlier: list[asyncio.Task[object]]
    ) -> object:
        for other in slot.waits_for:
            await asyncio.shield(earlier[other])
        self.afford(1)
        self._played += 1
        responds, outer = position == workflow.responder, frame.floor
        more_follows = outer.more_follows or position + 1 < len(workflow.nodes)
        floor = Floor(outer.speaks and responds, [*outer.earlier, *earlier], more_follows)
        outputs = {f"agent{other + 1}Output": earlier[other].result() for other in slot.reads}
        scope = Scope(
            frame, workflow, workflow.nodes[position], f"{frame.path}{position + 1}", outputs, floor, responds
        )
        scope.node = scope.node.resolved(scope.early_value)
        output = await self._traced(scope, position)
        if floor.speaks and not self._has_answered:
            await floor.wait()
            self._has_answered, name = True, f"{scope.path}_answer"
            if not (self._has_spoken or self.run.recall(name)):
                self.run.notify(name, "" if output is None else str(output))
            if self.streams and not self.run.request.is_prompt:
                self.ending = liveness.kept_alive(self.ending, scope, output, self.run.order.run)
            if more_follows:
                await reporting.answer_early(self.run, self.ending)
        return output

    async def _traced(self, scope: Scope, position: int) -> object:
        started, output, error = self.elapsed, None, None
        try:
            output = await scope.node.run(scope)
            if isinstance(output, str) and len(output) > MAX_OUTPUT:
                raise Fault.of(over_budget(f"{MAX_OUTPUT:,} characters", "for one node's output"))
            return output
        except Invalid as invalid:
            first = invalid.findings[0]
            field = ".".join(filter(None, (f"nodes[{position}]", first.field)))
            placed = invalid if first.file else Invalid(Finding(scope.workflow.file, field, first.message))
            error = str(placed)
            raise placed from None
        except Fault as fault:
            error = str(fault)
            raise
        finally:
            self._record(scope, started, output, error)

    def _record(self, scope: Scope, started: float, output: object, error: str | None) -> None:
        node, clip = scope.node, self._clipped
        self.run.trace.append(
            NodeRun(
                scope.path,
                scope.workflow.file,
                type(node).__name__,
                node.title or node.agentName,
                {field: clip("\n".join(map(text_of, given))) for field, given in scope.input.items()},
                None if output is None else clip(str(output)),
                error,
                round(started, 4),
                round(self.elapsed - started, 4),
                scope.usage,
                scope.calls,
            )
        )

    def _clipped(self, text: str) -> str:
        size = min(TRACED_CHARACTERS, max(100, TRACE_CHARACTERS - self._traced_so_far))
        self._traced_so_far += min(size, len(text))
        return text if len(text) <= size else f"{text[: size // 2]}[…]{text[-size // 2 :]}"


def _overridden(workflow: Workflow, overrides: Mapping[str, Template]) -> Workflow:
    nodes = list(workflow.nodes)
    for position, node in enumerate(nodes):
        if node.model_fields_set & {"prompt", "systemPrompt"}:
            nodes[position] = node.model_copy(update=overrides)
            break
    return replace(workflow, nodes=nodes)
