"""`/wolf/ai-chat/*`: conversations that Deputy holds."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.responses import Response

from deputy.chat import UserMessage
from deputy.codes import read_decision
from deputy.faults import Fault, Json
from deputy.identity import Caller
from deputy.messages import memory, runs
from deputy.messages.base import new_id
from deputy.sealing import Key
from deputy_gateway.conversations import Held
from deputy_gateway.operations import no_such_path
from deputy_gateway.turns import OTHER_AGENT, Turns
from deputy_gateway.web import client_ip, parse_arguments, read_body, typed
from deputy_gateway.wolf.envelope import spelling, success
from deputy_gateway.wolf.memories import Memories
from deputy_gateway.wolf.messages import (
    session_message,
    wolf_session,
)
from deputy_gateway.wolf.stream import WolfStream

FIRST_TITLE_LENGTH = 20
Id = Annotated[int, Meta(ge=0, le=2**53)]
Short = Annotated[str, Meta(max_length=500)]


class Arguments(Struct):
    id: Id | None = None
    sessionId: Id | None = None
    message: str | None = None
    title: Short | None = None
    appID: Short | None = None
    category: str | None = None
    content: str | None = None
    page: Annotated[int, Meta(ge=1, le=10**9)] = 1
    limit: Annotated[int, Meta(ge=1, le=10_000)] | None = None


class ConversationRoutes:
    def __init__(self, turns: Turns) -> None:
        self._turns = turns

    async def handle(self, request: Request) -> Response:
        turns, name = self._turns, spelling(request.scope["path"]).removeprefix("/wolf/aichat/")
        caller = await turns.callers.of(request)
        if not (action := _ACTIONS.get(f"{request.method} {name}")):
            raise no_such_path(request)
        if action in (Visit.chat, Visit.auto_rename):
            (await turns.offer(caller)).usable(runs.ASSISTANT)
        body = await read_body(request)
        given = typed(parse_arguments(request, body), Arguments)
        answer = await action(Visit(turns, request, body, given, caller, await turns.keys.get(caller.scope)))
        return answer if isinstance(answer, Response) else success(answer, caller)


@dataclass
class Visit:
    """One request, by someone who is signed in."""

    turns: Turns
    request: Request
    body: bytes
    given: Arguments
    caller: Caller
    key: Key

    async def chat(self) -> Response:
        if not (text := (self.given.message or "").strip()):
            raise Fault(400, "ERR_MESSAGE_REQUIRED", "message: is required", field="message")
        try:
            if self.given.sessionId:
                await self.turns.require_agent(self.caller, self.given.sessionId, runs.ASSISTANT)
        except Fault as fault:
            if fault.problem.code == OTHER_AGENT:  # anything else, the turn reports in its stream
                raise
        run, resent = await self.turns.resends.run_of(self.request.headers, self.body, self.caller, self.key)
        if not resent:  # so that a refusal leaves no empty conversation
            self.turns.backlog.check(self.request, self.caller.environment)
            await self.turns.limits.check(self.caller)
        title = text[:FIRST_TITLE_LENGTH] + ("..." if len(text) > FIRST_TITLE_LENGTH else "")
        session = self.given.sessionId or (await self._open(run, title)).id
        order = self._held(session).order(
            run,
            runs.Request([UserMessage(text)], resumes=read_decision(text)),
            conversation=session,
            resent=resent,
        )
        return await self.turns.begin(
            self.request, order, WolfStream(text, None if self.given.sessionId else session)
        )

    async def attach(self) -> Response:
        held = self._held(self._id())
        if not (active := (await held.get()).turns):
            raise Fault(404, "ERR_NO_ACTIVE_TURN", "No turn of this conversation is running.")
        return await held.watch(active[0], WolfStream(None, None))

    async def stop(self) -> Json:
        return {"count": await self._held(self._id()).stop()}

    async def sessions(self) -> Json:
        found, total = await self.turns.bus.ask(
            memory.ListConversations(self.caller.scope, *self.page(20), runs.ASSISTANT)
        )
        return {"sessions": [wolf_session(one, self.caller.user, self.key) for one in found], "total": total}

    async def create(self) -> Json:
        opened = await self._open(new_id(), (self.given.title or "").strip() or "新对话")
        return {"session": wolf_session(opened, self.caller.user, self.key)}

    async def rename(self) -> Json:
        if not self.given.id or not (title := (self.given.title or "").strip()):
            raise Fault(400, "ERR_ARGS_INVALID", "id and title are required")
        await self._held(self._id()).rename(title)
        return {"count": 1}

    async def delete(self) -> Json:
        await self.stop()
        await self.turns.bus.ask(memory.DeleteConversation(self.caller.scope, self._id()))
        return {"count": 1}

    async def messages(self) -> Json:
        session = self._id("ERR_ARGS_ERROR")
        stored, total = await self._held(session).messages(*self.page(50))
        return {"messages": [session_message(session, *one) for one in stored], "total": total}

    async def auto_rename(self) -> Json:
        return {"title": await self._held(self._id()).auto_rename()}

    @property
    def memories(self) -> Memories:
        return Memories(self.turns.bus, self.caller, self.key)

    def _id(self, otherwise: str = "ERR_SESSION_ID_REQUIRED") -> int:
        if not (id := self.given.id or self.given.sessionId):
            raise Fault(400, otherwise, "sessionId: is required", field="sessionId")
        return id

    def page(self, default: int) -> tuple[int, int]:
        limit = self.given.limit or default
        return (self.given.page - 1) * limit, limit

    def _held(self, id: int) -> Held:
        return Held(self.turns, self.request, self.caller, self.key, id)

    async def _open(self, request: str, title: str) -> memory.Conversation:
        sealed = self.key.seal(title)
        return await self.turns.bus.ask(
            memory.OpenConversation(self.caller, client_ip(self.request), request, sealed, self.given.appID)
        )


_ACTIONS: dict[str, Callable[[Visit], Awaitable[Json | Response]]] = {
    "POST chat": Visit.chat,
    "GET attach": Visit.attach,
    "POST stop": Visit.stop,
    "GET sessions": Visit.sessions,
    "POST createsession": Visit.create,
    "PUT renamesession": Visit.rename,
    "DELETE deletesession": Visit.delete,
    "GET messages": Visit.messages,
    "POST autorenamesession": Visit.auto_rename,
    "GET memories": lambda v: v.memories.page(v.given.category, *v.page(50)),
    "POST memory": lambda v: v.memories.add(v.given.category, v.given.content),
    "PUT memory": lambda v: v.memories.edit(v.given.id, v.given.category, v.given.content),
    "DELETE memory": lambda v: v.memories.delete(v.given.id),
}
