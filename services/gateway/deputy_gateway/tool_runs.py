"""One tool call from outside a chat, played as a run so that the gate covers it."""

import msgspec
from starlette.requests import Request

from deputy.faults import Fault, Json
from deputy.identity import Caller
from deputy.messages import runs
from deputy.messages.agents import GetKit, Tool
from deputy.messages.toolrunner import Plan
from deputy_gateway.turns import Turns
from deputy_gateway.web import client_ip


class Result(msgspec.Struct, rename="camel"):
    text: str
    is_error: bool


async def usable_tools(turns: Turns, caller: Caller, pattern: str) -> list[Tool]:
    question = GetKit(caller.credential, caller.definitions, None, patterns=(pattern,), only_lists=True)
    return (await turns.bus.ask(question)).tools


async def is_usable(turns: Turns, caller: Caller, name: str) -> bool:
    return any(tool.name == name for tool in await usable_tools(turns, caller, name))


async def run_call(
    turns: Turns, request: Request, caller: Caller, call: Json, run: str, *, resent: bool = False
) -> Result | Plan:
    """`call` holds the options of `runs.CALL`."""
    sealed = (await turns.keys.get(caller.scope)).seal(runs.Request(options=msgspec.json.encode(call)))
    order = runs.RunRequested(run, runs.CALL, caller, client_ip(request), sealed, resent=resent)
    text, ending = await turns.answer(request, order)
    if ending.problem:
        raise Fault.of(ending.problem)
    if ending.plan:
        return ending.plan
    if ending.stop != "stop":  # a flow's agent ran out of rounds, and the text says so
        return Result(text, is_error=True)
    return msgspec.json.decode(text, type=Result)
