"""From a model's raw replies to the one that a node outputs: cleaned, checked and paid for."""

from collections.abc import Awaitable, Callable
from functools import partial

from deputy.faults import Fault
from deputy.workflows.endpoints import Endpoint
from deputy.workflows.nodes.models import Generation
from deputy_orchestrator.endpoints.cleaning import Cleaner
from deputy_orchestrator.endpoints.demands import Demand, Unmet, demand_of
from deputy_orchestrator.models.base import Draft

Write = Callable[[Generation, Demand | None, Draft], Awaitable[None]]


class _Verbatim(Draft):
    """Workflows pick tags out of their nodes' outputs, so an endpoint's stay where they are."""

    write = Draft.say


async def answer(call: Generation, endpoint: Endpoint | None, write: Write, draft: Draft) -> None:
    if demand := demand_of(call):
        await _insist(call, demand, partial(_attempt, endpoint, write, draft), draft)
    else:
        draft.calls = (await _attempt(endpoint, write, draft, call, None, draft)).calls
    if call.node.lowercaseToolCallFunctionNames:
        for made in draft.calls:
            made.name = made.name.lower()


async def _insist(
    call: Generation, demand: Demand, attempt: Callable[..., Awaitable[Draft]], draft: Draft
) -> None:
    """Nothing is said until it is known to fit."""
    for _ in range(2):
        heard = Draft(lambda *_: None)
        raw = await attempt(call, demand, heard)
        try:
            text, draft.calls = demand.met_by(heard.text, raw.calls)
        except Unmet as unmet:
            cause = "it was cut short at maxResponseSizeInTokens" if raw.stop == "length" else str(unmet)
            call = call.told(f"Your last reply was refused: {cause}.")
        else:
            draft.stop = "stop"
            draft.think(heard.reasoning)
            draft.say(text)
            return
    who = f"Endpoint {call.node.endpointName!r}" if call.node.endpointName else "The model"
    raise Fault(502, "AI_INVALID_OUTPUT", f"{who} twice gave a reply that cannot be used: {cause}.")


async def _attempt(
    endpoint: Endpoint | None,
    write: Write,
    bill: Draft,
    call: Generation,
    demand: Demand | None,
    heard: Draft,
) -> Draft:
    """The clean words go to `heard`. `bill` is charged, also if the attempt fails."""
    cleaner = Cleaner(call, endpoint, heard.say)

    def on_words(text: str, _: int, is_reasoning: bool) -> None:
        (heard.think if is_reasoning else cleaner.feed)(text)

    raw = _Verbatim(on_words) if endpoint else Draft(on_words)
    try:
        await write(call, demand, raw)
        raw.flush()
        cleaner.feed("", is_last=True)
        return raw
    finally:
        bill.provider, bill.model, bill.stop = raw.provider, raw.model, raw.stop
        if raw.accepted:
            bill.accepted, bill.usage = True, bill.usage + raw.spent() if bill.usage else raw.spent()
