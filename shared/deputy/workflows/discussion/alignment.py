"""Finds a request's messages among those seen before, and tells an edit from a client making room."""

from collections import Counter
from difflib import Match, SequenceMatcher
from typing import NamedTuple

PROOF = 3  # messages: so many in common show the same chat, and so many new ones a real branch
SLIGHT = 2  # messages at the log's end that any request may replace


class Alignment(NamedTuple):
    places: dict[int, int]  # in the log, by index in the request
    kept: int  # the log holds good up to here
    fresh: int  # and the request goes on from here
    is_certain: bool  # if not, it may be a side prompt, and the log should stay as it is


def align(log: list[str], request: list[str], *, from_start: bool = True) -> Alignment:
    """Both are digests. `from_start` says that `log` is all of it, and not only its end."""
    if not (runs := _overlap(log, request) or _runs(log, request, from_start)):
        return Alignment({}, len(log), 0, not log or len(request) >= PROOF)
    places = {run.b + step: run.a + step for run in runs for step in range(run.size)}
    last = runs[-1]
    ends = last.a + last.size, last.b + last.size
    lost, new = len(log) - ends[0], len(request) - ends[1]
    is_certain = new >= PROOF or lost <= (SLIGHT if new else 0)
    return Alignment(places, *(_first_edit(log, request, runs, from_start) or ends), is_certain)


def _overlap(log: list[str], request: list[str]) -> list[Match]:
    """The usual case: the request begins with all of the log, or is mostly the log's end."""
    for size in range(min(len(log), len(request)), max(0, min(len(log) - 1, len(request) // 2)), -1):
        if log[-size] == request[0] and log[-size:] == request[:size]:
            return [Match(len(log) - size, 0, size)]
    return []


def _runs(log: list[str], request: list[str], from_start: bool) -> list[Match]:
    """Stretches in common that are no coincidence. Backwards, so that of two alike the later is chosen."""
    found = SequenceMatcher(None, log[::-1], request[::-1]).get_matching_blocks()[-2::-1]
    runs = [Match(len(log) - a - size, len(request) - b - size, size) for a, b, size in found]
    counts, longest = Counter(log), max(runs, key=lambda run: run.size, default=None)
    runs = [
        run
        for run in runs
        if run is longest or (run.size > 1 and any(counts[d] == 1 for d in log[run.a : run.a + run.size]))
    ]
    if len({digest for a, _, size in runs for digest in log[a : a + size]}) >= PROOF:
        return runs
    if from_start and len(request) > 1 and log[:2] == request[:2]:
        return [Match(0, 0, _alike(log, request))]
    opening = (run for run in runs[:1] if not run.b)
    return [run for run in opening if len(log) - run.a - run.size <= (SLIGHT if run.size > 1 else 0)]


def _first_edit(
    log: list[str], request: list[str], runs: list[Match], from_start: bool
) -> tuple[int, int] | None:
    """An edit puts a message in another's place. Leaving some out, or slipping one in, is not one."""
    first, present = runs[0], set(request)
    at, index = first.a - first.b, 0
    if not ((at == 0 and from_start) or (at >= 0 and log[at] == request[0])):
        at, index = first.a, first.b
    for run in runs:
        was, now = log[at : run.a], request[index : run.b]
        alike = _alike(was, now)
        if alike < min(len(was), len(now)) and sum(digest not in present for digest in was) <= len(now):
            return at + alike, index + alike
        at, index = run.a + run.size, run.b + run.size
    return None


def _alike(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((count for count, (a, b) in pairs if a != b), min(len(one), len(other)))
