"""What nodes ask of the run: models, tools, operations and locks."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import msgspec

from deputy.bus.bus import PATIENCE
from deputy.chat import AssistantMessage, ToolCall, ToolResult
from deputy.faults import Fault, Json, Unavailable
from deputy.messages.runs import Ending
from deputy.messages.sandbox import may_have_begun
from deputy.messages.toolrunner import RunStep
from deputy.workflows.nodes.agents import Agent
from deputy.workflows.nodes.models import Generation
from deputy.workflows.scope import Context, Scope
from deputy_orchestrator import agent, choosing, tools
from deputy_orchestrator.endpoints import chat_turns
from deputy_orchestrator.journal import Outcome
from deputy_orchestrator.offers import offer_to
from deputy_orchestrator.player import Player
from deputy_orchestrator.run import TurnOver

LOCK_SECONDS = 600


class Host(Player):
    async def generate(self, scope: Scope, call: Generation) -> AssistantMessage:
        if not call.prompt and call.conversation:
            scope.input["lastMessage"] = [[call.conversation[-1].content]]
        if call.shelf.is_deputy(call.node.endpointName) and not call.node.structuredOutputFile:
            return await self._ask_itself(scope, call)
        call.streams = call.speaks and self.streams
        write = partial(self.runtime.endpoints.write, call)
        reply = await self.ask_model(scope, write, call.speaks, unique_calls=False)
        if call.speaks:
            self.ending = Ending(reply.stop, client_calls=reply.calls if reply.stop == "tool_calls" else ())
        return reply

    async def converse(self, scope: Scope, node: Agent, instructions: str, prompt: str) -> str:
        return await agent.converse(self, scope, node, instructions, prompt)

    async def call_tool(self, scope: Scope, name: str, arguments: Json) -> ToolResult:
        return await tools.call_tool(
            self, scope, name, msgspec.json.encode(arguments).decode(), is_authored=True
        )

    async def perform(
        self, scope: Scope, operation: str, arguments: Json, *, effect: bool, seconds: float = 0
    ) -> Any:
        run, step = self.run, scope.next_step()
        while isinstance(outcome := run.recall(step), Outcome) and outcome.is_void:
            step += "r"  # the ledger keeps a refusal under its call's id
        if not isinstance(outcome, Outcome):
            text = msgspec.json.encode(arguments).decode()
            question = RunStep(run.origin, f"call_{run.order.run}_{step}", operation, text)
            ask = partial(run.bus.ask, question, patience=PATIENCE + 2 * seconds, takes=seconds)
            try:
                if effect:
                    await run.save_if_needed()
                    run.check_not_stopped()
                outcome = Outcome(await (ask() if effect else run.unless_stopped(ask)), wrote=effect)
            except Fault as fault:
                if isinstance(fault, Unavailable) or fault.problem is run.stopped:
                    raise
                outcome = Outcome(b"null", fault.problem, effect and may_have_begun(fault.problem))
            run.journal.note(step, outcome)
        if outcome.problem:
            raise Fault.of(outcome.problem)
        return msgspec.json.decode(outcome.data)

    async def once(self, scope: Scope, work: Callable[[], Awaitable[Any]]) -> Any:
        if not isinstance(outcome := self.run.recall(step := scope.next_step()), Outcome):
            with scope.naming(step):
                outcome = Outcome(msgspec.json.encode(await work()))
            self.run.journal.note(step, outcome)
        return msgspec.json.decode(outcome.data)

    @asynccontextmanager
    async def lock(self, scope: Scope, name: str) -> AsyncIterator[None]:
        order = self.run.order
        key = f"lock {order.caller.environment} {order.caller.user} {scope.shelf.name} {name}"
        async with self.runtime.leases.lock(key, order.run, LOCK_SECONDS) as is_free:
            if not is_free and self.run.journal.answer:
                raise TurnOver(self.ending)
            if not is_free:
                raise Fault(409, "ERR_WORKFLOW_LOCKED", f"Another of your requests holds the lock {name!r}.")
            yield

    async def _ask_itself(self, scope: Scope, call: Generation) -> AssistantMessage:
        """Within this run, so as the same user, under the same budgets and with no slot to wait for."""
        library, name = scope.shelf.library, scope.shelf.endpoint(call.node.endpointName).modelNameToSendToAPI
        model = (await offer_to(self.run.order.caller, library, self.runtime)).usable(name)
        if model.is_keyed and not self.run.request.secret:
            message = f"{model.name} has encryptUsingApiKey, so a profile that calls it must have that too."
            raise Fault(422, "ERR_API_KEY_REQUIRED", message)
        budget = scope.context.text
        context = Context(self, scope.shelf, chat_turns(call), "", call.tools, call.tool_choice, text=budget)
        output = await choosing.play_model(self, model.name, library, scope.child({}, call.speaks, context))
        if isinstance(output, dict) and "tool_calls" in output:
            calls = (ToolCall(made["id"], **made["function"]) for made in output["tool_calls"])
            return AssistantMessage(output["content"], tuple(calls), stop="tool_calls")
        return AssistantMessage("" if output is None else str(output))
