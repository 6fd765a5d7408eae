"""The bus as an AsyncAPI 3 document, made from the message classes and the streams."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from importlib.metadata import version
from string import Formatter
from typing import Any

import msgspec
from nats.js.api import RetentionPolicy, StreamConfig

import deputy.messages
from deputy.bus import streams
from deputy.bus.bus import Answer
from deputy.bus.wire import Parked
from deputy.faults import Json, Problem
from deputy.messages.audit import AiEvent
from deputy.messages.base import Message, Question

ABOUT = """\
Only `audit.ai` is for other programs. The rest is between Deputy's services, and may change in any release.

Those messages are MessagePack arrays: the kind, its version, a W3C traceparent, the body, and where the body
is parked if it is too large to send. A string in base64 stands for MessagePack's bytes.
"""
_SCHEMAS = "#/components/schemas/"
_PARAMETERS = {
    "environment": "The tenant's id.",
    "run": "The run's id.",
    "service": "The service that is asked.",
    "replica": "The sandbox replica that gave the ticket.",
    "inbox": "One gateway replica.",
    "kind": "`chat`, `tool` or `pending_action`.",
    "queue": "The consumer that gave up.",
    "subject": "The message's own subject, which has several parts.",
}


def document() -> Json:
    kinds = message_kinds()
    answers = {kind: kind.answer_type() for kind in kinds if issubclass(kind, Question)}
    types = [*kinds, *answers.values(), AiEvent, Problem | None, Parked | None]
    found, named = msgspec.json.schema_components(types, ref_template=_SCHEMAS + "{name}")
    schemas = dict(zip(types, found, strict=True))

    def packed(kind: type[Message], body: Json) -> Json:
        head = [{"const": kind.subject}, {"const": kind.version}, {"type": "string"}]
        parts = [*head, {"anyOf": [body, {"type": "null"}]}, schemas[Parked | None]]
        return {"contentType": "application/msgpack", "payload": {"type": "array", "prefixItems": parts}}

    event = {"contentType": "application/json", "payload": schemas[AiEvent]}
    channels = {
        "AiEvent": _channel(f"{streams.AI_EVENTS_SUBJECT}.{{kind}}.{{environment}}", AiEvent.__doc__, event),
        "DeadLetter": _channel(
            "dead.{queue}.{subject}",
            "A message that was given up on, as it was. The header Deputy-Error names the last failure.",
            {"contentType": "application/msgpack"},
        ),
    }
    channels["AiEvent"]["x-stream"] = {"name": streams.AI_EVENTS, "maxAge": "DEPUTY_EVENT_HOURS"}
    operations = {name: _operation(name) for name in channels}
    for kind in kinds:
        name, address = kind.__name__, ".".join(filter(None, (kind.subject, kind.addressed_to)))
        channels[name] = _channel(address, kind.__doc__, packed(kind, schemas[kind]))
        operations[name] = _operation(name)
        if kind in answers:
            value = {"anyOf": [schemas[answers[kind]], {"type": "null"}]}
            body = {"type": "object", "properties": {"value": value, "problem": schemas[Problem | None]}}
            channels[f"{name}Answer"] = {"address": None, "messages": {"message": packed(Answer, body)}}
            operations[name]["reply"] = {"channel": {"$ref": f"#/channels/{name}Answer"}}
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Deputy's bus", "version": version("deputy"), "description": ABOUT},
        "servers": {"nats": {"host": "nats:4222", "protocol": "nats", "description": "At DEPUTY_NATS_URL."}},
        "channels": _in_draft_7(channels),
        "operations": operations,
        "components": {"schemas": _in_draft_7(named)},
    }


def message_kinds() -> list[type[Message]]:
    modules = [f"deputy.messages.{found.name}" for found in pkgutil.iter_modules(deputy.messages.__path__)]
    return [
        kind
        for module in (*modules, "deputy.leases")
        for _, kind in inspect.getmembers(importlib.import_module(module), inspect.isclass)
        if issubclass(kind, Message) and kind.__module__ == module and hasattr(kind, "subject")
    ]


def _channel(address: str, about: str | None, message: Json) -> Json:
    names = [name for _, name, _, _ in Formatter().parse(address) if name]
    channel = {
        "address": address,
        "description": inspect.cleandoc(about or ""),
        "parameters": {name: {"description": _PARAMETERS[name]} for name in names},
        "messages": {"message": message},
        "x-stream": next(_streams_of(address), None),
    }
    return {key: value for key, value in channel.items() if value}


def _streams_of(address: str) -> Iterator[Json]:
    def covers(pattern: str) -> bool:
        return address.startswith(pattern.removesuffix(">"))

    for stream in streams.STREAMS:
        if any(map(covers, stream.subjects or ())):
            consumers = [queue.name for queue in streams.QUEUES if covers(queue.subject)]
            yield {"name": stream.name, "consumers": consumers} | _retention(stream)


def _retention(stream: StreamConfig) -> Json:
    age = {"maxAge": f"{stream.max_age:.0f}s"} if stream.max_age else {}
    return {"retention": (stream.retention or RetentionPolicy.LIMITS).value} | age


def _operation(name: str) -> Json:
    return {"action": "send", "channel": {"$ref": f"#/channels/{name}"}}


def _in_draft_7(part: Any) -> Any:
    """AsyncAPI's schemas are of that draft, and its `discriminator` is not OpenAPI's."""
    if isinstance(part, list):
        return [*map(_in_draft_7, part)]
    if not isinstance(part, dict):
        return part
    renamed = {"prefixItems": "items", "items": "additionalItems"} if "prefixItems" in part else {}
    return {
        renamed.get(key, key): _in_draft_7(value) for key, value in part.items() if key != "discriminator"
    }
