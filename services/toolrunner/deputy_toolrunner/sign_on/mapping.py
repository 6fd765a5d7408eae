"""Gives a user what their groups map to, and takes back what only their former groups gave.

An identity's `given` lists what the mapping added: `roles` as APP/ROLE, `apps`, and a `tier` in place of
`ownTier`. Whatever the user already had is never listed, and so never taken.
"""

import logging

from deputy.faults import Json
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.tables import IDENTITIES, ROLES, USER_ROLES, USERS

log = logging.getLogger(__name__)

NOTHING: Json = {"roles": [], "apps": [], "tier": None, "ownTier": None}
_TIERS = (None, "admin", "super")


async def apply_mapping(directory: Directory, user: Json, identity: Json, grants: set[str]) -> Json:
    """Returns the user as they now are."""
    before = identity["given"]
    wanted = await _existing_roles(directory, grants - {*_TIERS})
    roles, granted_in = await _set_roles(directory, user["id"], {*before["roles"]}, wanted)

    # Membership stays while a hand-made grant needs it.
    had = user["appIDs"] or []
    own_apps = {*had} - {*before["apps"]}
    apps = ({*map(_app_of, wanted)} | ({*had} & granted_in)) - own_apps

    own_tier = before["ownTier"] if before["tier"] and user["manager"] == before["tier"] else user["manager"]
    tier = max([own_tier, *grants.intersection(_TIERS)], key=_TIERS.index)

    member_of = [app for app in had if app in own_apps | apps] + sorted(apps - {*had})
    if (member_of, tier) != (had, user["manager"]):
        user = await directory.update(USERS, user, {"appIDs": member_of, "manager": tier})
    given = NOTHING | {"roles": sorted(roles), "apps": sorted(apps)}
    given |= {"tier": tier, "ownTier": own_tier} if tier != own_tier else {}
    if given != before:
        await directory.update(IDENTITIES, identity, {"given": given})
    return user


async def _existing_roles(directory: Directory, names: set[str]) -> set[str]:
    keys = [dict(zip(ROLES.key, name.split("/", 1), strict=True)) for name in names]
    found = {f"{app}/{role}" for app, role in await directory.like(ROLES, keys)}
    for name in names - found:
        log.warning("DEPUTY_OIDC_GROUPS names the role %r, which does not exist", name)
    return found


async def _set_roles(
    directory: Directory, user: int, earlier: set[str], wanted: set[str]
) -> tuple[set[str], set[str]]:
    """Returns the roles that are now the mapping's, and the applications in which anything is granted."""
    given, granted_in = set[str](), set[str]()
    for app in sorted({*map(_app_of, earlier | wanted)}):
        row = await directory.first(USER_ROLES, appID=app, userID=user)
        held = (row and row["roleIDs"]) or []
        own = [role for role in held if f"{app}/{role}" not in earlier]
        added = {name.removeprefix(f"{app}/") for name in wanted if _app_of(name) == app} - {*own}
        given |= {f"{app}/{role}" for role in added}
        roles = own + sorted(added)
        if not row and roles:
            await directory.insert(
                USER_ROLES, {"appID": app, "userID": user, "roleIDs": roles, "permIDs": []}
            )
        elif row and {*roles} != {*held}:
            await directory.update(USER_ROLES, row, {"roleIDs": roles})
    for row in await directory.find(USER_ROLES, {"userID": user}):
        granted_in |= {row["appID"]} if row["roleIDs"] or row["permIDs"] else set()
    return given, granted_in


def _app_of(role: str) -> str:
    return role.partition("/")[0]
