"""Tenants, each with a first user called root."""

from typing import Annotated

from pydantic import Field, SecretStr

from deputy import mongo
from deputy.faults import Fault, Json, denied
from deputy.identity import DEFAULT_ENVIRONMENT, ENVIRONMENT_ID, Caller, Tier
from deputy.messages.audit import Log, audited
from deputy.messages.toolrunner import ResetRootPassword
from deputy.mongo import Database, Session
from deputy_toolrunner.arguments import Arguments, Password
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.identity.passwords import hash_password, new_password
from deputy_toolrunner.ledger import Ledger, Transaction
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.users import NEW_USER, ROOT_ID
from deputy_toolrunner.tables import USERS


class CreateEnvironment(Arguments):
    id: Annotated[str, Field(pattern=f"^{ENVIRONMENT_ID}$")]
    rootPassword: Password


@operation("POST /api/v1/environments", Tier.SUPER, Effect.WRITE)
async def create_environment(args: CreateEnvironment, context: Context) -> Json:
    """Make a tenant that shares nothing with the others. For super users of the default environment."""
    if context.caller.environment != DEFAULT_ENVIRONMENT:
        raise denied("ERR_NEED_DEFAULT_ENVIRONMENT", "Only the default environment may create others.")
    directory = Directory(context.directory.database, args.id, context.directory.session)
    if not await _found(directory, args.rootPassword):
        raise Fault(409, "ERR_ENVIRONMENT_EXIST", f"There is already an environment {args.id!r}.", field="id")
    return {"id": args.id}


async def ensure_default(database: Database, root_password: SecretStr | None) -> None:
    """With no password, root cannot sign in until one is set from the host."""

    async def found(session: Session) -> bool:
        return await _found(Directory(database, DEFAULT_ENVIRONMENT, session), root_password)

    await mongo.transaction(database, found)


async def reset_root_password(ledger: Ledger, request: ResetRootPassword) -> str | None:
    host = Caller.anonymous(request.environment)

    async def reset(transaction: Transaction) -> str | None:
        directory, key = transaction.directory(), await ledger.keys.get(host.scope)
        if earlier := await transaction.blobs.get(f"secrets.{request.id}"):
            return key.open(earlier, str)
        root = await directory.first(USERS, id=ROOT_ID)
        if not root or (request.only_if_unset and root["password"]):
            return None
        password = new_password()
        await directory.update(USERS, root, {"password": await hash_password(password)})
        await transaction.blobs.put(f"secrets.{request.id}", key.seal(password.get_secret_value()), 120)
        what: Json = {"action": "HOST", "resource": "reset-root-password", "status": 200}
        transaction.audit(audited(request.id, host, key, {}, log=Log.CONSOLE, **what))
        return password.get_secret_value()

    return await ledger.transact(request.environment, reset)


async def _found(directory: Directory, root_password: SecretStr | None) -> bool:
    created = await directory.database.environments.update_one(
        {"_id": directory.environment},
        {"$setOnInsert": {"version": 1}},
        upsert=True,
        session=directory.session,
    )
    if created.upserted_id is None:
        return False
    hashed = await hash_password(root_password) if root_password else None
    root = {"username": "root", "nickname": "root", "manager": "super", "password": hashed}
    await directory.insert(USERS, NEW_USER | root)
    return True
