"""Tenants, each with a first user called root."""

import time
from typing import Annotated, Literal

from pydantic import Field, SecretStr

from deputy import mongo
from deputy.faults import Fault, Json, bad_argument, denied, no_environment
from deputy.identity import DEFAULT_ENVIRONMENT, ENVIRONMENT_ID, Caller, Tier
from deputy.messages.audit import Audited, Log, audited, entry_by
from deputy.messages.toolrunner import ResetRootPassword
from deputy.mongo import Database
from deputy.shapes import Named
from deputy_toolrunner.arguments import Arguments, Name, Password
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.identity.credentials import identify
from deputy_toolrunner.identity.passwords import hash_password, new_password
from deputy_toolrunner.ledger import Ledger, Transaction, living
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.privacy import deletion
from deputy_toolrunner.rbac.users import NEW_USER, ROOT_ID
from deputy_toolrunner.rights import is_operator
from deputy_toolrunner.tables import USERS

PATH = "/api/v1/environments"
EnvironmentId = Annotated[str, Field(pattern=f"^{ENVIRONMENT_ID}$")]
_STATUS = Literal["active", "deleting", "deleted"]
_ENVIRONMENT = Named(
    "Environment",
    {"id": str, "status": _STATUS, "waitsFor": [str], "createTime": int | None, "deleteTime": int | None},
)


class CreateEnvironment(Arguments):
    id: EnvironmentId
    rootPassword: Password


class DeleteEnvironment(Arguments):
    id: EnvironmentId
    confirm: Name


def require_operator(caller: Caller) -> None:
    if not is_operator(caller):
        raise denied(
            "ERR_NEED_DEFAULT_ENVIRONMENT", "Only a super user of the default environment may do this."
        )


@operation(f"POST {PATH}", Tier.SUPER, Effect.WRITE, answers={"id": str})
async def create_environment(args: CreateEnvironment, context: Context) -> Json:
    """Make a tenant that shares nothing with the others. For super users of the default environment."""
    require_operator(context.caller)
    directory = Directory(context.directory.database, args.id, context.directory.session)
    if not await _create(directory, args.rootPassword):
        message = f"There is already an environment {args.id!r}."
        if not await directory.database.environments.find_one(living(args.id), session=directory.session):
            message = f"The environment {args.id!r} was deleted, and an id is never used again."
        raise Fault(409, "ERR_ENVIRONMENT_EXIST", message, field="id")
    return {"id": args.id}


@operation(f"GET {PATH}", Tier.SUPER, logged=False, answers={"items": [_ENVIRONMENT]})
async def list_environments(_: Arguments, context: Context) -> Json:
    """List the tenants, deleted ones too. For the operator."""
    require_operator(context.caller)
    return {
        "items": [_view(row) async for row in context.ledger.database.environments.find(sort=[("_id", 1)])]
    }


@operation(f"DELETE {PATH}/{{id}}", Tier.SUPER, Effect.OWN, answers=_ENVIRONMENT)
async def delete_environment(args: DeleteEnvironment, context: Context) -> Json:
    """Delete a tenant and all that it holds, for good. For the operator. `confirm` is its id again."""
    ledger, caller = context.ledger, context.caller
    require_operator(caller)
    if args.id == DEFAULT_ENVIRONMENT:
        raise bad_argument("id", "the default environment cannot be deleted")
    if args.confirm != args.id:
        raise bad_argument("confirm", "must be the environment's id. Deleting it cannot be undone")

    async def begin(transaction: Transaction) -> Json:
        require_operator(await identify(transaction.directory(), caller.credential))
        if await deletion.begin(transaction, args.id):
            what: Json = {"action": "DELETE_ENVIRONMENT", "resource": args.id, "status": 200}
            entry = entry_by(caller, log=Log.ERASURES, ip=context.ip, **what)
            transaction.audit(Audited(caller.environment, context.id, [entry]))
        row = await ledger.database.environments.find_one({"_id": args.id}, session=transaction.session)
        if not row:
            raise no_environment(args.id)
        return row

    row = await ledger.transact(caller.environment, begin)
    await deletion.announce(ledger, row)
    return _view(row)


def _view(row: Json) -> Json:
    status = "deleting" if row.get("left") else "deleted" if "deleteTime" in row else "active"
    times = {name: row.get(name) for name in ("createTime", "deleteTime")}
    return {"id": row["_id"], "status": status, "waitsFor": row.get("left", [])} | times


async def ensure_default(database: Database, root_password: SecretStr | None) -> None:
    """With no password, root cannot sign in until one is set from the host."""

    await mongo.transaction(
        database, lambda session: _create(Directory(database, DEFAULT_ENVIRONMENT, session), root_password)
    )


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


async def _create(directory: Directory, root_password: SecretStr | None) -> bool:
    created = await directory.database.environments.update_one(
        {"_id": directory.environment},
        {"$setOnInsert": {"version": 1, "createTime": int(time.time())}},
        upsert=True,
        session=directory.session,
    )
    if created.upserted_id is None:
        return False
    hashed = await hash_password(root_password) if root_password else None
    root = {"username": "root", "nickname": "root", "manager": "super", "password": hashed}
    await directory.insert(USERS, NEW_USER | root)
    return True
