"""Executes calls as their caller: reads at once, writes through the ledger, all on the record."""

import asyncio
import time
from functools import partial
from itertools import groupby

from cachetools import LRUCache
from msgspec.structs import replace

from deputy import genai, logs
from deputy.cache import Cache
from deputy.chat import ToolResult
from deputy.faults import ERASED, Fault, Unavailable
from deputy.identity import DEFAULT_ENVIRONMENT, Caller, Credential
from deputy.messages.audit import Audited
from deputy.messages.sandbox import may_have_begun
from deputy.messages.toolrunner import Origin, Perform, Performed, Ran, RunCalls, RunStep
from deputy.sealing import Key, new_key
from deputy.tasks import Ongoing
from deputy_toolrunner.agents.toolbox import pinned_toolbox, toolbox_of
from deputy_toolrunner.call import Call
from deputy_toolrunner.definitions.store import digest_in_force
from deputy_toolrunner.gate.risk import holds_outside, holds_write
from deputy_toolrunner.identity.credentials import identify
from deputy_toolrunner.identity.limits import allowances_of
from deputy_toolrunner.ledger import Ledger, LedgerMismatch, Outcome, Transaction
from deputy_toolrunner.metrics import count, time_call
from deputy_toolrunner.operation import Context
from deputy_toolrunner.rights import Rights, rights_of
from deputy_toolrunner.writes import apply, record, stored_secrets

MAX_RESULT_BYTES = 200_000
FOLLOW_SECONDS = 1  # how long a question waits for outside work: less than its asker waits for an answer
RESEND_SECONDS = 120  # how long a new secret is kept in case its reply was lost


class Held(genai.Interruption):
    """Aborts the transaction of a call that a human must confirm."""


class Busy(Exception):
    """An outside call is still under way."""


