"""An environment's declarations, each read when it is first needed."""

import json
from collections import defaultdict
from typing import TypeVar, cast

from deputy.agents.base import Declaration
from deputy.agents.kinds import read_declaration

D = TypeVar("D", bound=Declaration)


class Declarations:
    def __init__(self, bodies: dict[str, str]) -> None:
        self._bodies = bodies
        self._read: dict[str, Declaration] = {}
        self._names: defaultdict[str, list[str]] = defaultdict(list)
        for id in sorted(bodies):
            kind, _, name = id.partition("/")
            self._names[kind].append(name)

    def names(self, kind: type[Declaration]) -> list[str]:
        return self._names[kind.kind]

    def names_of_type(self, kind: type[Declaration], type: str) -> list[str]:
        """Without the cost of validating each."""
        return [n for n in self.names(kind) if json.loads(self._bodies[f"{kind.kind}/{n}"])["type"] == type]

    def get(self, kind: type[D], name: str | None) -> D | None:
        if (id := f"{kind.kind}/{name}") not in self._bodies:
            return None
        if id not in self._read:
            self._read[id] = read_declaration(kind.kind, json.loads(self._bodies[id]), id)
        return cast(D, self._read[id])

    def all(self, kind: type[D]) -> list[D]:
        return [found for name in self.names(kind) if (found := self.get(kind, name))]
