"""A turn from start to end: gather its context, and play what it names."""

import asyncio
import logging
import time
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from deputy import genai
from deputy.agents.personas import Agent
from deputy.bus import Bus, Conflict
from deputy.faults import INTERNAL, Fault, Json, Unavailable
from deputy.messages.memory import BeginTurn
from deputy.messages.runs import OWN, Ending, IsRunning, Listener
from deputy.messages.toolrunner import ResumePlan
from deputy.workflows.config import Profile
from deputy.workflows.discussion.thread import Thread
from deputy.workflows.library import Shelf
from deputy.workflows.scope import Context, Floor, Frame
from deputy_orchestrator import intake, notices
from deputy_orchestrator.built_in import built_in
from deputy_orchestrator.choosing import play_model
from deputy_orchestrator.host import Host
from deputy_orchestrator.player import over_budget
from deputy_orchestrator.run import Checkpoint, Run, TurnOver
from deputy_orchestrator.runtime import Runtime

log = logging.getLogger(__name__)
POLL_SECONDS = 0.3
LOST_SECONDS = 60  # far longer than it takes for a dead worker's run to be taken over
WINDOWS_TO_CHOOSE_FROM = 4  # for a strategy that does not just keep the newest messages
_NO_SAY = ("ERR_NEED_PERMISSION", "ERR_SELF_APPROVAL")
_NO_PROFILE = Profile()


async def play(run: Run, runtime: Runtime) -> Ending:
    """Every failure becomes an ending, so that no client is left waiting."""
    seconds = runtime.settings.run_seconds
    late = over_budget(f"{seconds:g} seconds", "DEPUTY_RUN_SECONDS")
    timer = asyncio.get_running_loop().call_later(seconds, run.cancel, late)
    try:
        if run.order.conversation is not None and not run.journal.answer:
            await _take_turn(run, run.order.conversation, await _history_limit(run, runtime))
        if run.request.resumes:
            await _resume(run)
        run.show_steps()
        return await _play(run, runtime)
    except TurnOver as over:
        return over.ending
    except Conflict:
        raise
    except Fault as fault:
        run.journal.void(fault.problem)
        return Ending(problem=fault.problem)
    except Exception:
        log.exception("Run %s failed", run.order.run)
        return Ending(problem=INTERNAL)
    finally:
        timer.cancel()


async def is_running(bus: Bus, run: str, listener: Listener | None = None) -> bool:
    with suppress(Unavailable):
        return await bus.ask(IsRunning(run, listener), patience=POLL_SECONDS)
    return False


async def _history_limit(run: Run, runtime: Runtime) -> int:
    library = await runtime.libraries.get((run.order.caller.environment, run.definitions))
    if not (agent := library.declared.get(Agent, run.workflow)):
        return runtime.model.max_history
    window = agent.memory.shortTerm
    return window.maxMessages * (
        1 if window.strategy in ("sliding_window", "fifo") else WINDOWS_TO_CHOOSE_FROM
    )


async def _take_turn(run: Run, conversation: int, limit: int) -> None:
    """Waits for the conversation's earlier turns, then puts its history before the question."""
    begin = BeginTurn(
        run.order.caller.scope, conversation, run.order.run, limit, position=run.journal.position
    )
    last_seen = time.monotonic()
    while isinstance(answer := await run.bus.ask(begin), str):
        run.check_not_stopped()
        if await is_running(run.bus, answer):
            last_seen = time.monotonic()
        elif time.monotonic() - last_seen > LOST_SECONDS:
            begin, last_seen = replace(begin, lost=answer), time.monotonic()
        await asyncio.sleep(POLL_SECONDS)
    earlier = [run.key.open_message(message) for message in answer]
    run.request = replace(run.request, messages=[*earlier, *run.request.messages])


async def _play(run: Run, runtime: Runtime) -> Ending:
    request, host = run.request, Host(run, runtime)
    library = await runtime.libraries.get((run.order.caller.environment, run.definitions))
    is_built_in = built_in(run.workflow, library) is not None
    shelf = (
        Shelf(library, "", "", _NO_PROFILE) if is_built_in else library.shelf(run.workflow.partition(":")[0])
    )
    if intake.is_intercepted(request, shelf.profile):
        run.notify("intercepted", intake.NO_TOOLS)
        return Ending()
    context = Context(host, shelf, [], request.discussion)
    if request.is_side_task or not is_built_in:  # built-in workflows read the request itself
        options = msgspec.json.decode(request.options, type=Json)
        context.conversation = intake.conversation_of(request, shelf.profile)
        context.tools, context.tool_choice = options.get("tools", ()), options.get("tool_choice")
    if request.discussion:
        context.thread = Thread(host.memory, request.discussion, context.conversation, run.began)
    is_agent = is_built_in and not run.workflow.startswith(OWN)
    with genai.turn_span(run.workflow, run.order.conversation, is_agent=is_agent):
        await play_model(host, run.workflow, library, Frame(context, floor=Floor(speaks=True)))
    return host.ending


async def _resume(run: Run) -> None:
    try:
        question = ResumePlan(run.origin, run.request.resumes or "")
        while (resumed := await run.bus.ask(question)).status == "approved":
            question = replace(question, plan=resumed.plan.id)
    except Fault as fault:
        if not fault.problem.code.startswith("ERR_PLAN_") and fault.problem.rule not in _NO_SAY:
            raise
        run.notify("decision", fault.problem.message)
        raise TurnOver(Ending()) from None
    if resumed.status == "pending":
        run.notify("plan", notices.confirmation(resumed.plan, again=True), resumed.plan.id)
        raise TurnOver(Ending(plan=resumed.plan))
    if not resumed.checkpoint:
        raise Fault(
            410, "ERR_PLAN_GONE", f"The action is {resumed.status}, but too long ago to carry on from."
        )
    if not (held := run.key.open_with(run.request.secret, resumed.checkpoint, Checkpoint)):
        run.notify("decision", f"The action is {resumed.status}. Only the API key that asked could go on.")
        raise TurnOver(Ending())
    run.go_on_from(held)
    run.after_plan = resumed.plan.id
    run.version, run.secrets_in = resumed.version, resumed.plan.id if resumed.has_secrets else None
    if text := notices.outcome(resumed):
        run.notify("decision", text, resumed.plan.id)
        await run.save()
