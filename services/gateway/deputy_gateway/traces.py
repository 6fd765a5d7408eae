"""Shows runs, and their nodes, to their owner."""

import asyncio
import re
import time
from typing import get_type_hints

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from deputy.chat import Usage
from deputy.faults import Fault, Json
from deputy.identity import Scope
from deputy.messages.memory import GetTrace, ListTraces
from deputy.messages.runs import OWN, CallRun, NodeRun, Trace
from deputy.shapes import Named
from deputy_gateway.callers import content_secret
from deputy_gateway.turns import Turns
from deputy_gateway.web import json_response

SETTLE_SECONDS = 1.5  # a trace is stored in a batch, just after the answer
RECENT_RUNS = 50
_SPENT = {"usage": {"input": int, "output": int, "estimated": bool, "cost": float | None}}
_CALL = Named("TraceCall", get_type_hints(CallRun) | _SPENT)
_NODE = Named("TraceNode", get_type_hints(NodeRun) | _SPENT | {"calls": [_CALL]})
TRACE = Named("Trace", {"id": str, **get_type_hints(Trace), **_SPENT, "nodes": [_NODE]})
RUNS = {
    "items": [
        Named("Run", TRACE.only("id", "model", "outcome", "began", "usage", "asked") | {"seconds": float})
    ]
}


class Traces:
    def __init__(self, turns: Turns) -> None:
        self._turns = turns

    async def get(self, request: Request) -> Response:
        scope = (await self._turns.callers.chatting(request)).scope
        run = re.split("[-_]", request.path_params["id"])[-1]  # a reply's id has a prefix
        sealed = await self._stored(scope, run)  # first, since borrowing a key makes one for a new guest
        if not (
            trace := (await self._turns.keys.get(scope)).open_with(content_secret(request), sealed, Trace)
        ):
            raise Fault(403, "ERR_API_KEY_REQUIRED", "Only the API key that asked for this run can see it.")
        nodes = [_shown(node) | {"calls": [*map(_shown, node.calls)]} for node in trace.nodes]
        return json_response({"id": run} | _shown(trace) | {"nodes": nodes})

    async def recent(self, request: Request) -> Response:
        scope = (await self._turns.callers.of(request)).scope  # no guests: they share one scope
        stored, items = await self._turns.bus.ask(ListTraces(scope, RECENT_RUNS)), []
        for run, sealed in stored.items():
            trace = (await self._turns.keys.get(scope)).open_with(content_secret(request), sealed, Trace)
            if trace and not trace.model.startswith(OWN):
                items.append({"id": run} | _summary(trace))
        return json_response({"items": items})

    async def _stored(self, scope: Scope, run: str) -> bytes:
        deadline = time.monotonic() + SETTLE_SECONDS
        while True:
            try:
                return await self._turns.bus.ask(GetTrace(scope, run))
            except Fault as fault:
                if fault.problem.status != 404 or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.1)


def _shown(part: Trace | NodeRun | CallRun) -> Json:
    return msgspec.structs.asdict(part) | {"usage": _tokens(part.usage)}


def _summary(trace: Trace) -> Json:
    seconds = max((node.start + node.seconds for node in trace.nodes), default=0.0)
    facts = {"model": trace.model, "outcome": trace.outcome, "began": trace.began}
    return facts | {"usage": _tokens(trace.usage), "seconds": seconds, "asked": trace.asked}


def _tokens(usage: Usage) -> Json:
    return {"input": usage.input, "output": usage.output, "estimated": usage.estimated, "cost": usage.cost}
