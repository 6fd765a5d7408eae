"""Ollama's routes."""

import hashlib
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from deputy.faults import Json, bad_argument
from deputy.identity import Tier
from deputy.messages.runs import StopRun
from deputy_gateway.chats import Count
from deputy_gateway.embeddings import embed, embedder_in, floats
from deputy_gateway.ollama.reply import OLLAMA_ERROR, ollama_error
from deputy_gateway.ollama.request import Chat, Generate
from deputy_gateway.operations import no_such_path
from deputy_gateway.routing import Dialect, Own
from deputy_gateway.turns import Turns
from deputy_gateway.web import json_response, parse_json, read_body

VERSION = "0.13.0"  # of Ollama's API, which some clients check
FAMILY = "deputy"
USUAL_CONTEXT = 32768  # for a model whose endpoint does not say, since clients need a number
_STARTED = datetime.now(UTC)
DETAILS = {
    "parent_model": "",
    "format": "workflow",
    "family": FAMILY,
    "families": [FAMILY],
    "parameter_size": "",
    "quantization_level": "",
}


class Show(Struct):
    model: str = ""
    name: str = ""  # its older spelling


class Cancel(Struct):
    request_id: Annotated[str, Meta(min_length=1, max_length=128)]


class EmbedMany(Struct):
    model: str
    input: str | list[str] | None = None
    dimensions: Count | None = None


class EmbedOne(Struct):
    model: str
    prompt: str | None = None


async def greet(_: Request) -> Response:
    return PlainTextResponse("Ollama is running")  # clients look for these very words


async def version(*_: object) -> Response:
    return json_response({"version": VERSION})


async def tags(turns: Turns, request: Request) -> Response:
    offer = await turns.offer(await turns.callers.browsing(request))
    return json_response({"models": [_tag(name) for name in offer.names]})


async def loaded(turns: Turns, request: Request) -> Response:
    """Deputy holds no model in memory."""
    await turns.callers.browsing(request)
    return json_response({"models": []})


async def show(turns: Turns, request: Request) -> Response:
    offer = await turns.offer(await turns.callers.browsing(request))
    asked = parse_json(await read_body(request), Show)
    if not (given := asked.model or asked.name):
        raise bad_argument("model", "is required")
    if name := embedder_in(offer, given):
        capabilities, context = ["embedding"], None
    else:
        model = offer.resolve(given)
        name, capabilities, context = model.name, ["completion", "tools", "vision"], model.context
    info = {
        "general.architecture": FAMILY,
        "general.basename": name,
        f"{FAMILY}.context_length": context or USUAL_CONTEXT,
    }
    shown = {"modified_at": _STARTED, "details": DETAILS, "model_info": info}
    blank = dict.fromkeys(("license", "modelfile", "parameters", "template"), "")
    return json_response(blank | shown | {"capabilities": capabilities})


async def cancel(turns: Turns, request: Request) -> Response:
    """The answer is the same for any id, so it tells nothing of other people's runs."""
    caller = await turns.callers.chatting(request)
    run = parse_json(await read_body(request), Cancel).request_id
    await turns.bus.tell(StopRun(run, caller.scope))
    return json_response({"status": "cancelled", "request_id": run})


async def embed_many(turns: Turns, request: Request) -> Response:
    caller = await turns.callers.chatting(request)
    asked = parse_json(await read_body(request), EmbedMany)
    if not asked.input:  # which asks for the model to be loaded
        return json_response({"model": asked.model, "embeddings": []})
    texts = [asked.input] if isinstance(asked.input, str) else asked.input
    done = await embed(turns, request, caller, asked.model, texts, asked.dimensions)
    vectors = [*map(floats, done.vectors)]
    return json_response({"model": done.model, "embeddings": vectors, "prompt_eval_count": done.tokens})


async def embed_one(turns: Turns, request: Request) -> Response:
    caller = await turns.callers.chatting(request)
    asked = parse_json(await read_body(request), EmbedOne)
    if not asked.prompt:
        return json_response({"embedding": []})
    done = await embed(turns, request, caller, asked.model, [asked.prompt], None)
    return json_response({"embedding": floats(done.vectors[0])})


async def unknown(request: Request) -> Response:
    raise no_such_path(request)


def _tag(name: str) -> Json:
    return {
        "name": name,
        "model": f"{name}:latest",
        "modified_at": _STARTED,
        "size": 0,
        "digest": hashlib.sha256(name.encode()).hexdigest(),
        "details": DETAILS,
    }


_ROUTES = (
    Own("POST /api/chat", "ollama_chat", "Ollama's chat.", Chat),
    Own("POST /api/generate", "ollama_generate", "Ollama's completion.", Generate),
    Own("DELETE /api/chat", "ollama_cancel_chat", "Stop a run of yours.", Cancel, serve=cancel),
    Own("DELETE /api/generate", "ollama_cancel_generate", "Stop a run of yours.", Cancel, serve=cancel),
    Own("POST /api/embed", "ollama_embed", "Embed several texts.", EmbedMany, serve=embed_many),
    Own("POST /api/embeddings", "ollama_embed_one", "Embed one text.", EmbedOne, serve=embed_one),
    Own("POST /api/show", "ollama_show", "Describe a model.", Show, serve=show),
    Own("GET /api/tags", "ollama_tags", "The models that you may use.", serve=tags),
    Own("GET /api/ps", "ollama_loaded", "Loaded models, of which there are none.", serve=loaded),
    Own("GET /api/version", "ollama_version", "Its version.", {}, {"version": str}, Tier.PUBLIC, version),
)
OLLAMA = Dialect(_ROUTES, ollama_error, OLLAMA_ERROR, "application/x-ndjson")
