"""What a caller holds through roles and grants, for everything that definitions guard."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from deputy.identity import DEFAULT_ENVIRONMENT, Caller, Credential, Tier
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.identity.credentials import identify
from deputy_toolrunner.rbac.holdings import holdings, roles_in
from deputy_toolrunner.tables import USER_ROLES

OWN_APP = "deputy"  # its permissions govern agents and objects, and everyone counts as its member
CHAT, APPROVE, AUTHOR, READ = "ai:chat", "ai:approve", "ai:author", "ai:read"
AI_PERMISSIONS = {
    CHAT: "Chat with agents",
    APPROVE: "Approve changes to definitions",
    AUTHOR: "Define agents, skills and tools",
    READ: "Read conversations and pending actions",
}


@dataclass(frozen=True)
class Rights:
    caller: Caller
    permissions: frozenset[str]  # as APP/ID
    roles: frozenset[str]

    def has(self, permission: str) -> bool:
        return self.caller.tier is Tier.SUPER or _full(permission) in self.permissions

    def lacking(self, wanted: Iterable[str]) -> str | None:
        """The first that is held neither as a permission nor as a role."""
        return next((name for name in wanted if not (self.has(name) or _full(name) in self.roles)), None)

    def is_among(self, people: list[str]) -> bool:
        name = self.caller.username  # which must not pass for a user's id, or for APP/ROLE
        me = (str(self.caller.user), None if name.isdecimal() or "/" in name else name)
        return self.caller.tier is Tier.SUPER or any(who in me or _full(who) in self.roles for who in people)

    @property
    def role_names(self) -> list[str]:
        return sorted(role.removeprefix(f"{OWN_APP}/") for role in self.roles)

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr((sorted(self.permissions), sorted(self.roles))).encode()).hexdigest()[:16]


async def rights_of(caller: Caller, directory: Directory) -> Rights:
    # The first slash ends an application's id, so one that has a slash could pass for another.
    mine = {"userID": caller.user, "appID": {"$in": [OWN_APP, *(a for a in caller.apps if "/" not in a)]}}
    grants = await directory.find(USER_ROLES, mine) if caller.tier >= Tier.REGULAR else []
    roles = await roles_in(grants, directory)
    permissions = (f"{grant['appID']}/{id}" for grant in grants for id in holdings(grant, roles))
    return Rights(caller, frozenset(permissions), frozenset(f"{app}/{id}" for app, id in roles))


async def rights_in(directory: Directory, credential: Credential) -> Rights:
    """With the caller too as the directory's transaction sees them."""
    return await rights_of(await identify(directory, credential), directory)


def is_operator(caller: Caller) -> bool:
    return caller.environment == DEFAULT_ENVIRONMENT and caller.tier is Tier.SUPER


def _full(name: str) -> str:
    return name if "/" in name else f"{OWN_APP}/{name}"
