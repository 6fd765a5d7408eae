"""Login tokens and API keys. Only their digests are stored."""

import hashlib
from datetime import UTC, datetime
from typing import Literal

from msgspec.structs import replace
from pydantic import SecretStr

from deputy.faults import Fault, Json, bad_credential, denied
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
    **about: object,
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
    if credential.is_guest:
        return Caller.guest(credential)
    row = await directory.first(CREDENTIALS, digest=credential.digest)
    user = row and await directory.first(USERS, id=row["userID"])
    if not row or not user or (row["kind"] == "token" and row["stamp"] != stamp_of(user)):
        raise bad_credential()
    caller = caller_of(_enabled(user), credential, row["expiresAt"]).unless_expired()
    if row.get("delegates"):
        return replace(await _delegated(directory, caller), via=row["id"], has_key=True)
    if app := row["appID"]:
        if app not in caller.apps:
            raise bad_credential()
        return replace(caller, tier=Tier.APP, apps=(app,))
    return replace(caller, has_key=row["kind"] == "key")


async def _delegated(directory: Directory, owner: Caller) -> Caller:
    """A front end's key has the rights of the user that it names, and none of its own."""
    if owner.tier is not Tier.SUPER:
        raise denied(
            "ERR_NEED_SUPER_USER", "This key cannot act for others: its owner is no longer a super user."
        )
    if not (who := owner.credential.acts_for):
        return replace(owner, tier=Tier.PUBLIC, apps=())
    by_email = {"$expr": {"$eq": [{"$strcasecmp": ["$email", {"$literal": who}]}, 0]}}
    users = await directory.find(USERS, {"id": who} if isinstance(who, int) else by_email, limit=2)
    if len(users) != 1:
        which = "Several Deputy users have" if users else "No Deputy user has"
        what = f"the id {who}" if isinstance(who, int) else f"the email {who[:200]!r}"
        raise Fault(403, "ERR_IDENTITY_UNKNOWN", f"{which} {what}. A super user can put that right.")
    # By id from here on, so that a run stays this user's even if the address goes to another.
    return caller_of(_enabled(users[0]), replace(owner.credential, acts_for=users[0]["id"]), owner.expires)


def _enabled(user: Json) -> Json:
    if user["status"] != 0:
        raise denied("ERR_USER_DISABLED", "This user is disabled.")
    return user


async def set_password(directory: Directory, user: Json, password: SecretStr, by: Credential) -> None:
    """Whoever changes their own password stays signed in. Their other login tokens end."""
    user = await directory.update(USERS, user, {"password": await hash_password(password)})
    if own := await directory.first(CREDENTIALS, digest=by.digest, userID=user["id"]):
        await directory.note(CREDENTIALS, own, {"stamp": stamp_of(user)})
