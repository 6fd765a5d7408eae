"""OpenAI's routes."""

import time
from typing import Any, Literal

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from deputy.faults import Json, bad_argument
from deputy_gateway.chats import Count
from deputy_gateway.embeddings import embed, embedder_in, floats
from deputy_gateway.openai_api.chat import ChatCompletion
from deputy_gateway.openai_api.completions import TextCompletion
from deputy_gateway.openai_api.errors import ERROR, error_response
from deputy_gateway.openai_api.responses import CreateResponse
from deputy_gateway.routing import Dialect, Own
from deputy_gateway.turns import Turns
from deputy_gateway.web import json_response, parse_json, read_body

NOT_TEXT = "must be text, not tokens. In LangChain's OpenAIEmbeddings, set check_embedding_ctx_length=False"
_STARTED = int(time.time())


class CreateEmbeddings(Struct):
    model: str
    input: str | list[Any]
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: Count | None = None


async def list_models(turns: Turns, request: Request) -> Response:
    offer = await turns.offer(await turns.callers.browsing(request))
    return json_response({"object": "list", "data": [_model(name) for name in offer.names]})


async def get_model(turns: Turns, request: Request) -> Response:
    offer = await turns.offer(await turns.callers.browsing(request))
    name = request.path_params["name"]
    return json_response(_model(embedder_in(offer, name) or offer.resolve(name).name))


async def embed_texts(turns: Turns, request: Request) -> Response:
    caller = await turns.callers.chatting(request)
    asked = parse_json(await read_body(request), CreateEmbeddings)
    texts = [asked.input] if isinstance(asked.input, str) else asked.input
    if not all(isinstance(text, str) for text in texts):
        raise bad_argument("input", NOT_TEXT)
    done = await embed(turns, request, caller, asked.model, texts, asked.dimensions)
    vectors = done.vectors if asked.encoding_format == "base64" else map(floats, done.vectors)
    data = [{"object": "embedding", "index": n, "embedding": vector} for n, vector in enumerate(vectors)]
    usage = {"prompt_tokens": done.tokens, "total_tokens": done.tokens}
    return json_response({"object": "list", "data": data, "model": done.model, "usage": usage})


def _model(name: str) -> Json:
    return {"id": name, "object": "model", "created": _STARTED, "owned_by": "deputy"}


_ROUTES = (
    Own("POST /v1/chat/completions", "openai_chat", "OpenAI's chat completion.", ChatCompletion),
    Own("POST /v1/completions", "openai_complete", "OpenAI's text completion.", TextCompletion),
    Own("POST /v1/responses", "openai_respond", "OpenAI's response, never stored.", CreateResponse),
    Own("POST /v1/embeddings", "openai_embed", "OpenAI's embeddings.", CreateEmbeddings, serve=embed_texts),
    Own("GET /v1/models", "openai_list_models", "The models that you may use.", serve=list_models),
    Own("GET /v1/models/{name:path}", "openai_get_model", "One of them.", serve=get_model),
)
OPENAI = Dialect(_ROUTES, error_response, ERROR, optional_prefix="/v1")
