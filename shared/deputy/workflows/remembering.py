"""What nodes ask of the memory service."""

from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Protocol, TypeVar

from deputy.messages.base import Question
from deputy.messages.collections import Collection, Store

if TYPE_CHECKING:
    from deputy.workflows.library import Shelf

A = TypeVar("A")


class Collections(Protocol):
    def collection(self, kind: str, label: str, part: str, store: Store = "database") -> Collection:
        """The user's own, named KIND/LABEL/PART. The label may be their words: only its digest is used."""

    async def ask(self, question: Question[A]) -> A: ...


class Memory(Collections, Protocol):
    """Nothing here is journalled. A write's id makes it safe to repeat."""

    def write_id(self, step: str) -> str:
        """The same for that step in every replay of this run."""

    def lease(self, collection: Collection, patience: float) -> AbstractAsyncContextManager[bool]:
        """Waits up to `patience` seconds for other runs to leave it alone, and says whether they have."""

    async def vector(self, text: str, endpoint: "tuple[Shelf, str] | None" = None) -> tuple[bytes, str]:
        """A query's vector and its model. Both are empty with no embedding model, or if it fails."""

    async def fill_vectors(
        self, collection: Collection, limit: int, endpoint: "tuple[Shelf, str] | None" = None
    ) -> int:
        """Embeds up to `limit` of the newest items that lack a vector, and says how many."""
