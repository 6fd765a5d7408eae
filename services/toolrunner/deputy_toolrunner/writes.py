"""The steps of a write inside its transaction, the same for a direct call, a preview and an approved plan."""

from msgspec.structs import replace

from deputy.identity import Caller, Credential
from deputy_toolrunner.call import Call, Result
from deputy_toolrunner.definitions.rows import settle_definitions
from deputy_toolrunner.definitions.store import digest_in_force
from deputy_toolrunner.directory import Change
from deputy_toolrunner.identity.credentials import identify
from deputy_toolrunner.images import save_images
from deputy_toolrunner.ledger import Outcome, Transaction
from deputy_toolrunner.operation import Context


async def context_in(transaction: Transaction, call: Call, credential: Credential) -> Context:
    """With the caller's rights as they stand inside the transaction."""
    directory = transaction.directory()
    ledger, origin = transaction.ledger, call.origin
    digest = origin.definitions if origin else await digest_in_force(ledger.database, transaction.environment)
    caller = replace(await identify(directory, credential), definitions=digest)
    return Context(call.id, caller, directory, ledger, call.ip)


async def apply(transaction: Transaction, call: Call, credential: Credential) -> tuple[Result, list[Change]]:
    context = await context_in(transaction, call, credential)
    result = await call.invoke(context)
    await settle_definitions(context)
    return result, context.directory.changes


async def record(
    transaction: Transaction,
    call: Call,
    caller: Caller,
    result: Result,
    changes: list[Change],
    secret_seconds: float,
    plan: str | None = None,
) -> None:
    key = await transaction.ledger.keys.get(caller.scope)
    outcome = Outcome(result.hidden, held_in=call.origin.run if plan and call.origin else None)
    await transaction.settle(call.row, call.asked, caller.user, outcome)
    step = len(transaction.letters)  # grows with each call of a plan
    await save_images(transaction, caller, changes, call=call.id, operation=call.name, plan=plan, step=step)
    transaction.audit(call.event(caller, key, outcome, plan, "approved" if plan else None))
    if result.revealed != result.hidden:
        await transaction.blobs.put(f"secrets.{call.id}", key.seal(result.revealed), secret_seconds)


async def stored_secrets(transaction: Transaction, call: str, caller: Caller, *, keep: bool = True) -> bytes:
    """A settled call's result with its secrets, or nothing if it had none or they are gone."""
    if not (sealed := await transaction.blobs.get(f"secrets.{call}")):
        return b""
    if not keep:
        await transaction.blobs.delete(f"secrets.{call}")
    return (await transaction.ledger.keys.get(caller.scope)).open(sealed, bytes)
