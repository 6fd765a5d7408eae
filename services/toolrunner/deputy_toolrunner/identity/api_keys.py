import time
from typing import Annotated

from pydantic import Field, SecretStr

from deputy.faults import Fault, Json
from deputy.identity import Credential, Scope, Tier
from deputy.sealing import signing_secret
from deputy.shapes import Named, page
from deputy_toolrunner.arguments import Arguments, ByName, Name, Number
from deputy_toolrunner.identity.credentials import issue
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.tables import CREDENTIALS

TEN_YEARS = 3650 * 24 * 3600
_KEY = Named(
    "ApiKey", {"id": str, "name": str, "createTime": int, "expiresAt": int | None, "delegates": bool}
)
_NEW_KEY = Named("NewApiKey", _KEY.shape | {"key": str, "signingSecret?": str})


class CreateKey(Arguments):
    name: Name
    expiresIn: Annotated[Number, Field(ge=1, le=TEN_YEARS)] | None = None  # seconds
    delegates: bool = False


@operation("POST /api/v1/keys", Tier.REGULAR, Effect.WRITE, answers=_NEW_KEY)
async def create_key(args: CreateKey, context: Context) -> Json:
    """Make an API key that acts as the caller, or one that `delegates` for a front end. It is shown once."""
    if args.delegates:
        context.require(Tier.SUPER)
    expires = args.expiresIn and int(time.time()) + args.expiresIn
    parent = await context.directory.first(CREDENTIALS, digest=context.caller.credential.digest)
    if parent and parent["kind"] == "key" and parent["expiresAt"]:  # a key cannot renew itself
        expires = min(expires or parent["expiresAt"], parent["expiresAt"])
    owner = {"id": context.caller.user}
    key, row = await issue(context.directory, owner, "key", expires, name=args.name, delegates=args.delegates)
    created = {"key": key} | _view(row)
    if args.delegates:
        shared = await context.ledger.keys.get(Scope(context.caller.environment))
        created["signingSecret"] = SecretStr(signing_secret(shared, Credential.parse(key.get_secret_value())))
    return created


@operation("GET /api/v1/keys", Tier.REGULAR, answers=page(_KEY))
async def list_keys(_: Arguments, context: Context) -> Json:
    """List the caller's API keys."""
    rows = await context.directory.find(CREDENTIALS, _own_keys(context), sort=[("id", 1)])
    return {"items": [_view(row) for row in rows], "total": len(rows)}


@operation("DELETE /api/v1/keys/{id}", Tier.REGULAR, Effect.WRITE, answers={"id": str})
async def revoke_key(args: ByName, context: Context) -> Json:
    """Revoke one of the caller's API keys."""
    if not await context.directory.delete(CREDENTIALS, id=args.id, **_own_keys(context)):
        raise Fault(404, "ERR_KEY_NOT_FOUND", f"You have no API key with the id {args.id!r}.")
    return {"id": args.id}


def _own_keys(context: Context) -> Json:
    return {"userID": context.caller.user, "kind": "key"}


def _view(row: Json) -> Json:
    shown = {name: row[name] for name in ("id", "name", "createTime", "expiresAt")}
    return shown | {"delegates": bool(row.get("delegates"))}
