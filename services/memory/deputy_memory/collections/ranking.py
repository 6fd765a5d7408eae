"""From each collection's best candidates to one list."""

import math
import time

from msgspec.structs import replace

from deputy.messages.collections import Hit, Search

KEYWORD_SHARE = 0.4  # of a hybrid score; chosen on the benchmark's tuning questions
_FUSED = 50
_DAY = 24 * 3600


def candidates(search: Search) -> int:
    """How many to take from each list, since a later step may lift one from further down."""
    is_hybrid = search.vector and (search.text or search.phrases)
    return max(search.limit, 100 if search.prefers_recent else _FUSED if is_hybrid else 0)


def ranked(search: Search, by_keyword: list[Hit], by_vector: list[Hit], full_match: float) -> list[Hit]:
    if search.prefers_recent:
        by_keyword = [replace(hit, score=hit.score * _freshness(hit.item.at)) for hit in by_keyword]
    hits = _fused(by_keyword, by_vector, full_match) if by_keyword and by_vector else by_keyword or by_vector
    return sorted(hits, key=lambda hit: (-hit.score, -hit.item.at, hit.item.id))[: search.limit]


def _fused(by_keyword: list[Hit], by_vector: list[Hit], full_match: float) -> list[Hit]:
    """Adds scores, not ranks, which would hide that one hit stands far above the rest, as an exact code does.

    A keyword hit that is not among those by vector has no vector yet, and is judged by its words alone.
    """
    best = max(hit.score for hit in by_keyword) or 1
    # The best may be poor, having one word of many.
    words = {(hit.collection, hit.item.id): hit.score / max(best, full_match) for hit in by_keyword}
    similarities = sorted((hit.score for hit in by_vector), reverse=True)
    # Models differ in how alike they find unrelated texts, so zero is where the candidates end.
    floor = similarities[_FUSED - 1] if len(similarities) >= _FUSED else min(0, similarities[-1])
    spread, fused = similarities[0] - floor or 1, []
    for hit in by_vector:
        score = KEYWORD_SHARE * words.pop((hit.collection, hit.item.id), 0)
        fused.append(replace(hit, score=score + (1 - KEYWORD_SHARE) * max(0, hit.score - floor) / spread))
    return fused + [
        replace(h, score=h.score / best) for h in by_keyword if (h.collection, h.item.id) in words
    ]


def _freshness(at: float) -> float:
    return 1 + 1.5 * math.exp(-0.01 * max(0, time.time() - at) / _DAY)
