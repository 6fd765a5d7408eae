"""The OpenAPI document: the toolrunner's operations and the gateway's own routes."""

import gzip
import hashlib
import re
from collections import defaultdict
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from deputy.bus import Bus
from deputy.cache import Cache
from deputy.faults import Json
from deputy.identity import Tier
from deputy.messages.toolrunner import GetSignatures, Signature, Signatures
from deputy.shapes import Named, Schemas
from deputy_gateway.openai_api.errors import ERROR
from deputy_gateway.own_routes import DIALECTS, OTHER_ANSWERS, OWN_ROUTES, UPLOADS
from deputy_gateway.web import gzipped_if_accepted
from deputy_gateway.wolf.envelope import ENVELOPE

CACHE_SECONDS = 600
JSON = "application/json"
_PARAMETER = re.compile(r"\{(\w+)(?::path)?\}")
_WOLF_ERROR = Named("WolfError", ENVELOPE | {"resetAt?": str, "data?": Json})
_ERROR_OF = {own.name: dialect.error for dialect in DIALECTS for own in dialect.routes}
_ERRORS = {error.name: error for error in (ERROR, _WOLF_ERROR, *_ERROR_OF.values())}
_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer", "description": "An API key or a login token."},
    "wolf": {"type": "apiKey", "in": "header", "name": "x-rbac-token", "description": "The same."},
}


class OpenApi:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._built: Cache[None, tuple[bytes, bytes, str]] = Cache(self._build, CACHE_SECONDS)

    async def get(self, request: Request) -> Response:
        plain, packed, tag = await self._built.get(None)
        headers = {"etag": tag, "vary": "accept-encoding", "cache-control": "no-cache"}
        if tag in request.headers.get("if-none-match", ""):
            return Response(None, 304, headers)
        return gzipped_if_accepted(request, plain, packed, headers, JSON)

    async def _build(self, _: None) -> tuple[bytes, bytes, str]:
        plain = msgspec.json.encode(document(await self._bus.ask(GetSignatures())))
        return plain, gzip.compress(plain), f'W/"{hashlib.sha256(plain).hexdigest()[:32]}"'


def document(declared: Signatures) -> Json:
    schemas = Schemas()
    schemas.add(declared.schemas)
    # The gateway's come last: it takes other arguments than the operations that it wraps.
    signatures = [*declared.signatures, *(route.signature(schemas) for route in OWN_ROUTES)]
    by_route = {(_PARAMETER.sub(r"{\1}", s.endpoint.path), s.endpoint.method.lower()): s for s in signatures}
    paths: dict[str, Json] = defaultdict(dict)
    names: set[str] = set()
    for (path, verb), signature in by_route.items():
        name = signature.endpoint.operation
        unique = f"{name}_by_{verb}" if name in names else name
        names.add(name)
        paths[path][verb] = {"operationId": unique} | _about(signature) | _request(signature)
        paths[path][verb]["responses"] = _responses(signature, schemas)
    errors = {
        name: {"description": "A refusal or a failure.", "content": {JSON: {"schema": schemas.of(shape)}}}
        for name, shape in _ERRORS.items()
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Deputy", "version": version("deputy")},
        "security": [{name: []} for name in _SCHEMES],
        "paths": _tidy(dict(sorted(paths.items()))),
        "components": {
            "schemas": _tidy(schemas.named),
            "responses": _tidy(errors),
            "securitySchemes": _SCHEMES,
        },
    }


def _tidy(part: Any) -> Any:
    """Leaving an argument out is not sending null, and generators take a bare object for an empty one."""
    if not isinstance(part, dict):
        return [*map(_tidy, part)] if isinstance(part, list) else part
    is_bare = part.get("type") == "object" and "properties" not in part
    kept = {key: _tidy(value) for key, value in part.items() if (key, value) != ("default", None)}
    return {"additionalProperties": True} | kept if is_bare else kept


def _about(signature: Signature) -> Json:
    needs = signature.endpoint.needs
    about: Json = {"description": signature.description, "x-tier": needs.name.lower()}
    about |= {"x-permissions": signature.permissions} if signature.permissions else {}
    return about | ({"security": []} if needs is Tier.PUBLIC else {})


def _request(signature: Signature) -> Json:
    endpoint, takes = signature.endpoint, signature.takes
    fields, in_path = dict(takes.get("properties", {})), _PARAMETER.findall(endpoint.path)
    required = [name for name in takes.get("required", ()) if name not in in_path]
    parameters = [_parameter(name, "path", fields.pop(name, {"type": "string"}), True) for name in in_path]
    is_upload, body = endpoint.operation in UPLOADS, None
    if is_upload:
        del fields["content"]
        binary = {"schema": {"type": "string", "format": "binary"}}
        body = {"required": True, "content": {"application/octet-stream": binary}}
    if is_upload or endpoint.method == "GET":
        parameters += [_parameter(name, "query", field, name in required) for name, field in fields.items()]
    elif fields or takes.get("additionalProperties"):
        schema = takes | {"properties": fields, "required": required}
        body = {"required": bool(required), "content": {JSON: {"schema": schema}}}
    return ({"parameters": parameters} if parameters else {}) | ({"requestBody": body} if body else {})


def _parameter(name: str, place: str, schema: Json, required: bool) -> Json:
    """An address has no way to say null."""
    if choices := [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]:
        rest = {key: value for key, value in schema.items() if key != "anyOf"}
        schema = (choices[0] if len(choices) == 1 else {"anyOf": choices}) | rest
    is_nested = schema.get("type") == "object" or "$ref" in schema.get("items", ())
    form = {"content": {JSON: {"schema": schema}}} if is_nested else {"schema": schema}
    return {"name": name, "in": place} | form | ({"required": True} if required else {})


def _responses(signature: Signature, schemas: Schemas) -> Json:
    path, answers = signature.endpoint.path, signature.answers
    error = _ERROR_OF.get(signature.endpoint.operation, ERROR)
    if path.startswith("/wolf/"):
        error, envelope = _WOLF_ERROR, schemas.of(ENVELOPE)
        answers = envelope | {"properties": envelope["properties"] | {"data": answers}}
    responses: Json = {}
    for status, shapes in OTHER_ANSWERS.get(signature.endpoint.operation, {200: {}}).items():
        content = {JSON: {"schema": answers}} if status == 200 and JSON not in shapes else {}
        content |= {media: {"schema": schemas.of(shape)} for media, shape in shapes.items() if shape}
        responses[str(status)] = {"description": HTTPStatus(status).phrase, "content": content}
    return responses | {"default": {"$ref": f"#/components/responses/{error.name}"}}
