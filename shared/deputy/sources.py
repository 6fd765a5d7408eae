"""A source keeps a set of definitions beside the folder's, as the Kubernetes operator does."""

from typing import Literal

from msgspec import Struct

State = Literal["Applied", "Incomplete", "Pending", "Invalid", "Conflict", "Denied", "InUse"]


class Verdict(Struct, frozen=True):
    state: State
    message: str = ""  # the checker's errors, or its warnings


class Synced(Struct, frozen=True):
    changes: list[str]
    items: dict[str, Verdict]  # those that were offered, and those that could not be removed
