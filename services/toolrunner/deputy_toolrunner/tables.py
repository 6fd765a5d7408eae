"""The directory's tables. Rows are stored under the field names that the API uses."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from deputy.faults import Json
from deputy.identity import Tier
from deputy.shapes import Named

Identity = tuple[object, ...]
_NUMBERS = "userID categoryID status authType lastLogin priority accessTokenLifetime refreshTokenLifetime"
_LISTS = "appIDs roleIDs permIDs redirectUris grants hosts remoteAddrs exprs"
MatchType = Literal["equal", "suffix", "prefix", "radixtree"]
Action = Literal["ALL", "GET", "POST", "PUT", "DELETE", "HEAD", "OPTIONS", "PATCH"]
_TYPES: Json = {  # of the fields that the API shows, if not text
    **dict.fromkeys((*_NUMBERS.split(), "createTime", "updateTime"), int),
    **dict.fromkeys(_LISTS.split(), list[str]),
    "matchType": MatchType,
    "action": Action,
    "manager": Literal["super", "admin"],
    "profile": Json,
    "given": {"roles": list[str], "apps": list[str], "tier": str | None, "ownTier": str | None},
}


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    noun: str
    key: tuple[str, ...]
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    numbered: bool = False  # `id` comes from a counter
    unique: dict[tuple[str, ...], str] = field(default_factory=dict)  # fields, and the error for a clash
    private: tuple[str, ...] = ()  # credentials: never shown, and never part of a before or after image
    guarded: tuple[str, ...] = ()  # a model may change these only with a human's confirmation
    keeper: Tier = Tier.ADMIN  # who may change its rows, and so undo a change

    @cached_property
    def fields(self) -> tuple[str, ...]:
        return (*self.key, *self.required, *self.optional, "createTime", "updateTime")

    @cached_property
    def shape(self) -> Named:
        """Of a view."""
        types = {name: _TYPES.get(name, str) for name in self.fields} | ({"id": int} if self.numbered else {})
        return Named(self.noun.title(), types | {name: types[name] | None for name in self.optional})

    def view(self, row: Json) -> Json:
        return {name: row.get(name) for name in self.fields}

    def key_of(self, row: Json) -> Json:
        return {name: row[name] for name in self.key}

    def identity(self, row: Json) -> Identity:
        return tuple(row[name] for name in self.key)


APPLICATIONS = Table(
    "applications",
    "application",
    key=("id",),
    required=("name",),
    optional=("description", "redirectUris", "grants", "accessTokenLifetime", "refreshTokenLifetime"),
    unique={("id",): "ERR_APPLICATION_ID_EXIST", ("name",): "ERR_APPLICATION_NAME_EXIST"},
    private=("secret",),
    guarded=("secret",),
    keeper=Tier.SUPER,
)
USERS = Table(
    "users",
    "user",
    key=("id",),
    required=("username", "nickname", "status"),
    optional=("email", "tel", "appIDs", "manager", "authType", "lastLogin", "profile"),
    numbered=True,
    unique={("username",): "ERR_USERNAME_EXIST"},
    private=("password",),
    guarded=("username", "password", "appIDs", "manager", "status"),
    keeper=Tier.SUPER,
)
CATEGORIES = Table(
    "categories",
    "category",
    key=("id",),
    required=("appID", "name"),
    numbered=True,
    unique={("appID", "name"): "ERR_CATEGORY_NAME_EXIST"},
)
PERMISSIONS = Table(
    "permissions",
    "permission",
    key=("appID", "id"),
    required=("name",),
    optional=("description", "categoryID"),
    unique={("appID", "id"): "ERR_PERMISSION_ID_EXIST", ("appID", "name"): "ERR_PERMISSION_NAME_EXIST"},
)
ROLES = Table(
    "roles",
    "role",
    key=("appID", "id"),
    required=("name",),
    optional=("description", "permIDs"),
    unique={("appID", "id"): "ERR_ROLE_ID_EXIST", ("appID", "name"): "ERR_ROLE_NAME_EXIST"},
)
RESOURCES = Table(
    "resources",
    "resource",
    key=("id",),
    required=("appID", "matchType", "name", "action", "permID", "priority"),
    optional=("hosts", "remoteAddrs", "exprs"),
    numbered=True,
    unique={("appID", "matchType", "name", "action"): "ERR_RESOURCE_EXIST"},
    guarded=("matchType", "name", "action", "permID", "hosts", "remoteAddrs", "exprs"),
)
USER_ROLES = Table(
    "user_roles",
    "grants",
    key=("appID", "userID"),
    optional=("roleIDs", "permIDs"),
    guarded=("roleIDs",),  # applications see roles, even those with no permission
)
CREDENTIALS = Table(
    "credentials",
    "credential",
    key=("id",),
    required=("userID", "kind"),
    optional=("name", "expiresAt", "appID", "delegates"),
    private=("digest", "stamp", "expires"),
)
IDENTITIES = Table(
    "identities",
    "identity",
    key=("userID",),
    required=("issuer", "subject", "given"),  # `given` is what the user has only through their groups
    unique={("issuer", "subject"): "ERR_SUBJECT_LINKED"},
    guarded=("issuer", "subject"),
    keeper=Tier.SUPER,
)
DECLARATIONS = Table(
    "declarations",
    "definition",
    key=("id",),  # KIND/NAME
    required=("body", "version"),
    # The folder's file and a digest of what it last said; whether the deployment's operator wrote it.
    optional=("file", "fromFile", "trusted"),
    guarded=("body",),
    keeper=Tier.SUPER,
)
RECORDS = Table(
    "records",
    "record",
    key=("object", "id"),
    required=("owner", "values"),
    keeper=Tier.SUPER,  # who alone is sure to have every right to a record
)

IN_APP = (ROLES, PERMISSIONS, RESOURCES, CATEGORIES, USER_ROLES)
TABLES = {
    table.name: table
    for table in (APPLICATIONS, USERS, CREDENTIALS, IDENTITIES, DECLARATIONS, RECORDS, *IN_APP)
}

# A table, its field, and the table whose ids that field holds.
REFERENCES = (
    *((table, "appID", APPLICATIONS) for table in IN_APP),
    (USERS, "appIDs", APPLICATIONS),
    (PERMISSIONS, "categoryID", CATEGORIES),
    (ROLES, "permIDs", PERMISSIONS),
    (IDENTITIES, "userID", USERS),
    (USER_ROLES, "userID", USERS),
    (USER_ROLES, "roleIDs", ROLES),
    (USER_ROLES, "permIDs", PERMISSIONS),
    (RESOURCES, "permID", PERMISSIONS),
)
