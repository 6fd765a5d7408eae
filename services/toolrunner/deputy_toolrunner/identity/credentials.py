"""Login tokens and API keys. Only their digests are stored."""

import hashlib
from datetime import UTC, datetime
from typing import Literal

from msgspec.structs import replace
from pydantic import SecretStr

from deputy.faults import Json, bad_credential, denied
from deputy.identity import Caller, Credential, Tier, new_secret
from deputy.messages.base import new_id
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.identity.passwords import hash_password
from deputy_toolrunner.tables import CREDENTIALS, USERS

_TIERS = {"super": Tier.SUPER, "admin": Tier.ADMIN}


def tier_of(user: Json) -> Tier:
    return _TIERS.get(user["manager"], Tier.REGULAR)


def stamp_of(user: Json) -> str:
    """Changes with the password, which ends every login token made under the old one."""
    return hashlib.sha256((user.get("password") or "").encode()).hexdigest()[:32]


def caller_of(user: Json, credential: Credential, expires: int | None = None) -> Caller:
    apps = tuple(user["appIDs"] or ())
    return Caller(credential, user["id"], user["username"], user["nickname"], tier_of(user), apps, expires)


async def issue(
    directory: Directory,
    user: Json,
    kind: Literal["token", "key"],
    expires: int | None,
    **about: str | None,
) -> tuple[SecretStr, Json]:
    secret = new_secret(directory.environment)
    row = {
        "id": new_id(),
        "userID": user["id"],
        "kind": kind,
        "expiresAt": expires,
        "digest": Credential.parse(secret).digest,
    } | about
    if kind == "token" and expires:  # MongoDB clears away expired tokens; expired keys stay listed
        row |= {"stamp": stamp_of(user), "expires": datetime.fromtimestamp(expires, UTC)}
    return SecretStr(secret), await directory.insert(CREDENTIALS, row)


async def identify(directory: Directory, credential: Credential) -> Caller:
    row = await directory.first(CREDENTIALS, digest=credential.digest)
    user = row and await directory.first(USERS, id=row["userID"])
    if not row or not user or (row["kind"] == "token" and row["stamp"] != stamp_of(user)):
        raise bad_credential()
    if user["status"] != 0:
        raise denied("ERR_USER_DISABLED", "This user is disabled.")
    caller = caller_of(user, credential, row["expiresAt"]).unless_expired()
    if app := row["appID"]:
        if app not in caller.apps:
            raise bad_credential()
        return replace(caller, tier=Tier.APP, apps=(app,))
    return caller


async def set_password(directory: Directory, user: Json, password: SecretStr, by: Credential) -> None:
    """Whoever changes their own password stays signed in. Their other login tokens end."""
    user = await directory.update(USERS, user, {"password": await hash_password(password)})
    if own := await directory.first(CREDENTIALS, digest=by.digest, userID=user["id"]):
        await directory.note(CREDENTIALS, own, {"stamp": stamp_of(user)})
