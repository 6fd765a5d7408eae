"""What clients were told, and what the stores hold afterwards."""

from collections import Counter
from dataclasses import dataclass, field

WORDS = 12  # in each of the model's answers
DISCONNECTED = "disconnected"
LEFT = "left"  # the client did, on purpose
LEFT_WAITING = "left waiting"


@dataclass
class Attempt:
    """One request for a turn."""

    run: str | None = None  # known once the turn was accepted
    text: str = ""
    error: str | None = None
    why: str = ""  # the error's message
    plan: dict | None = None
    ended: float = 0


@dataclass
class Turn:
    name: str  # also its idempotency key, and the subject of its effect
    environment: str
    action: str | None = None
    conversation: int | None = None
    decision: str | None = None  # on this turn's plan, from the moment that it was first sent
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def answers(self):
        return [attempt for attempt in self.attempts if not attempt.error]

    @property
    def is_held(self):
        return (self.action or "").startswith("held_")


@dataclass
class Stores:
    effects: Counter  # records and outside calls, by subject
    entries: list[dict]  # of the log. A call's has its `subject`, and says if its outcome `is_unknown`
    exports: dict[str, tuple[str, list[str]]]  # each environment's public key and lines
    plans: list[dict]
    messages: dict[tuple[str, int], list[dict]]  # by environment and conversation
    leftovers: Counter  # work that nobody will finish
