"""OpenAI's routes that begin no turn."""

import time
from typing import Any, Literal

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from deputy.faults import Json, bad_argument
from deputy_gateway.chats import Count
from deputy_gateway.embeddings import embed, embedder_in, floats
from deputy_gateway.turns import Turns
from deputy_gateway.web import json_response, parse_json, read_body

NOT_TEXT = "must be text, not tokens. In LangChain's OpenAIEmbeddings, set check_embedding_ctx_length=False"


class CreateEmbeddings(Struct):
    model: str
    input: str | list[Any]
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: Count | None = None


class OpenAIRoutes:
    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._started = int(time.time())

    async def list_models(self, request: Request) -> Response:
        offer = await self._turns.offer(await self._turns.callers.browsing(request))
        names = [*(model.name for model in offer.listed), *offer.embedders]
        return json_response({"object": "list", "data": [self._model(name) for name in names]})

    async def get_model(self, request: Request) -> Response:
        offer = await self._turns.offer(await self._turns.callers.browsing(request))
        name = request.path_params["name"]
        return json_response(self._model(embedder_in(offer, name) or offer.resolve(name).name))

    async def embed(self, request: Request) -> Response:
        caller = await self._turns.callers.chatting(request)
        asked = parse_json(await read_body(request), CreateEmbeddings)
        texts = [asked.input] if isinstance(asked.input, str) else asked.input
        if not all(isinstance(text, str) for text in texts):
            raise bad_argument("input", NOT_TEXT)
        done = await embed(self._turns, request, caller, asked.model, texts, asked.dimensions)
        vectors = done.vectors if asked.encoding_format == "base64" else map(floats, done.vectors)
        data = [{"object": "embedding", "index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        usage = {"prompt_tokens": done.tokens, "total_tokens": done.tokens}
        return json_response({"object": "list", "data": data, "model": done.model, "usage": usage})

    def _model(self, name: str) -> Json:
        return {"id": name, "object": "model", "created": self._started, "owned_by": "deputy"}
