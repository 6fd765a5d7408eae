"""How a turn begins in every dialect whose client holds the history."""

import re
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response

from deputy.faults import Json, bad_argument
from deputy.messages import runs
from deputy_gateway.callers import content_secret
from deputy_gateway.intent import with_context, with_intent
from deputy_gateway.reply import Reply
from deputy_gateway.turns import Turns
from deputy_gateway.web import client_ip, parse_json, read_body

MAX_CALLS = 128  # in one message, where gathering or pairing them takes quadratic time
Count = Annotated[int, Meta(ge=1, le=2**31)]
Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
ToolName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class Definition(Struct, omit_defaults=True):
    name: ToolName
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None


class Tool(Struct):
    function: Definition


class Sampling(Struct, kw_only=True):
    temperature: float | None = None
    top_p: float | None = None
    stop: str | list[str] | None = None
    seed: Int64 | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None

    def options_with(self, **more: object) -> bytes:
        """As a run's Request holds them."""
        options = {name: getattr(self, name) for name in Sampling.__struct_fields__} | more
        return msgspec.json.encode(
            {name: value for name, value in options.items() if value not in (None, [])}
        )


class Asking(Sampling, kw_only=True):
    """A request's body. Fields that Deputy does not know are dropped."""

    model: str
    stream: bool | None = None

    def as_request(self) -> runs.Request:
        raise NotImplementedError

    def reply(self, run: str, model: str) -> Reply:
        raise NotImplementedError

    def reply_to_nothing(self, model: str) -> Response:
        raise bad_argument(None, "There is nothing to answer: the request has no text and no image.")


class Chats:
    def __init__(self, turns: Turns, side_tasks: list[re.Pattern[str]]) -> None:
        self._turns = turns
        self._side_tasks = side_tasks

    async def answer(self, shape: type[Asking], request: Request) -> Response:
        turns, headers = self._turns, request.headers
        caller = await turns.callers.chatting(request)
        turns.backlog.check(request, caller.environment)
        body = await read_body(request)
        asked = parse_json(body, shape)
        content = with_context(asked.as_request(), headers)
        offered = (await turns.offer(caller)).usable(asked.model)
        model, secret = offered.name, content_secret(request) if offered.is_keyed else b""
        if not content.messages:
            return asked.reply_to_nothing(model)
        content, key = with_intent(content, headers, self._side_tasks), await turns.keys.get(caller.scope)
        whole = body + content.discussion.encode() + content.context + secret
        run, resent = await turns.resends.run_of(headers, whole, caller, key)
        if older := await turns.resends.replaced_by(run, headers, caller, key):
            await turns.bus.tell(runs.StopRun(older, caller.scope))
        sealed, ip = key.seal(replace(content, secret=secret)), client_ip(request)
        order = runs.RunRequested(run, model, caller, ip, sealed, resent=resent, has_secret=bool(secret))
        return await turns.begin(request, order, asked.reply(run, model))
