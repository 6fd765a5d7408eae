"""Who is calling. The environment and the user come from the credential and from nowhere else."""

import hashlib
import re
import secrets
import time
from enum import IntEnum

from msgspec import Struct

from deputy.faults import bad_credential

DEFAULT_ENVIRONMENT = "default"
TOKEN_SECONDS = 30 * 24 * 3600
ENVIRONMENT_ID = "[a-z0-9][a-z0-9-]{0,39}"
SECRET_PREFIX = "deputy_"
EVERYONE, GUESTS = 0, -1  # holders of an allowance; each guest's own id is lower
_SECRET = re.compile(rf"{SECRET_PREFIX}({ENVIRONMENT_ID})_[0-9a-f]{{48}}")


class Tier(IntEnum):
    PUBLIC = -1
    GUEST = 0  # may run workflows, and no tool
    APP = 1  # signed in to one application, and to nothing of Deputy's own
    REGULAR = 2
    ADMIN = 3
    SUPER = 4


class Scope(Struct, frozen=True, array_like=True):
    """Whose content something is: one user's, or with no user, the environment's."""

    environment: str
    user: int = 0


class Credential(Struct, frozen=True, array_like=True):
    """An API key or login token. The secret itself never leaves the gateway."""

    environment: str
    digest: str
    acts_for: str | int = 0  # a front end's user: by email, and by id once identified
    is_guest: bool = False

    @staticmethod
    def parse(secret: str) -> "Credential":
        if not (match := _SECRET.fullmatch(secret)):
            raise bad_credential()
        return Credential(match[1], hashlib.sha256(secret.encode()).hexdigest())

    @staticmethod
    def of_guest(key: str) -> "Credential":
        return Credential(DEFAULT_ENVIRONMENT, hashlib.sha256(key.encode()).hexdigest(), is_guest=True)


def new_secret(environment: str) -> str:
    return f"{SECRET_PREFIX}{environment}_{secrets.token_hex(24)}"


class Allowance(Struct, frozen=True, array_like=True):
    """Limits on one user, on all guests together, or on a whole environment."""

    holder: int  # a user's id, GUESTS or EVERYONE
    turns_per_minute: int | None
    tokens_per_day: int | None


class Caller(Struct, frozen=True):
    credential: Credential
    user: int
    username: str
    nickname: str
    tier: Tier
    apps: tuple[str, ...] = ()
    expires: int | None = None
    definitions: str = ""  # the digest of those in force when the caller was identified
    rights: str = ""  # a digest of their grants, so that what depends on those can be cached by caller
    via: str | None = None  # the id of the front end's key, if that is the credential
    has_key: bool = False  # the credential is an API key, which lasts, and not a login token
    allowances: tuple[Allowance, ...] = ()

    @property
    def environment(self) -> str:
        return self.credential.environment

    @property
    def scope(self) -> Scope:
        return Scope(self.environment, self.user)

    @property
    def only_delegates(self) -> bool:
        """A front end that has not said for whom it acts."""
        return self.via is not None and not self.credential.acts_for

    def unless_expired(self) -> "Caller":
        """Checked on every use, since a cached caller can outlive its credential."""
        if self.expires is not None and self.expires <= time.time():
            raise bad_credential()
        return self

    @staticmethod
    def anonymous(environment: str) -> "Caller":
        return Caller(Credential(environment, ""), -1, "none", "none", Tier.PUBLIC)

    @staticmethod
    def guest(credential: Credential) -> "Caller":
        """Stored nowhere. The id is below every other, and still exact as a JSON number."""
        digits = credential.digest[:13]
        user, has_key = -2 - int(digits, 16), credential != Credential.of_guest("")
        return Caller(credential, user, f"guest-{digits[:8]}", "Guest", Tier.GUEST, has_key=has_key)
