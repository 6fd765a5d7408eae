"""A turn from start to end: gather its context, play the workflow, and report how it went."""

import logging
from itertools import takewhile

from msgspec.structs import replace
from prometheus_client import Counter

from deputy import telemetry
from deputy.bus import Conflict
from deputy.chat import AssistantMessage, ChatMessage, ToolResult, Usage
from deputy.faults import INTERNAL, Fault
from deputy.messages.audit import Entry, Log, actor, seal_details
from deputy.messages.memory import RecallConversation, SealedMessage, StoreTurn, TurnEnded
from deputy.messages.runs import Ended, Ending, Request
from deputy.messages.toolrunner import ResumePlan
from deputy_orchestrator import notices
from deputy_orchestrator.engine import Workflow
from deputy_orchestrator.journal import Finish
from deputy_orchestrator.run import Checkpoint, Run

log = logging.getLogger(__name__)
TURNS = Counter("deputy_turns", "Turns finished", ["workflow", "outcome"])


async def play(run: Run, workflow: Workflow, history: int) -> Ending:
    """Every failure becomes an ending, so that no client is left waiting."""
    try:
        with telemetry.agent_span(run.order.workflow):
            if run.request.resumes:
                return await _resume(run, workflow)
            if run.order.conversation is not None:
                await _recall_conversation(run, run.order.conversation, history)
            run.show_steps()
            return await workflow.play(run)
    except Conflict:
        raise
    except Fault as fault:
        return Ending(problem=fault.problem)
    except Exception:
        log.exception("Run %s failed", run.order.run)
        return Ending(problem=INTERNAL)


async def finish(run: Run, ending: Ending) -> None:
    steps = run.journal.steps.values()
    usage = sum((step.usage for step in steps if isinstance(step, AssistantMessage)), Usage())
    wrote = any(isinstance(step, ToolResult) and step.wrote for step in steps)
    if wrote and (problem := ending.problem):
        message = f"{problem.message} Changes made earlier in this turn still stand."
        ending = replace(ending, problem=replace(problem, message=message))
    ending = replace(ending, usage=usage, wrote=wrote, version=run.version)
    await run.journal.save(Finish(ending, run.journal.spent))
    TURNS.labels(run.order.workflow, _outcome(ending)).inc()


async def report(run: Run, asked: Request, finished: Finish) -> None:
    """Safe to repeat. The client hears of the end only once the turn is on the record."""
    order, ending = run.order, finished.ending
    run.show_steps()
    question = [*takewhile(lambda m: not isinstance(m, AssistantMessage), reversed(asked.messages))][::-1]
    steps: dict[str, ChatMessage] = {f"asked_{n}": message for n, message in enumerate(question)} | run.shown
    messages = [SealedMessage(name, run.key.seal(message)) for name, message in steps.items()]
    models = {
        f"{step.provider}/{step.model}"
        for step in steps.values()
        if isinstance(step, AssistantMessage) and step.model
    }
    body = {
        "outcome": _outcome(ending),
        "models": sorted(models),
        "usage": finished.spent,
        "error": ending.problem,
    }
    entry = Entry(
        **actor(order.caller),
        id=f"{order.run}.{run.journal.position}",
        log=Log.TURNS,
        action="CHAT",
        resource=order.workflow,
        status=ending.problem.status if ending.problem else 200,
        details=seal_details(run.key, body),
        ip=order.ip,
        run=order.run,
        plan=ending.plan.id if ending.plan else None,
        conversation=order.conversation,
    )
    stands_alone = order.conversation is None
    await run.bus.publish(TurnEnded(entry, messages if stands_alone else []), entry.environment, id=entry.id)
    if not stands_alone:
        await run.bus.ask(StoreTurn(TurnEnded(entry, messages)))
    run.tell(Ended(ending), urgent=True)


async def _recall_conversation(run: Run, conversation: int, limit: int) -> None:
    order = run.order
    sealed = await run.bus.ask(RecallConversation(order.caller.scope, conversation, limit, order.run))
    earlier: list[ChatMessage] = [run.key.open(message, ChatMessage) for message in sealed]  # type: ignore[arg-type]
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
