"""Shows a run's nodes to its owner."""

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
from deputy.messages.memory import GetTrace
from deputy.messages.runs import NodeRun, Trace
from deputy.shapes import Named
from deputy_gateway.callers import content_secret
from deputy_gateway.turns import Turns
from deputy_gateway.web import json_response

SETTLE_SECONDS = 1.5  # a trace is stored in a batch, just after the answer
_SPENT = {"usage": {"input": int, "output": int, "estimated": bool, "cost": float | None}}
_NODE = Named("TraceNode", get_type_hints(NodeRun) | _SPENT)
TRACE = Named("Trace", {"id": str, **get_type_hints(Trace), **_SPENT, "nodes": [_NODE]})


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
        nodes = [msgspec.structs.asdict(node) | {"usage": _tokens(node.usage)} for node in trace.nodes]
        shown = msgspec.structs.asdict(trace) | {"usage": _tokens(trace.usage), "nodes": nodes}
        return json_response({"id": run} | shown)

    async def _stored(self, scope: Scope, run: str) -> bytes:
        deadline = time.monotonic() + SETTLE_SECONDS
        while True:
            try:
                return await self._turns.bus.ask(GetTrace(scope, run))
            except Fault as fault:
                if fault.problem.status != 404 or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.1)


def _tokens(usage: Usage) -> Json:
    return {"input": usage.input, "output": usage.output, "estimated": usage.estimated, "cost": usage.cost}
