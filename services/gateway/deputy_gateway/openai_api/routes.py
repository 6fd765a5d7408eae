import time

from starlette.requests import Request
from starlette.responses import Response

from deputy.faults import Json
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
        model = (await turns.offer(caller)).usable(asked.model).name
        run, resent = await turns.resends.run_of(request.headers, body, caller, key)
        order = RunRequested(run, model, caller, client_ip(request), key.seal(content), resent=resent)
        if not asked.stream:
            return await turns.begin(order, WholeReply(run, model))
        with_usage = bool(asked.stream_options and asked.stream_options.include_usage)
        return await turns.begin(order, StreamedReply(run, model, with_usage=with_usage))

    async def list_models(self, request: Request) -> Response:
        offer = await self._turns.offer(await self._turns.callers.of(request))
        names = [model.name for model in offer.listed]
        return json_response({"object": "list", "data": [self._model(name) for name in names]})

    async def get_model(self, request: Request) -> Response:
        offer = await self._turns.offer(await self._turns.callers.of(request))
        return json_response(self._model(offer.resolve(request.path_params["name"]).name))

    def _model(self, name: str) -> Json:
        return {"id": name, "object": "model", "created": self._started, "owned_by": "deputy"}
