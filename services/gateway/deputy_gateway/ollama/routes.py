"""Ollama's routes that begin no turn."""

import hashlib
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from deputy.faults import Json, bad_argument
from deputy.messages.runs import StopRun
from deputy_gateway.chats import Count
from deputy_gateway.embeddings import embed, embedder_in, floats
from deputy_gateway.operations import no_such_path
from deputy_gateway.turns import Turns
from deputy_gateway.web import json_response, parse_json, read_body

VERSION = "0.13.0"  # of Ollama's API, which some clients check
FAMILY = "deputy"
USUAL_CONTEXT = 32768  # for a model whose endpoint does not say, since clients need a number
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


class OllamaRoutes:
    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._started = datetime.now(UTC)

    async def greet(self, _: Request) -> Response:
        return PlainTextResponse("Ollama is running")  # clients look for these very words

    async def version(self, _: Request) -> Response:
        return json_response({"version": VERSION})

    async def tags(self, request: Request) -> Response:
        offer = await self._turns.offer(await self._turns.callers.browsing(request))
        names = [*(model.name for model in offer.listed), *offer.embedders]
        return json_response({"models": [self._tag(name) for name in names]})

    async def loaded(self, request: Request) -> Response:
        """Deputy holds no model in memory."""
        await self._turns.callers.browsing(request)
        return json_response({"models": []})

    async def show(self, request: Request) -> Response:
        offer = await self._turns.offer(await self._turns.callers.browsing(request))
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
        shown = {"modified_at": self._started, "details": DETAILS, "model_info": info}
        blank = dict.fromkeys(("license", "modelfile", "parameters", "template"), "")
        return json_response(blank | shown | {"capabilities": capabilities})

    async def cancel(self, request: Request) -> Response:
        """The answer is the same for any id, so it tells nothing of other people's runs."""
        caller = await self._turns.callers.chatting(request)
        run = parse_json(await read_body(request), Cancel).request_id
        await self._turns.bus.tell(StopRun(run, caller.scope))
        return json_response({"status": "cancelled", "request_id": run})

    async def embed(self, request: Request) -> Response:
        caller = await self._turns.callers.chatting(request)
        asked = parse_json(await read_body(request), EmbedMany)
        if not asked.input:  # which asks for the model to be loaded
            return json_response({"model": asked.model, "embeddings": []})
        texts = [asked.input] if isinstance(asked.input, str) else asked.input
        done = await embed(self._turns, request, caller, asked.model, texts, asked.dimensions)
        vectors = [*map(floats, done.vectors)]
        return json_response({"model": done.model, "embeddings": vectors, "prompt_eval_count": done.tokens})

    async def embed_one(self, request: Request) -> Response:
        caller = await self._turns.callers.chatting(request)
        asked = parse_json(await read_body(request), EmbedOne)
        if not asked.prompt:
            return json_response({"embedding": []})
        done = await embed(self._turns, request, caller, asked.model, [asked.prompt], None)
        return json_response({"embedding": floats(done.vectors[0])})

    async def unknown(self, request: Request) -> Response:
        raise no_such_path(request)

    def _tag(self, name: str) -> Json:
        return {
            "name": name,
            "model": f"{name}:latest",
            "modified_at": self._started,
            "size": 0,
            "digest": hashlib.sha256(name.encode()).hexdigest(),
            "details": DETAILS,
        }
