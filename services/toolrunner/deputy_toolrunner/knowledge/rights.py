"""What a caller holds, in the spelling of an `access` list."""

from deputy.cache import Cache
from deputy.identity import Caller, Tier
from deputy.messages.knowledge import Holds
from deputy.mongo import Session, transaction
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.identity.credentials import identify
from deputy_toolrunner.ledger import Ledger
from deputy_toolrunner.operation import Context
from deputy_toolrunner.rbac.holdings import holdings, roles_in
from deputy_toolrunner.tables import USER_ROLES


async def holds_of(context: Context) -> Holds:
    """Identifying the caller has just read the version, so this is as new as the caller is."""
    caller, ledger = context.caller, context.ledger
    if caller.tier is Tier.SUPER:
        return None
    return await _held.get((ledger, caller, ledger.versions[caller.environment]))


async def _look_up(ledger: Ledger, known: Caller) -> frozenset[str]:
    async def read(session: Session) -> frozenset[str]:
        directory = Directory(ledger.database, known.environment, session)
        caller = await identify(directory, known.credential)
        # The first slash ends an application's id, so a name that has one could pass for something else.
        apps = [app for app in caller.apps if "/" not in app]
        grants = await directory.find(USER_ROLES, {"userID": caller.user, "appID": {"$in": apps}})
        roles = await roles_in(grants, directory)
        pairs = {f"{grant['appID']}/{held}" for grant in grants for held in holdings(grant, roles)}
        return frozenset(pairs if "/" in caller.username else {*pairs, caller.username})

    return await transaction(ledger.database, read)


_held: Cache[tuple[Ledger, Caller, int], frozenset[str]] = Cache(lambda key: _look_up(*key[:2]), 60)
