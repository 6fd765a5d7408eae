"""Exact cosine search over one model's vectors."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


class Vectors:
    def __init__(self, size: int) -> None:
        self._rows = np.zeros((0, size), np.float32)
        self._audiences = np.zeros(0, np.int32)  # -1 for an empty slot
        self._used = 0  # past this there is only room to grow
        self.slots: set[int] = set()

    def put(self, slot: int, audience: int, vector: bytes) -> None:
        if (more := slot + 1 - len(self._rows)) > 0:
            more = max(more, len(self._rows) // 2, 16)
            rows = np.zeros((len(self._rows) + more, self._rows.shape[1]), np.float32)  # no RAM until written
            rows[: self._used] = self._rows[: self._used]
            self._rows, self._audiences = rows, np.pad(self._audiences, (0, more), constant_values=-1)
        self._rows[slot], self._audiences[slot] = unit(vector), audience
        self._used = max(self._used, slot + 1)
        self.slots.add(slot)

    def get(self, slot: int) -> bytes:
        return bytes(self._rows[slot].astype("<f4").tobytes())

    def drop(self, slot: int) -> None:
        if slot in self.slots:
            self.slots.remove(slot)
            self._audiences[slot] = -1

    def search(
        self, vector: bytes, audiences: list[int] | None, limit: int, also: Sequence[int]
    ) -> list[tuple[int, float]]:
        """The most similar slots, and those `also` asked for, each with its similarity."""
        marks = self._audiences[: self._used]
        slots = np.flatnonzero(marks >= 0 if audiences is None else np.isin(marks, audiences))
        scores = self._rows[: self._used] @ unit(vector)
        best = slots[np.argpartition(-scores[slots], limit)[:limit]] if len(slots) > limit else slots
        chosen = sorted({*best.tolist(), *self.slots.intersection(also)})
        return [*zip(chosen, scores[chosen].tolist(), strict=True)]


def unit(vector: bytes) -> NDArray[np.float32]:
    """One with no direction is like nothing."""
    values = np.frombuffer(vector, "<f4")
    length = math.sqrt(np.vdot(values, values))
    return values / np.float32(length) if 0 < length < math.inf else np.zeros_like(values)
