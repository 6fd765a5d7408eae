"""What gateways need for access checks: who a credential is to an application, and its rules."""

import msgspec

from deputy.access.rules import Rule
from deputy.faults import bad_argument, bad_credential
from deputy.identity import Tier
from deputy.messages.toolrunner import GetPrincipal, GetRules, Principal, RuleChanges
from deputy.mongo import Session, transaction
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.identity.credentials import identify
from deputy_toolrunner.images import load_images
from deputy_toolrunner.ledger import Ledger
from deputy_toolrunner.rbac.holdings import holdings, roles_in
from deputy_toolrunner.tables import RESOURCES, USER_ROLES, USERS

_SHOWN = (
    *("id", "username", "nickname", "email", "appIDs", "manager"),
    *("authType", "lastLogin", "profile", "createTime"),
)


async def get_principal(ledger: Ledger, request: GetPrincipal) -> Principal:
    async def read(session: Session) -> Principal:
        directory = Directory(ledger.database, request.credential.environment, session)
        caller = await identify(directory, request.credential)
        if not (app := request.app or (caller.apps[0] if caller.tier is Tier.APP else None)):
            raise bad_argument("appID", "is required with a credential that is not for one application")
        user = await directory.first(USERS, id=caller.user) or {}
        if app not in caller.apps:
            raise bad_credential()
        grants = await directory.find(USER_ROLES, {"appID": app, "userID": caller.user})
        roles = await roles_in(grants, directory)
        permissions = holdings(grants[0] if grants else None, roles)
        info = {name: user[name] for name in _SHOWN} | {
            "permissions": dict.fromkeys(permissions, True),
            "roles": {role["id"]: True for role in roles.values()},
        }
        return Principal(caller, app, frozenset(permissions), msgspec.json.encode(info))

    # From one snapshot: a mix of before and after could allow what neither does.
    return await transaction(ledger.database, read)


async def get_rules(ledger: Ledger, request: GetRules) -> RuleChanges:
    """Changes are applied over whatever was read, so a write in the middle of a long read does no harm."""
    reader, since = ledger.reader(request.environment), request.since
    rules: dict[int, Rule | None] = {}
    if not since:
        since = await ledger.version(request.environment)
        rows = await reader.directory().find(RESOURCES, {"appID": request.app}, batch_size=20_000)
        rules |= {rule.id: rule for rule in msgspec.convert(rows, list[Rule])}
    version = await ledger.version(request.environment)
    for change in await load_images(
        reader, {"rulesOf": request.app, "version": {"$gt": since, "$lte": version}}
    ):
        if change.table is RESOURCES and change.row["appID"] == request.app:
            rules[change.row["id"]] = msgspec.convert(change.after, Rule) if change.after else None
    return RuleChanges(ledger.settings.matching, version, rules)
