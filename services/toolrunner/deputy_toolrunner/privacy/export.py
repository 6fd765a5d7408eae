"""The toolrunner's part of a user's export."""

from dataclasses import dataclass

from deputy.exporting import Records, portion, rows_after
from deputy.identity import Scope
from deputy.messages.privacy import ExportUser, Portion
from deputy.mongo import Database
from deputy.sealing import Key
from deputy_toolrunner.conversations.grants import grant_view
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.gate.pending_actions import view_of
from deputy_toolrunner.gate.plan import StoredPlan
from deputy_toolrunner.keystore import owned_by
from deputy_toolrunner.ledger import Ledger
from deputy_toolrunner.tables import CREDENTIALS, IDENTITIES, USER_ROLES, USERS


async def export(ledger: Ledger, request: ExportUser) -> Portion:
    held = _Held(ledger.database, request.scope, await ledger.keys.get(request.scope))
    return await portion(
        [held.profile, held.grants, held.credentials, held.files, held.plans, held.shares, held.identity],
        request.place,
    )


@dataclass
class _Held:
    database: Database
    scope: Scope
    key: Key

    async def profile(self, after: int | None) -> Records:
        directory = Directory(self.database, self.scope.environment)
        if not after and (user := await directory.first(USERS, id=self.scope.user)):
            yield 1, {"type": "profile"} | USERS.view(user)

    async def identity(self, after: int | None) -> Records:
        directory = Directory(self.database, self.scope.environment)
        if not after and (row := await directory.first(IDENTITIES, userID=self.scope.user)):
            yield 1, {"type": "identity"} | IDENTITIES.view(row)

    async def grants(self, after: str | None) -> Records:
        where = {"env": self.scope.environment, "userID": self.scope.user}
        async for row in rows_after(self.database.user_roles, where, "appID", after):
            yield row["appID"], {"type": "grants"} | USER_ROLES.view(row)

    async def credentials(self, after: str | None) -> Records:
        where = {"env": self.scope.environment, "userID": self.scope.user}
        async for row in rows_after(self.database.credentials, where, "id", after):
            yield row["id"], {"type": "credential"} | CREDENTIALS.view(row)

    async def files(self, after: str | None) -> Records:
        async for row in rows_after(self.database.files, owned_by(self.scope), "name", after, batch=2):
            path, content = self.key.open(row["path"], str), self.key.open(row["data"], bytes)
            yield row["name"], {"type": "file", "path": path, "at": row["at"], "content": content}

    async def plans(self, after: str | None) -> Records:
        async for row in rows_after(self.database.plans, owned_by(self.scope), "id", after):
            yield row["id"], {"type": "plan"} | view_of(StoredPlan.opened(row, self.key), self.scope.user)

    async def shares(self, after: str | None) -> Records:
        async for row in rows_after(self.database.conversation_grants, owned_by(self.scope), "id", after):
            yield row["id"], {"type": "conversation_grant"} | grant_view(row, self.key)
