"""What every protocol does: spell out a call, and read its reply."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol

import msgspec

from deputy.chat import Image, ToolCall
from deputy.faults import Json, bad_argument
from deputy.nesting import shallow
from deputy.workflows.endpoints import Endpoint
from deputy.workflows.nodes.models import Generation
from deputy_orchestrator.models.base import Draft
from deputy_orchestrator.models.failures import decoded, failure, stream_error
from deputy_orchestrator.models.lines import Lines
from deputy_orchestrator.models.parts import inline
from deputy_orchestrator.models.profiles import Profile

_EVENTS = msgspec.json.Decoder(list[Json])


class Reader(Protocol):
    def feed(self, data: bytes) -> None:
        """Any part of a stream."""

    def finish(self) -> None: ...

    def read_whole(self, data: bytes) -> None:
        """A reply that was not streamed."""


@dataclass
class Wire:
    endpoint: Endpoint
    quirks: Profile
    path: ClassVar[str]
    stream_path: ClassVar[str] = ""  # if it is another

    def headers(self, key: str) -> dict[str, str]:
        return bearer(key)

    def body(self, call: Generation, settings: Json) -> Json:
        raise NotImplementedError

    def reader(self, draft: Draft) -> Reader:
        raise NotImplementedError


class LineReader:
    """For streams of one JSON object a line, bare or as server-sent events."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._lines = Lines()

    def feed(self, data: bytes) -> None:
        payloads = (line.removeprefix(b"data:").strip() for line in self._lines.feed(data).split(b"\n"))
        self._read(b",".join(payload for payload in payloads if payload.startswith(b"{")), self.on_event)

    def finish(self) -> None:
        self.feed(b"\n")

    def read_whole(self, data: bytes) -> None:
        self._read(data, self.on_whole)

    def on_event(self, event: Json) -> None:
        raise NotImplementedError

    def on_whole(self, reply: Json) -> None:
        raise NotImplementedError

    def _read(self, objects: bytes, read: Callable[[Json], None]) -> None:
        for event in decoded(_EVENTS, b"[%b]" % objects):
            if event.get("error"):
                raise stream_error(event)
            try:
                read(event)
            except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
                raise failure("sent a reply that does not fit the endpoint's API type.") from None


def bearer(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def model_of(endpoint: Endpoint) -> Json:
    return {} if endpoint.dontIncludeModel else {"model": endpoint.modelNameToSendToAPI}


def arguments_of(call: ToolCall) -> Json:
    """For a server that takes an object, and so cannot be shown broken ones."""
    try:
        return msgspec.json.decode(shallow(call.arguments), type=Json)
    except (msgspec.DecodeError, RecursionError):
        return {}


def bare(image: Image) -> str:
    if not (held := inline(image)):
        raise bad_argument("image_url", "this model takes images only as data, not by their address")
    return base64.b64encode(held.data).decode()
