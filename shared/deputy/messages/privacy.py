"""About everything that is held on one user. Whoever asks has already checked the caller's rights."""

from msgspec import Struct

from deputy.identity import Scope
from deputy.messages.base import Message, Question

HOLDERS = ("toolrunner", "memory", "audit")  # the services that store anything
Position = int | str | list[str] | None


class Place(Struct, frozen=True):
    """How far an export has got in one service."""

    section: int = 0
    after: Position = None


class Portion(Struct, frozen=True):
    lines: bytes
    next: Place | None  # none at the end


class ExportUser(Question[Portion], frozen=True):
    """Addressed to each holder in turn."""

    subject = "ask.export"
    addressed_to = "{service}"

    scope: Scope
    secret: bytes  # opens what belongs to the API key that asked
    place: Place = Place()


class UserErased(Message, frozen=True):
    """With no user in its scope, every user of a deleted environment was."""

    subject = "tell.erased"

    scope: Scope

    def covers(self, scope: Scope) -> bool:
        return self.scope in (scope, Scope(scope.environment))


class EraseMemory(Question[None], frozen=True):
    subject = "ask.memory.erase"

    scope: Scope


class EraseEnvironment(Question[None], frozen=True):
    """Addressed to each holder."""

    subject = "ask.erase"
    addressed_to = "{service}"

    environment: str
