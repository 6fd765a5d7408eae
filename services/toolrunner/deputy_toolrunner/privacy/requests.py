"""What a user, or a super user, may ask about everything held on that user. No model is offered these."""

import time
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from deputy.faults import Fault, Json, bad_argument, user_erased
from deputy.identity import Scope, Tier
from deputy.messages.audit import Log, entry_by
from deputy.messages.privacy import UserErased
from deputy.shapes import Named
from deputy_toolrunner.arguments import Arguments, Name, Number
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.identity.credentials import identify, tier_of
from deputy_toolrunner.keystore import owned_by
from deputy_toolrunner.ledger import Transaction
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.privacy import erasure
from deputy_toolrunner.rbac.lookups import missing
from deputy_toolrunner.tables import USERS

PATH = "/api/v1/users/{id}"
_PROGRESS = Named("Erasure", {"id": int, "status": Literal["erasing", "erased"], "waitsFor": [str]})


def _me_as_null(value: Any) -> Any:
    return None if value == "me" else value


class Whose(Arguments):
    id: Annotated[Number | None, BeforeValidator(_me_as_null)]

    def scope(self, context: Context) -> Scope:
        if self.id not in (None, context.caller.user):
            context.require(Tier.SUPER)
        return Scope(context.caller.environment, context.caller.user if self.id is None else self.id)


class Erase(Whose):
    confirm: Name


@operation(f"GET {PATH}/export", Tier.REGULAR)
async def export_user(args: Whose, context: Context) -> Json:
    """Download everything held about a user, or `me`, as JSON Lines. Another's needs a super user."""
    await _user(scope := args.scope(context), context.directory)
    if await context.ledger.database.erasures.find_one(owned_by(scope)):
        raise user_erased()
    # Once this has allowed and logged it, the gateway streams the rest from each service.
    start = {"type": "start", "format": 1, "environment": scope.environment, "user": scope.user}
    return start | {"at": int(time.time())}


@operation(f"POST {PATH}/erasure", Tier.REGULAR, Effect.OWN, hides=("confirm",), answers=_PROGRESS)
async def erase_user(args: Erase, context: Context) -> Json:
    """Erase a user, or `me`, for good. `confirm` is their username, or the id of one who is deleted."""
    ledger, caller, scope = context.ledger, context.caller, args.scope(context)

    async def begin(transaction: Transaction) -> None:
        directory = transaction.directory()
        context.caller = await identify(directory, caller.credential)
        user = await _user(args.scope(context), directory)
        if await ledger.database.erasures.find_one(owned_by(scope), session=transaction.session):
            return
        if user and tier_of(user) is Tier.SUPER:
            raise Fault(
                403, "ERR_PERMISSION_DENY", "A super user cannot be erased. Take that tier away first."
            )
        if args.confirm != (user["username"] if user else str(scope.user)):
            what = "the user's username" if user else "the user's id, since they have no username"
            raise bad_argument("confirm", f"must be {what}. Erasure cannot be undone")
        notice = entry_by(
            caller, log=Log.ERASURES, action="ERASE_USER", resource=str(scope.user), status=200, ip=context.ip
        )
        await erasure.begin(transaction, scope, notice)

    await ledger.transact(scope.environment, begin)
    await ledger.bus.tell(UserErased(scope))
    return await _progress(scope, context)


@operation(f"GET {PATH}/erasure", Tier.SUPER, logged=False, answers=_PROGRESS)
async def get_erasure(args: Whose, context: Context) -> Json:
    """Show which services an erasure still waits for."""
    return await _progress(args.scope(context), context)


async def _progress(scope: Scope, context: Context) -> Json:
    if not (job := await context.ledger.database.erasures.find_one(owned_by(scope))):
        raise Fault(404, "ERR_ERASURE_NOT_FOUND", f"The user {scope.user} has not been erased.")
    return {"id": scope.user, "status": "erasing" if job["left"] else "erased", "waitsFor": job["left"]}


async def _user(scope: Scope, directory: Directory) -> Json | None:
    """None for one who was deleted, or a guest. An id that nobody has had is refused."""
    database, session = directory.database, directory.session
    if scope.user < -1:
        known = await database.keys.find_one(owned_by(scope), session=session)
    else:
        counted = {"_id": scope.environment, "counters.users": {"$gte": scope.user}}
        known = await database.environments.find_one(counted, session=session) if scope.user > 0 else None
    if not known:
        raise missing(USERS, scope.user, is_target=True)
    return await directory.first(USERS, id=scope.user)
