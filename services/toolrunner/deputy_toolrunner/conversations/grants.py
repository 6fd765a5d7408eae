"""An owner lets one person read one conversation, or all of them, for a while.

They are not directory rows, so that undo cannot bring a revoked one back.
"""

import time
from typing import Literal

from pydantic import AwareDatetime

from deputy.faults import Fault, Json, bad_argument
from deputy.identity import Scope, Tier
from deputy.messages.memory import GetConversation
from deputy.sealing import Key
from deputy.shapes import Named, page
from deputy.views import iso
from deputy_toolrunner.arguments import Arguments, ByName, Name, Number
from deputy_toolrunner.keystore import owned_by
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.listing import Page
from deputy_toolrunner.rbac.lookups import existing
from deputy_toolrunner.tables import USERS

PATH = "/api/v1/ai/conversation-grants"
MAX_DAYS = 30
_GRANT = Named(
    "ConversationGrant",
    {
        **dict.fromkeys(("id", "reason", "valid_from", "valid_until"), str),
        "status": Literal["active", "expired", "revoked"],
        "granted_by": int,
        "granted_to": int,
        "conversation_id": int | None,
        "revoked_at": str | None,
    },
)


class CreateGrant(Arguments):
    username: Name
    reason: Name
    validUntil: AwareDatetime
    conversationId: Number | None = None
    allConversations: bool = False  # said outright, so that a misspelt id does not share everything


@operation(f"POST {PATH}", Tier.REGULAR, Effect.WRITE, answers=_GRANT)
async def create_conversation_grant(args: CreateGrant, context: Context) -> Json:
    """Let someone read one of the caller's conversations, or all of them, for up to 30 days."""
    caller, ledger, now = context.caller, context.ledger, int(time.time())
    if not 0 < (until := int(args.validUntil.timestamp())) - now <= MAX_DAYS * 86400:
        raise bad_argument("validUntil", f"must be within the next {MAX_DAYS} days")
    if args.allConversations == (args.conversationId is not None):
        raise bad_argument("conversationId", "give either this or allConversations")
    if args.conversationId is not None:
        await ledger.bus.ask(GetConversation(caller.scope, args.conversationId))
    if (grantee := (await existing(context, USERS, username=args.username))["id"]) == caller.user:
        raise bad_argument("username", "must be someone else's")
    key = await ledger.keys.get(caller.scope)
    grant = owned_by(caller.scope) | {
        "id": f"cg_{context.id}",
        "grantee": grantee,
        "conversation": args.conversationId,
        "reason": key.seal(args.reason),
        "from": now,
        "until": until,
        "revoked": None,
    }
    await ledger.database.conversation_grants.insert_one(grant, session=context.directory.session)
    return grant_view(grant, key)


@operation(f"GET {PATH}", Tier.REGULAR, logged=False, answers=page(_GRANT))
async def list_conversation_grants(args: Page, context: Context) -> Json:
    """List the grants that the caller gave or received, newest first."""
    caller, ledger = context.caller, context.ledger
    where = {"$or": [{"env": caller.environment, side: caller.user} for side in ("user", "grantee")]}
    stored = ledger.database.conversation_grants
    rows = await stored.find(where, sort=[("_id", -1)], skip=args.skip, limit=args.limit).to_list(None)
    items = [grant_view(row, await ledger.keys.get(Scope(caller.environment, row["user"]))) for row in rows]
    return {"items": items, "total": await stored.count_documents(where)}


@operation(f"DELETE {PATH}/{{id}}", Tier.REGULAR, Effect.WRITE, answers=_GRANT)
async def revoke_conversation_grant(args: ByName, context: Context) -> Json:
    """End a grant that the caller gave."""
    grant = await context.ledger.database.conversation_grants.find_one_and_update(
        owned_by(context.caller.scope) | {"id": args.id},
        [{"$set": {"revoked": {"$ifNull": ["$revoked", int(time.time())]}}}],
        return_document=True,
        session=context.directory.session,
    )
    if not grant:
        raise Fault(404, "ERR_GRANT_NOT_FOUND", "You gave no such grant.")
    return grant_view(grant, await context.ledger.keys.get(context.caller.scope))


def grant_view(grant: Json, key: Key) -> Json:
    return {
        "id": grant["id"],
        "status": "revoked" if grant["revoked"] else "active" if time.time() < grant["until"] else "expired",
        "granted_by": grant["user"],
        "granted_to": grant["grantee"],
        "conversation_id": grant["conversation"],
        "reason": key.open(grant["reason"], str),
        "valid_from": iso(grant["from"]),
        "valid_until": iso(grant["until"]),
        "revoked_at": grant["revoked"] and iso(grant["revoked"]),
    }
