"""Moves every data key to the newest master key. It can be cut short, and begun again, at any point."""

from contextlib import suppress

from deputy.faults import Fault, Unavailable
from deputy.identity import DEFAULT_ENVIRONMENT, Caller
from deputy.messages.audit import Audited, Log, entry_by
from deputy.messages.toolrunner import OtherMasterKey, RotateMasterKey
from deputy_toolrunner.keystore import Keystore
from deputy_toolrunner.ledger import Ledger

OBJECTION_SECONDS = 0.5


async def rotate(ledger: Ledger, keystore: Keystore, request: RotateMasterKey) -> int:
    with suppress(Unavailable):  # silence is consent
        await ledger.bus.ask(OtherMasterKey(keystore.newest), patience=OBJECTION_SECONDS)
        message = "The toolrunners do not all have the new master key yet. Give it to each, then try again."
        raise Fault(409, "ERR_MASTER_KEYS_DIFFER", message)
    if not (left := await keystore.rewrap_some()):
        host = Caller.anonymous(DEFAULT_ENVIRONMENT)
        entry = entry_by(host, log=Log.CONSOLE, action="HOST", resource="rotate-master-key", status=200)
        await ledger.bus.publish(
            Audited(host.environment, request.id, [entry]), host.environment, id=request.id
        )
    return left


async def has_other(keystore: Keystore, question: OtherMasterKey) -> bool:
    return keystore.newest != question.fingerprint
