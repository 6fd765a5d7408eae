import time

from starlette.requests import Request
from starlette.responses import Response

from deputy.faults import Fault, Json
from deputy.messages.runs import RunRequested
from deputy_gateway.openai_api.reply import StreamedReply, WholeReply
from deputy_gateway.openai_api.request import Completion
from deputy_gateway.turns import Turns
from deputy_gateway.web import client_ip, json_response, parse_json, read_body


class OpenAIRoutes:
    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._started = int(time.time())

    async def complete(self, request: Request) -> Response:
        turns = self._turns
        caller = await turns.callers.of(request)
        body = await read_body(request)
        asked = parse_json(body, Completion)
        content, key = asked.as_request(), await turns.keys.get(caller.scope)
        await self._require(asked.model)
        await turns.require_model()
        run, resent = await turns.resends.run_of(request.headers, body, caller, key)
        order = RunRequested(run, asked.model, caller, client_ip(request), key.seal(content), resent=resent)
        if not asked.stream:
            return await turns.begin(order, WholeReply(run, asked.model))
        with_usage = bool(asked.stream_options and asked.stream_options.include_usage)
        return await turns.begin(order, StreamedReply(run, asked.model, with_usage=with_usage))

    async def list_models(self, request: Request) -> Response:
        await self._turns.callers.of(request)
        names = (await self._turns.offer()).workflows
        return json_response({"object": "list", "data": [self._model(name) for name in names]})

    async def get_model(self, request: Request) -> Response:
        await self._turns.callers.of(request)
        await self._require(name := request.path_params["name"])
        return json_response(self._model(name))

    async def _require(self, name: str) -> None:
        if name not in (names := (await self._turns.offer()).workflows):
            message = f"There is no model {name[:100]!r}. Choose from: {', '.join(names)}."
            raise Fault(404, "model_not_found", message, field="model")

    def _model(self, name: str) -> Json:
        return {"id": name, "object": "model", "created": self._started, "owned_by": "deputy"}