class Executor:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._outside: Ongoing[ToolResult] = Ongoing()
        self._direct: Ongoing[Outcome] = Ongoing()
        self._callers: Cache[tuple[Credential, int], Caller] = Cache(lambda key: self._look_up(key[0]), 60)
        self._rights: LRUCache[tuple[Credential, str], Rights] = LRUCache(4096)  # by their digest

    async def identify(self, credential: Credential) -> Caller:
        version = await self._ledger.version(credential.environment)
        return (await self._callers.get((credential, version))).unless_expired()

    async def _look_up(self, credential: Credential) -> Caller:
        database, environment = self._ledger.database, credential.environment
        directory = self._ledger.directory(environment)
        caller = await identify(directory, credential)
        rights = await rights_of(caller, directory)
        self._rights[credential, rights.digest] = rights
        caller = replace(caller, allowances=await allowances_of(caller, directory))
        return replace(caller, definitions=await digest_in_force(database, environment), rights=rights.digest)

    async def in_run(self, origin: Origin) -> Caller:
        """With the rights that they have now, and the definitions that the run began with."""
        return replace(await self.identify(origin.credential), definitions=origin.definitions)

    async def perform(self, request: Perform) -> Performed:
        call = Call(request.id, request.operation, request.arguments, request.ip)
        credential = request.credential
        caller = await self.identify(credential) if credential else Caller.anonymous(DEFAULT_ENVIRONMENT)
        if call.operation:
            outcome: Outcome | None = await self._execute(call, caller)
        else:  # a declared tool, which may take minutes
            call.toolbox, work = await toolbox_of(self._ledger, caller), partial(self._execute, call, caller)
            if request.object and call.operation and request.object != (call.operation.object or "global"):
                call.toolbox = None  # so it is not found
            outcome = await self._direct.follow((caller.environment, call.id), work, FOLLOW_SECONDS)
        if not outcome:
            return Performed(b"", 0, is_busy=True)
        if outcome.problem:
            raise Fault.of(outcome.problem)
        return Performed(outcome.data, self._ledger.versions.get(caller.environment, 0))

    async def run_calls(self, request: RunCalls) -> Ran:
        """Neighbouring reads run together. Writes and outside calls run one by one, in order."""
        origin = request.origin
        logs.RUN.set(origin.run)
        toolbox = await pinned_toolbox(self._ledger, origin)
        calls = [Call.by_model(call, origin, toolbox) for call in request.calls]
        for call in calls:
            call.is_authored = request.is_authored
            if call.id in request.withheld:  # one that its plan has made keeps its result
                call.is_withheld = not (call.has_effect and await self._recall(call, origin))
        results: list[ToolResult] = []
        is_busy = False
        try:
            for has_effect, group in groupby(calls, lambda call: call.has_effect):
                caller = await self.in_run(origin)
                if has_effect:
                    for call in group:
                        results.append(
                            await (self._run_outside if call.goes_outside else self._run_tool)(call, caller)
                        )
                else:
                    results += await asyncio.gather(*(self._run_tool(call, caller) for call in group))
        except Held:
            pass
        except Busy:
            is_busy = True
        return Ran(results, self._ledger.versions[origin.credential.environment], is_busy)

    async def run_step(self, request: RunStep) -> bytes:
        origin = request.origin
        logs.RUN.set(origin.run)
        call = Call(request.id, request.operation, request.arguments, origin.ip, origin, is_step=True)
        caller = await self.in_run(origin)
        outcome = await self._traced(call, caller)
        if outcome.problem:
            raise Fault.of(outcome.problem)
        return outcome.data

    async def _recall(self, call: Call, origin: Origin) -> Outcome | None:
        return await self._ledger.reader(origin.credential.environment).recall(call.row, call.asked)

    async def _run_outside(self, call: Call, caller: Caller) -> ToolResult:
        assert call.origin
        if decided := await self._recall(call, call.origin):
            if decided.held_in == call.origin.run:
                raise Held
            return _result_of(call, decided)
        if holds_outside(call):
            raise Held
        key, work = (caller.environment, call.id), partial(self._run_tool, call, caller)
        if not (result := await self._outside.follow(key, work, FOLLOW_SECONDS)):
            raise Busy
        return result

    async def _run_tool(self, call: Call, caller: Caller) -> ToolResult:
        return _result_of(call, await self._traced(call, caller))

    async def _traced(self, call: Call, caller: Caller) -> Outcome:
        with genai.tool_span(call.name if call.operation else "unknown", call.id) as span:
            outcome = await self._execute(call, caller)
            if problem := call.failure(outcome):
                genai.record_failure(span, problem.code)
            return outcome

    async def _execute(self, call: Call, caller: Caller) -> Outcome:
        """A person gets the result's secrets. A model never does."""
        ledger, started = self._ledger, time.monotonic()
        context = Context(call.id, caller, ledger.directory(caller.environment), ledger, call.ip)
        if not call.has_effect and (held := self._rights.get((caller.credential, caller.rights))):
            context.held = Rights(caller, held.permissions, held.roles)  # the caller was identified just now
        context.event = partial(self._event, call, caller)
        try:
            if call.writes:
                outcome = await ledger.transact(caller.environment, lambda tx: self._write(tx, call, caller))
            else:
                result = await call.invoke(context)
                outcome = Outcome(result.hidden if call.origin else result.revealed)
                await self._log(call, context.caller, Outcome(result.hidden))
        except (Unavailable, LedgerMismatch):
            raise
        except Fault as fault:
            outcome = Outcome(problem=fault.problem)
            await self._log(call, context.caller, outcome)
        if context.stand_in:
            await ledger.database.outbox.delete_one({"_id": context.stand_in})
        count(call, outcome)
        time_call(call, started)
        return outcome

    async def _write(self, transaction: Transaction, call: Call, caller: Caller) -> Outcome:
        if earlier := await transaction.recall(call.id, call.asked):
            if call.origin:
                if earlier.held_in == call.origin.run:
                    raise Held  # the run that the decision starts goes on from here, not this one
                return earlier
            return Outcome(await stored_secrets(transaction, call.id, caller) or earlier.data)
        result, changes = await apply(transaction, call, caller.credential)
        if call.origin and await holds_write(call, changes, transaction.directory()):
            raise Held
        await record(transaction, call, caller, result, changes, RESEND_SECONDS)
        return Outcome(result.hidden if call.origin else result.revealed)

    async def _log(self, call: Call, caller: Caller, outcome: Outcome) -> None:
        if call.origin or (call.operation and call.operation.is_logged):
            event = await self._event(call, caller, outcome)
            await self._ledger.bus.publish(event, caller.environment, id=event.id)

    async def _event(self, call: Call, caller: Caller, outcome: Outcome) -> Audited:
        try:
            key = await self._ledger.keys.get(caller.scope)
        except Fault as fault:
            if fault.problem.code != ERASED:
                raise
            key = Key(new_key())  # the log keeps no content of an erased user
        return call.event(caller, key, outcome)


def _result_of(call: Call, outcome: Outcome) -> ToolResult:
    if problem := outcome.problem:
        wrote = call.goes_outside and may_have_begun(problem)
        return ToolResult(
            call.id, call.name, f"{problem.code}: {problem.message}", is_error=True, wrote=wrote
        )
    if len(outcome.data) > MAX_RESULT_BYTES and not call.has_effect:
        advice = "ERR_RESULT_TOO_LARGE: Ask for less, with a smaller limit or a narrower search."
        return ToolResult(call.id, call.name, advice, is_error=True)
    is_error = call.failure(outcome) is not None
    return ToolResult(call.id, call.name, outcome.data.decode(), is_error, wrote=call.has_effect)
