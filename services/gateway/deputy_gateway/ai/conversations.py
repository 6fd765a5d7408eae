"""What a chat box needs beside the chat itself. The toolrunner has the routes that involve no run."""

import time
from typing import Literal

import msgspec
from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from deputy.faults import Json, bad_argument
from deputy.messages.base import time_of
from deputy.messages.runs import ASSISTANT, Model
from deputy.shapes import Named
from deputy_gateway.ai.chat import JOINABLE_SECONDS
from deputy_gateway.ai.reply import WatchedReply
from deputy_gateway.ai.request import ConversationId, Name
from deputy_gateway.conversations import Held
from deputy_gateway.operations import Operations
from deputy_gateway.turns import Turns
from deputy_gateway.web import client_ip, json_response, read_arguments, read_body, typed

CHAT_MODEL = Named("ChatModel", {"name": str, "kind": Literal["agent", "workflow"], "configured": bool})


class Which(Struct):
    id: ConversationId


class Attach(Which, forbid_unknown_fields=True):
    pendingAction: Name | None = None


class ChatBox:
    def __init__(self, turns: Turns, operations: Operations) -> None:
        self._turns = turns
        self._operations = operations

    async def models(self, request: Request) -> Response:
        offer = await self._turns.offer(await self._turns.callers.of(request))
        items = [
            {"name": m.name, "kind": "workflow" if m.is_workflow else "agent", "configured": not m.refusal}
            for m in offer.models.values()
            if _lacks_only_a_model(m) or (m.is_listed and not m.is_keyed)
        ]
        return json_response({"items": items, "total": len(items)})

    async def attach(self, request: Request) -> Response:
        held = await self._held(request)
        plan = typed(await read_arguments(request) | request.path_params, Attach).pendingAction
        conversation = await held.get()
        if not (run := await self._resumed(held, plan) if plan else next(iter(conversation.turns), None)):
            return Response(status_code=204)
        about = {"agent": conversation.agent, "conversationId": held.id, "runId": run, "turnId": run}
        return await held.watch(run, WatchedReply(about, streams=True))

    async def stop(self, request: Request) -> Response:
        return json_response({"count": await (await self._held(request)).stop()})

    async def title(self, request: Request) -> Response:
        held = await self._held(request)
        (await self._turns.offer(held.caller)).usable(ASSISTANT)  # whose model writes titles
        await read_body(request)
        return json_response({"title": await held.auto_rename()})

    async def _held(self, request: Request) -> Held:
        caller = await self._turns.callers.of(request)
        key = await self._turns.keys.get(caller.scope)
        return Held(self._turns, request, caller, key, typed(request.path_params, Which).id)

    async def _resumed(self, held: Held, plan: str) -> str | None:
        """The run that goes on after a decision. It may not have begun yet, or be over already."""
        ip = client_ip(held.request)
        found = await self._operations.call("get_pending_action", {"id": plan}, held.caller, ip)
        shown = msgspec.json.decode(found, type=Json)
        if shown["conversation_id"] != held.id:
            raise bad_argument("pendingAction", "is not from this conversation")
        run: str | None = shown["resumed_run_id"]
        return run if run and time.time() - time_of(run) < JOINABLE_SECONDS else None


def _lacks_only_a_model(model: Model) -> bool:
    return bool(model.refusal and model.refusal.code == "AI_NOT_CONFIGURED")
