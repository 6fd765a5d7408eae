"""Reading another person's conversations. It needs ai:read or a grant, and is logged before it is done."""

import time

from deputy.faults import Json
from deputy.identity import Scope
from deputy.messages.audit import Log, audited
from deputy.messages.memory import Conversation, FindConversation, no_such_conversation
from deputy_toolrunner.operation import Context
from deputy_toolrunner.rights import READ
from deputy_toolrunner.tables import USERS

PATH = "/api/v1/ai/conversations"


async def open_conversation(number: int, context: Context) -> tuple[Conversation, Scope]:
    """Also gives its owner."""
    environment = context.caller.environment
    conversation = await context.ledger.bus.ask(FindConversation(environment, number))
    if (owner := Scope(environment, conversation.user)) != context.caller.scope:
        await _admit(owner, context, number)
    return conversation, owner


async def open_listing(owner: Scope, context: Context) -> list[int] | None:
    """The conversations that the caller may see, or None for all of them."""
    if owner == context.caller.scope:
        return None
    numbers = [grant["conversation"] for grant in await _admit(owner, context)]
    return None if not numbers or None in numbers else numbers


async def _admit(owner: Scope, context: Context, number: int | None = None) -> list[Json]:
    """The grants that let the caller in. A holder of ai:read needs none."""
    caller, ledger, grants = context.caller, context.ledger, []
    if not (await context.rights()).has(READ):
        where: Json = {"env": owner.environment, "user": owner.user, "grantee": caller.user}
        where |= {"revoked": None, "until": {"$gt": time.time()}}
        where |= {} if number is None else {"conversation": {"$in": [None, number]}}
        grants = await ledger.database.conversation_grants.find(where).to_list(None)
        if not grants or not await context.directory.first(USERS, id=owner.user):
            raise no_such_conversation()
    event = audited(
        f"{context.id}.read",
        caller,
        await ledger.keys.get(caller.scope),
        {"owner": owner.user, "by": [grant["id"] for grant in grants] or [READ]},
        log=Log.CONSOLE,
        action="READ_CONVERSATION",
        resource=f"{PATH}?userId={owner.user}" if number is None else f"{PATH}/{number}",
        status=200,
        ip=context.ip,
        conversation=number,
    )
    await ledger.bus.publish(event, event.environment, id=event.id)
    return grants
