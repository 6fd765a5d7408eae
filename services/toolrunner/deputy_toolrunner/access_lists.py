"""What a caller holds, in the spelling of the `access` list of a workflow or of knowledge."""

from deputy.cache import Cache
from deputy.identity import Caller, Credential, Tier
from deputy.messages.knowledge import Holds
from deputy.mongo import transaction
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.ledger import Ledger
from deputy_toolrunner.rights import rights_in


async def holds_of(ledger: Ledger, caller: Caller) -> Holds:
    """Identifying the caller has just read the version, so this is as new as the caller is."""
    if caller.tier is Tier.SUPER:
        return None
    return await _held.get((ledger, caller.credential, ledger.versions[caller.environment]))


async def _look_up(ledger: Ledger, credential: Credential) -> frozenset[str]:
    database, environment = ledger.database, credential.environment
    rights = await transaction(database, lambda s: rights_in(Directory(database, environment, s), credential))
    name = rights.caller.username  # which must not pass for APP/PERMISSION
    return rights.permissions if "/" in name else rights.permissions | {name}


_held: Cache[tuple[Ledger, Credential, int], frozenset[str]] = Cache(lambda key: _look_up(*key[:2]), 60)
