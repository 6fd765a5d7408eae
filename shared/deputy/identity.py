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
_SECRET = re.compile(rf"deputy_({ENVIRONMENT_ID})_[0-9a-f]{{48}}")


class Tier(IntEnum):
    PUBLIC = 0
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

    @staticmethod
    def parse(secret: str) -> "Credential":
        if not (match := _SECRET.fullmatch(secret)):
            raise bad_credential()
        return Credential(match[1], hashlib.sha256(secret.encode()).hexdigest())


def new_secret(environment: str) -> str:
    return f"deputy_{environment}_{secrets.token_hex(24)}"


class Caller(Struct, frozen=True):
    credential: Credential
    user: int
    username: str
    nickname: str
    tier: Tier
    apps: tuple[str, ...] = ()
    expires: int | None = None
    definitions: str = ""  # the digest of those in force when the caller was identified

    @property
    def environment(self) -> str:
        return self.credential.environment

    @property
    def scope(self) -> Scope:
        return Scope(self.environment, self.user)

    def unless_expired(self) -> "Caller":
        """Checked on every use, since a cached caller can outlive its credential."""
        if self.expires is not None and self.expires <= time.time():
            raise bad_credential()
        return self

    @staticmethod
    def anonymous(environment: str) -> "Caller":
        return Caller(Credential(environment, ""), -1, "none", "none", Tier.PUBLIC)
