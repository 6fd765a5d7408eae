"""From each collection's best candidates to one list."""

import math
import time

from msgspec.structs import replace

from deputy.messages.collections import Hit, Search

_FUSION_DAMPING = 60
_DAY = 24 * 3600


def candidates(search: Search) -> int:
    """How many to take from each list, since a later step may lift one from further down."""
    return max(search.limit, 100) if search.prefers_recent else search.limit


def ranked(search: Search, by_keyword: list[Hit], by_vector: list[Hit]) -> list[Hit]:
    if search.prefers_recent:
        by_keyword = [replace(hit, score=hit.score * _freshness(hit.item.at)) for hit in by_keyword]
    lists = [_best(hits, search.limit) for hits in (by_keyword, by_vector) if hits]
    if len(lists) < 2:
        return lists[0] if lists else []
    fused: dict[tuple[str, str], Hit] = {}
    for hits in lists:
        for rank, hit in enumerate(hits, 1):
            earlier = fused.get(key := (hit.collection, hit.item.id))
            fused[key] = replace(hit, score=1 / (_FUSION_DAMPING + rank) + (earlier.score if earlier else 0))
    return _best([*fused.values()], search.limit)


def _best(hits: list[Hit], limit: int) -> list[Hit]:
    return sorted(hits, key=lambda hit: -hit.score)[:limit]


def _freshness(at: float) -> float:
    return 1 + 1.5 * math.exp(-0.01 * max(0, time.time() - at) / _DAY)
