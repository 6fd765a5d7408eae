"""One endpoint, ready to be called."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import aiohttp
import msgspec

from deputy.faults import Fault, Json
from deputy.messages.runs import Embedded
from deputy.named_secrets import secret
from deputy.workflows.findings import invalid
from deputy.workflows.library import Shelf, kept
from deputy.workflows.nodes.models import Generation
from deputy_orchestrator.endpoints import presets
from deputy_orchestrator.endpoints.demands import Demand, ForcedCall
from deputy_orchestrator.endpoints.wires import WIRES, embeddings
from deputy_orchestrator.endpoints.wires.base import Wire, bearer
from deputy_orchestrator.models.base import Draft
from deputy_orchestrator.models.connecting import price_of, route
from deputy_orchestrator.models.http import SILENCE_SECONDS, Server, read_stream
from deputy_orchestrator.models.profiles import profile_for


class Target:
    def __init__(self, shelf: Shelf, name: str, pool: aiohttp.ClientSession) -> None:
        self.name = name
        self.endpoint = endpoint = shelf.endpoint(name)
        self.api = shelf.api_type(endpoint.apiTypeConfigFileName)
        self.model = endpoint.modelNameToSendToAPI
        shelf.check_not_deputy(name)
        url = endpoint.endpoint.removesuffix("/v1")
        self._embeddings_path = embeddings.path(self.api.type, endpoint.endpoint)
        self.slot = f"endpoint {url.lower()} {self.model}"
        self._vendor = route("openai", self.model, url, None)[1]
        self._price = price_of(self.model, self._vendor, url)
        # A reply that is not streamed is silent until it is whole, so only the run's deadline ends the wait.
        silence = SILENCE_SECONDS if self.api.family == "embed" else None
        self._server = Server(url, pool, shelf.profile.connectTimeoutInSeconds, silence)

    async def write(self, call: Generation, demand: Demand | None, draft: Draft) -> None:
        """One attempt."""
        wire, key, body = self._wire, self._key(), msgspec.json.encode(self._body(call, demand))
        draft.provider, draft.model = self.endpoint.apiTypeConfigFileName, self.model or self.name
        draft.price, draft.read = self._price, _characters(call, body)
        with self._named(key):
            path = (call.streams and wire.stream_path) or wire.path
            async with self._server.post(path, wire.headers(key), body) as response:
                draft.accepted, reader = True, wire.reader(draft)
                if self._is_stream(call, response):
                    await read_stream(response, reader.feed, draft)
                    reader.finish()
                else:
                    reader.read_whole(await response.read())
            draft.check_complete()

    async def embed(self, texts: list[str], dimensions: int | None) -> Embedded:
        if self.api.family != "embed":
            raise invalid(f"{self.name!r} makes text, not embeddings.")
        key, body = self._key(), embeddings.body(self.endpoint, texts, dimensions)
        with self._named(key):
            async with self._server.post(self._embeddings_path, bearer(key), body) as response:
                return Embedded(self.name, *embeddings.read(await response.read(), texts))

    @cached_property
    def _wire(self) -> Wire:
        if self.api.type not in WIRES:
            raise invalid(f"{self.name!r} makes embeddings, not text.", "endpointName")
        return WIRES[self.api.type](
            self.endpoint, profile_for("openai-completions", self._vendor, self.model)
        )

    def _body(self, call: Generation, demand: Demand | None) -> Json:
        node, spelling = call.node, self.api.structuredOutput
        settings = presets.settings(
            call.shelf, self.name, node.preset, node.maxResponseSizeInTokens, call.streams
        )
        if not demand:
            return self._wire.body(call, settings)
        if isinstance(demand, ForcedCall) and (spelling or self.api.family == "text"):
            call = replace(call.told(demand.described()), tools=(), tool_choice=None)
        elif not spelling:
            call = call.told(demand.in_words())
        body = self._wire.body(call, settings)
        if not spelling:
            return body
        value = demand.schema
        if spelling.style == "openaiJsonSchema":
            named = {
                "name": re.sub(r"[^\w-]", "_", demand.name, flags=re.ASCII)[:64],
                "strict": spelling.strict,
            }
            value = {"type": "json_schema", "json_schema": named | {"schema": value}}
        return _placed(body, spelling.field.split("."), value)

    def _is_stream(self, call: Generation, response: aiohttp.ClientResponse) -> bool:
        """An API type may have no way to ask for a stream, and a server may not honour it."""
        if self.api.type.startswith("ollama"):
            return call.streams
        return response.content_type == "text/event-stream" or (
            call.streams and response.content_type != "application/json"
        )

    def _key(self) -> str:
        key = secret(self.endpoint.apiKeySecret) if self.endpoint.apiKeySecret else self.endpoint.apiKey
        if not (key.isascii() and key.isprintable()):
            raise invalid(f"The key of endpoint {self.name!r} has a character that no header may hold.")
        return key

    @contextmanager
    def _named(self, key: str) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            message = fault.problem.message.removeprefix("The model's server ")
            message = f"Endpoint {self.name!r} {_without(key, message)}"
            fault.args, fault.problem = (message,), msgspec.structs.replace(fault.problem, message=message)
            raise


@kept
def target_of(shelf: Shelf, name: str, pool: aiohttp.ClientSession) -> Target:
    return Target(shelf, name, pool)


def _without(key: str, message: str) -> str:
    """A long key may be quoted in part. A short one may be part of a word."""
    pattern = rf"{re.escape(key[:8])}\S*" if len(key) >= 8 else rf"(?<!\w){re.escape(key)}(?!\w)"
    return re.sub(pattern, "[key]", message) if key else message


def _placed(body: Json, path: list[str], value: Json) -> Json:
    first, *rest = path
    inner = body.get(first)
    return body | {first: _placed(inner if isinstance(inner, dict) else {}, rest, value) if rest else value}


def _characters(call: Generation, body: bytes) -> int:
    """Roughly, for a server that counts no tokens. Images are not text."""
    if not any(entry.images for entry in call.conversation):
        return len(body)
    return len(re.sub(rb"[\w+/]{1000,}", b"", body))
