from datetime import datetime
from functools import lru_cache
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.responses import Response

from deputy.chat import UserMessage
from deputy.codes import read_decision
from deputy.faults import Fault
from deputy.messages import runs
from deputy.messages.memory import OpenConversation
from deputy_gateway.operations import Operations
from deputy_gateway.turns import Turns
from deputy_gateway.web import client_ip, name_the_field, parse_arguments, read_body
from deputy_gateway.wolf.envelope import success
from deputy_gateway.wolf.stream import WolfStream

TITLE_LENGTH = 20


class Chat(Struct):
    message: str | None = None
    sessionId: Annotated[int, Meta(ge=0, le=2**53)] | None = None
    appID: Annotated[str, Meta(max_length=500)] | None = None


class WolfRoutes:
    def __init__(self, operations: Operations, turns: Turns) -> None:
        self._operations = operations
        self._turns = turns

    async def perform(self, request: Request) -> Response:
        """A verb may be repeated as the last segment, but it never stands in for the request's own."""
        asked = _spelling(request.scope["path"]).removesuffix(f"/{request.method.lower()}")
        data, caller = await self._operations.perform(
            request,
            lambda endpoint: (
                {} if _spelling(endpoint.path).removesuffix(f"/{endpoint.method.lower()}") == asked else None
            ),
        )
        return success(data, caller)

    async def ping(self, _: Request) -> Response:
        return success({"server": "rbac", "now": f"{datetime.now().astimezone():%Y-%m-%d %H:%M:%S}"})

    async def chat(self, request: Request) -> Response:
        turns = self._turns
        caller = await turns.callers.of(request)
        await turns.require_model()
        body = await read_body(request)
        try:
            asked = msgspec.convert(parse_arguments(request, body), Chat, strict=False)
        except msgspec.ValidationError as error:
            raise name_the_field(error) from None
        if not (text := (asked.message or "").strip()):
            raise Fault(400, "ERR_MESSAGE_REQUIRED", "message: is required", field="message")
        key = await turns.keys.get(caller.scope)
        run, resent = await turns.resends.run_of(request.headers, body, caller, key)
        title = text[:TITLE_LENGTH] + ("..." if len(text) > TITLE_LENGTH else "")
        session = asked.sessionId or await turns.bus.ask(
            OpenConversation(caller.scope, run, key.seal(title), asked.appID)
        )
        content = key.seal(runs.Request([UserMessage(text)], resumes=read_decision(text)))
        order = runs.RunRequested(
            run, runs.ASSISTANT, caller, client_ip(request), content, None, session, resent
        )
        return await turns.begin(order, WolfStream(text, None if asked.sessionId else session))


@lru_cache(maxsize=1024)
def _spelling(path: str) -> str:
    """`reset_pwd`, `resetPwd` and `reset-pwd` are one name."""
    return path[:200].rstrip("/").lower().translate(str.maketrans("", "", "_-."))
