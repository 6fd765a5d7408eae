"""Ends a turn: in the journal, then on the record, and only then to the client."""

from itertools import takewhile

from msgspec.structs import replace

from deputy.chat import AssistantMessage, ChatMessage, Stop, SystemMessage
from deputy.messages.audit import Audited, Log, audited
from deputy.messages.memory import SealedMessage, StoreTurn, TurnEnded
from deputy.messages.runs import OWN, Ended, Ending, Trace
from deputy_orchestrator.journal import Finish
from deputy_orchestrator.metrics import count_turn
from deputy_orchestrator.run import CANCELLED, Run


async def answer_early(run: Run, ending: Ending) -> None:
    """The client need not wait for the nodes that follow its answer."""
    if not run.journal.answer:
        await finish(run, ending, is_early=True)
    await report_answer(run)


async def report_answer(run: Run) -> None:
    if run.journal.answer:
        await _report(run, *run.journal.answer)


async def finish(run: Run, ending: Ending, *, is_early: bool = False) -> Finish:
    journal = run.journal
    steps = (*journal.steps.values(), *journal.asides.values())
    wrote = any(not isinstance(step, AssistantMessage) and step.wrote for step in steps)
    if wrote and (problem := ending.problem):
        message = f"{problem.message} Changes made earlier in this turn still stand."
        ending = replace(ending, problem=replace(problem, message=message))
    ending = replace(ending, usage=journal.usage, wrote=wrote, version=run.version, secrets_in=run.secrets_in)
    if not journal.answer:
        count_turn(run.workflow, ending.outcome)
    await journal.save(finished := Finish(ending, journal.spent, is_early))
    return finished


async def report(run: Run, finished: Finish) -> None:
    """Safe to repeat."""
    if not run.journal.answer:
        return await _report(run, finished, run.journal.position)
    event = _event(run, finished, run.journal.position, "AFTER")
    await run.bus.publish(TurnEnded(event, [], _trace(run, finished)), event.environment, id=event.id)
    return None


async def _report(run: Run, finished: Finish, position: int) -> None:
    order, ending = run.order, finished.ending
    run.show_steps()
    asked = takewhile(lambda m: not isinstance(m, AssistantMessage), reversed(run.asked.messages))
    question = [message for message in asked if not isinstance(message, SystemMessage)][::-1]
    steps: dict[str, ChatMessage] = {f"asked_{n}": message for n, message in enumerate(question)} | run.shown
    if (problem := ending.problem) and order.conversation is not None:
        stop: Stop = "aborted" if problem == CANCELLED else "error"
        steps["unfinished"] = AssistantMessage(
            run.draft.text if run.draft else "", stop=stop, error=problem.message
        )
    messages = [SealedMessage(name, run.content_key.seal(message)) for name, message in steps.items()]
    event = _event(run, finished, position, "UPKEEP" if _is_upkeep(run) else "CHAT")
    # What belongs to a conversation, its title included, must not outlive it.
    is_kept_alone = order.conversation is None and not order.workflow.startswith(OWN)
    ended = TurnEnded(event, messages, _trace(run, finished)) if is_kept_alone else TurnEnded(event, [])
    await run.bus.publish(ended, event.environment, id=event.id)
    if order.conversation is not None:
        await run.bus.ask(StoreTurn(TurnEnded(event, messages, _trace(run, finished), order.turn)))
    run.tell(Ended(ending, len(run.shown)), urgent=True)


def _is_upkeep(run: Run) -> bool:
    return run.workflow.startswith(OWN) and not run.order.listener


def _event(run: Run, finished: Finish, position: int, action: str) -> Audited:
    order, ending = run.order, finished.ending
    return audited(
        f"{order.run}.{position}",
        order.caller,
        run.content_key,
        {"outcome": ending.outcome, "error": ending.problem} | run.about,
        log=Log.TURNS,
        action=action,
        resource=run.workflow,
        status=ending.problem.status if ending.problem else 200,
        ip=order.ip,
        agent=run.workflow,
        run=order.run,
        plan=ending.plan.id if ending.plan else None,
        conversation=order.conversation,
        spent=tuple(finished.spent),
    )


def _trace(run: Run, finished: Finish) -> bytes:
    ending, nodes = finished.ending, sorted(run.trace, key=lambda node: (node.start, node.path))
    outcome = "answered" if finished.is_early else ending.outcome
    asked = run.asked.messages[-1].text[:200] if run.asked.messages else ""
    return run.content_key.seal(
        Trace(run.workflow, outcome, ending.problem, run.began, ending.usage, nodes, asked)
    )
