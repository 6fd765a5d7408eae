"""Objects, whose records users and agents work on, and the saved queries over them."""

from deputy.agents.base import Declaration, Identifier, Permissions, Value
from deputy.faults import Json


class Object(Declaration):
    kind, folder = "object", "Objects"

    fields: list[Value] = []

    @property
    def rights(self) -> dict[str, str]:
        """The permissions that govern it, each with its name. They are made when it is."""
        return {}


class Query(Declaration):
    kind, folder = "query", "Queries"

    objectName: Identifier | None = None
    params: list[Value] = []
    query: Json
    permissions: Permissions = []
