"""Exact cosine search over one model's vectors."""

import numpy as np
from numpy.typing import NDArray


class Vectors:
    def __init__(self, size: int) -> None:
        self._rows = np.zeros((0, size), np.float32)
        self._audiences = np.zeros(0, np.int32)  # -1 for an empty slot

    def put(self, slot: int, audience: int, vector: bytes) -> None:
        if (more := slot + 1 - len(self._rows)) > 0:
            more = max(more, len(self._rows) // 4, 16)
            self._rows = np.pad(self._rows, ((0, more), (0, 0)))
            self._audiences = np.pad(self._audiences, (0, more), constant_values=-1)
        self._rows[slot], self._audiences[slot] = unit(vector), audience

    def drop(self, slot: int) -> None:
        if slot < len(self._audiences):
            self._audiences[slot] = -1

    def has(self, slot: int) -> bool:
        return slot < len(self._audiences) and bool(self._audiences[slot] >= 0)

    def search(self, vector: bytes, audiences: list[int] | None, limit: int) -> list[tuple[int, float]]:
        """Slots with their similarity, best first."""
        slots = np.flatnonzero(
            self._audiences >= 0 if audiences is None else np.isin(self._audiences, audiences)
        )
        scores = (self._rows @ unit(vector))[slots]
        best = np.argpartition(-scores, limit)[:limit] if len(slots) > limit else np.arange(len(slots))
        return sorted(((int(slots[n]), float(scores[n])) for n in best), key=lambda hit: -hit[1])


def unit(vector: bytes) -> NDArray[np.float32]:
    values: NDArray[np.float32] = np.nan_to_num(np.frombuffer(vector, "<f4"), posinf=0, neginf=0)
    values /= np.linalg.norm(values) or 1
    return values
