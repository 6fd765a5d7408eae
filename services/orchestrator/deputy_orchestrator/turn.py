"""A turn from start to end: gather its context, play the workflow, and report how it went."""

import asyncio
import logging
import time
from contextlib import suppress
from itertools import takewhile

from msgspec.structs import replace
from prometheus_client import Counter

from deputy import telemetry
from deputy.bus import Bus, Conflict
from deputy.chat import AssistantMessage, ChatMessage, Stop, ToolResult, Usage
from deputy.faults import INTERNAL, Fault, Unavailable
from deputy.messages.audit import Log, audited
from deputy.messages.memory import BeginTurn, SealedMessage, StoreTurn, TurnEnded
from deputy.messages.runs import TITLE, Ended, Ending, IsRunning, Listener, Request
from deputy.messages.toolrunner import ResumePlan
from deputy_orchestrator import notices
from deputy_orchestrator.engine import Workflow
from deputy_orchestrator.journal import Finish
from deputy_orchestrator.run import CANCELLED, Checkpoint, Run

log = logging.getLogger(__name__)
POLL_SECONDS = 0.3
LOST_SECONDS = 60  # far longer than it takes for a dead worker's run to be taken over
TURNS = Counter("deputy_turns", "Turns finished", ["workflow", "outcome"])


async def play(run: Run, workflow: Workflow, history: int) -> Ending:
    """Every failure becomes an ending, so that no client is left waiting."""
    try:
        with telemetry.agent_span(run.order.workflow):
            if run.order.conversation is not None:
                await _take_turn(run, run.order.conversation, history)
            if run.request.resumes:
                return await _resume(run, workflow)
            run.show_steps()
            return await workflow.play(run)
    except Conflict:
        raise
    except Fault as fault:
        return Ending(problem=fault.problem)
    except Exception:
        log.exception("Run %s failed", run.order.run)
        return Ending(problem=INTERNAL)


async def finish(run: Run, ending: Ending) -> Finish:
    steps = run.journal.steps.values()
    usage = sum((step.usage for step in steps if isinstance(step, AssistantMessage)), Usage())
    wrote = any(isinstance(step, ToolResult) and step.wrote for step in steps)
    if wrote and (problem := ending.problem):
        message = f"{problem.message} Changes made earlier in this turn still stand."
        ending = replace(ending, problem=replace(problem, message=message))
    ending = replace(ending, usage=usage, wrote=wrote, version=run.version)
    await run.journal.save(finished := Finish(ending, run.journal.spent))
    TURNS.labels(run.order.workflow, _outcome(ending)).inc()
    return finished


async def report(run: Run, asked: Request, finished: Finish) -> None:
    """Safe to repeat. The client hears of the end only once the turn is on the record."""
    order, ending = run.order, finished.ending
    run.show_steps()
    question = [*takewhile(lambda m: not isinstance(m, AssistantMessage), reversed(asked.messages))][::-1]
    steps: dict[str, ChatMessage] = {f"asked_{n}": message for n, message in enumerate(question)} | run.shown
    if (problem := ending.problem) and order.conversation is not None:
        stop: Stop = "aborted" if problem == CANCELLED else "error"
        steps["unfinished"] = AssistantMessage(
            run.draft.text if run.draft else "", stop=stop, error=problem.message
        )
    messages = [SealedMessage(name, run.key.seal(message)) for name, message in steps.items()]
    event = audited(
        f"{order.run}.{run.journal.position}",
        order.caller,
        run.key,
        {"outcome": _outcome(ending), "error": ending.problem},
        log=Log.TURNS,
        action="CHAT",
        resource=order.workflow,
        status=ending.problem.status if ending.problem else 200,
        ip=order.ip,
        agent=order.workflow,
        run=order.run,
        plan=ending.plan.id if ending.plan else None,
        conversation=order.conversation,
        spent=tuple(finished.spent),
    )
    # A title's transcript is not kept, or it would outlive its conversation.
    is_kept_alone = order.conversation is None and order.workflow != TITLE
    await run.bus.publish(TurnEnded(event, messages if is_kept_alone else []), event.environment, id=event.id)
    if order.conversation is not None:
        await run.bus.ask(StoreTurn(TurnEnded(event, messages)))
    run.tell(Ended(ending), urgent=True)


async def is_running(bus: Bus, run: str, listener: Listener | None = None) -> bool:
    with suppress(Unavailable):
        return await bus.ask(IsRunning(run, listener), patience=POLL_SECONDS)
    return False


async def _take_turn(run: Run, conversation: int, limit: int) -> None:
    """Waits for the conversation's earlier turns, then puts its history before the question."""
    begin, last_seen = BeginTurn(run.order.caller.scope, conversation, run.order.run, limit), time.monotonic()
    while isinstance(answer := await run.bus.ask(begin), str):
        if run.is_cancelled:
            raise Fault.of(CANCELLED)
        if await is_running(run.bus, answer):
            last_seen = time.monotonic()
        elif time.monotonic() - last_seen > LOST_SECONDS:
            begin, last_seen = replace(begin, lost=answer), time.monotonic()
        await asyncio.sleep(POLL_SECONDS)
    earlier: list[ChatMessage] = [run.key.open(message, ChatMessage) for message in answer]  # type: ignore[arg-type]
    run.request = replace(run.request, messages=earlier + run.request.messages)


async def _resume(run: Run, workflow: Workflow) -> Ending:
    try:
        resumed = await run.bus.ask(ResumePlan(run.origin, run.request.resumes or ""))
    except Fault as fault:
        if not fault.problem.code.startswith("ERR_PLAN_"):
            raise
        run.notify("decision", fault.problem.message)
        return Ending()
    if resumed.status == "pending":
        run.notify("plan", notices.confirmation(resumed.plan, again=True))
        return Ending(plan=resumed.plan)
    if not resumed.checkpoint:
        raise Fault(
            410, "ERR_PLAN_GONE", f"The action is {resumed.status}, but too long ago to carry on from."
        )
    checkpoint = run.key.open(resumed.checkpoint, Checkpoint)
    run.request, run.inherited, run.version = checkpoint.request, checkpoint.steps, resumed.version
    if text := notices.outcome(resumed):
        run.notify("decision", text)
        await run.save()
    run.show_steps()
    return replace(await workflow.play(run), secrets_in=resumed.plan.id if resumed.has_secrets else None)


def _outcome(ending: Ending) -> str:
    if ending.problem:
        return "cancelled" if ending.problem.status == 499 else "failed"
    return "held" if ending.plan else ending.stop
