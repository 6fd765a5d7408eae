"""Chat with an agent or a workflow that is named, remembered by a conversation, or chosen by the app."""

import time

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response

from deputy.cache import Cache
from deputy.chat import AssistantMessage, UserMessage
from deputy.faults import Fault, bad_argument
from deputy.identity import Caller
from deputy.messages import memory, runs
from deputy.messages.agents import ChooseAgent, Chosen
from deputy.messages.base import time_of
from deputy.sealing import Key
from deputy_gateway.ai.reply import NativeReply, Step
from deputy_gateway.ai.request import Chat
from deputy_gateway.intent import with_intent
from deputy_gateway.turns import Turns
from deputy_gateway.web import client_ip, parse_json, read_body

CACHE_SECONDS = 60
JOINABLE_SECONDS = 3600  # well within the life of a run's journal
TURN_MESSAGES = 10_000


class AgentChats:
    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        # A caller changes with their rights and their definitions.
        self._choices: Cache[tuple[Caller, ChooseAgent], Chosen] = Cache(
            lambda key: turns.bus.ask(key[1]), CACHE_SECONDS
        )

    async def answer(self, request: Request) -> Response:
        turns, caller = self._turns, await self._turns.callers.of(request)
        asked = parse_json(await read_body(request), Chat)
        if (named := request.path_params.get("name")) and asked.agent not in (None, named):
            raise bad_argument("agent", "is not the one in the path")
        asked.agent = named or asked.agent
        chosen, key = await self._choose(asked, caller), await turns.keys.get(caller.scope)
        content = with_intent(asked.as_request(chosen.app), request.headers, [])
        run, steps = await self._stored(asked, content, caller, key)
        run, resent = (run, True) if run else await self._run_of(asked, request.headers, caller, key)
        about = {"agent": chosen.agent, "conversationId": asked.conversationId, "runId": run}
        reply = NativeReply(about | {"turnId": asked.turnId or run}, streams=bool(asked.stream))
        if steps and time.time() - time_of(run) > JOINABLE_SECONDS:
            if isinstance(last := steps[-1], AssistantMessage) and last.error:
                raise Fault(409, "ERR_TURN_FAILED", f"{last.error} Send it again with a new turnId.")
            return reply.from_store(steps)
        order = runs.RunRequested(
            run,
            chosen.agent,
            caller,
            client_ip(request),
            key.seal(content),
            conversation=asked.conversationId,
            resent=resent,
            turn=asked.turnId,
        )
        return await turns.begin(request, order, reply)

    async def _choose(self, asked: Chat, caller: Caller) -> Chosen:
        name = asked.agent
        if number := asked.conversationId:
            name = await self._turns.require_agent(caller, number, name)
        offer = await self._turns.offer(caller)
        if workflow := offer.workflow(name):
            return Chosen(workflow, asked.app)
        chosen = await self._choices.get((caller, ChooseAgent(caller.credential, asked.app, name)))
        offer.usable(chosen.agent)  # which knows whether it has a model
        return chosen

    async def _run_of(self, asked: Chat, headers: Headers, caller: Caller, key: Key) -> tuple[str, bool]:
        if asked.turnId:
            headers = Headers({"idempotency-key": f"turn {asked.conversationId} {asked.turnId}"})
        try:
            return await self._turns.resends.run_of(headers, asked.fingerprint, caller, key)
        except Fault as fault:
            raise _reused() if asked.turnId and fault.problem.status == 422 else fault from None

    async def _stored(
        self, asked: Chat, content: runs.Request, caller: Caller, key: Key
    ) -> tuple[str | None, list[Step]]:
        """The run and the reply of this turn, if its conversation has them. They outlast any journal."""
        if not (asked.conversationId and asked.turnId):
            return None, []
        rows, _ = await self._turns.bus.ask(
            memory.ListMessages(caller.scope, asked.conversationId, 0, TURN_MESSAGES, asked.turnId)
        )
        if not rows:
            return None, []
        stored = [key.open_message(row.content) for row in rows]
        if [message for message in stored if isinstance(message, UserMessage)] != content.messages:
            raise _reused()
        return rows[0].run, [message for message in stored if not isinstance(message, UserMessage)]


def _reused() -> Fault:
    return Fault(422, "ERR_TURN_ID_REUSED", "This turnId was used for another request.", field="turnId")
