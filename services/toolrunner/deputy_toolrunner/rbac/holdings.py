"""Which permissions people hold, and how a set of changes alters that."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct

from deputy.faults import Json
from deputy_toolrunner.directory import Change, Directory, net_changes
from deputy_toolrunner.tables import ROLES, USER_ROLES, USERS, Identity, Table

DIRECT = "a direct grant"


class Shift(Struct, frozen=True):
    appID: str
    permID: str
    gain: list[str]  # usernames
    lose: list[str]


def holdings(grant: Json | None, roles: Mapping[Identity, Json]) -> dict[str, list[str]]:
    """Each permission of a grant, with what it comes through. `roles` are by their identity."""
    through: defaultdict[str, list[str]] = defaultdict(list)
    if grant:
        for permission in dict.fromkeys(grant["permIDs"] or ()):
            through[permission].append(DIRECT)
        for id in dict.fromkeys(grant["roleIDs"] or ()):
            for permission in dict.fromkeys(roles.get((grant["appID"], id), {}).get("permIDs") or ()):
                through[permission].append(f"the role {id}")
    return dict(through)


async def roles_in(grants: list[Json], directory: Directory) -> dict[Identity, Json]:
    named = {(grant["appID"], id) for grant in grants for id in grant["roleIDs"] or ()}
    return await directory.like(ROLES, [{"appID": app, "id": id} for app, id in named])


def may_sign_in(user: Json | None, app: str) -> bool:
    return user is not None and user["status"] == 0 and app in (user["appIDs"] or ())


async def shifts(changes: list[Change], directory: Directory) -> list[Shift]:
    """Who gains and loses what. The changes have been made in `directory`."""
    changes = net_changes(change for change in changes if change.table in (USERS, ROLES, USER_ROLES))

    def undone(table: Table, rows: dict[Identity, Json]) -> dict[Identity, Json]:
        earlier = rows | {table.identity(c.row): c.before for c in changes if c.table is table}
        return {key: row for key, row in earlier.items() if row}

    grants = await _touched_grants(changes, directory)
    old_grants = undone(USER_ROLES, grants)
    both = [*grants.values(), *old_grants.values()]
    roles = await roles_in(both, directory)
    users = await directory.like(USERS, [{"id": grant["userID"]} for grant in both])
    old_roles, old_users = undone(ROLES, roles), undone(USERS, users)

    found: dict[tuple[str, str], Shift] = {}
    for key, grant in (grants | old_grants).items():
        app, user, old_user = grant["appID"], users.get((grant["userID"],)), old_users.get((grant["userID"],))
        had, has = {*holdings(old_grants.get(key), old_roles)}, {*holdings(grants.get(key), roles)}
        if may_sign_in(old_user, app) != may_sign_in(user, app):
            had, has = (set(), has) if may_sign_in(user, app) else (had, set())
        for permission in had ^ has:
            shift = found.setdefault((app, permission), Shift(app, permission, [], []))
            (shift.gain if permission in has else shift.lose).append((user or old_user or {})["username"])
    return [Shift(*key, sorted(found[key].gain), sorted(found[key].lose)) for key in sorted(found)]


async def _touched_grants(changes: list[Change], directory: Directory) -> dict[Identity, Json]:
    users = [c.row["id"] for c in changes if c.table is USERS and {"status", "appIDs"} & {*c.fields}]
    roles: defaultdict[str, list[str]] = defaultdict(list)
    for change in changes:
        if change.table is ROLES and "permIDs" in change.fields:
            roles[change.row["appID"]].append(change.row["id"])
    wanted: list[Json] = [{"appID": app, "roleIDs": {"$in": ids}} for app, ids in roles.items()]
    wanted += [{"userID": {"$in": users}}] if users else []
    reached = await directory.find(USER_ROLES, {"$or": wanted}) if wanted else []
    changed = [change.after for change in changes if change.table is USER_ROLES and change.after]
    return {USER_ROLES.identity(grant): grant for grant in reached + changed}
