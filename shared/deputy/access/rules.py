"""Chooses the one rule that decides a request, in a time that does not grow with the number of rules."""

import re
from collections.abc import Iterator, Mapping, Set
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from deputy.access.conditions import Circumstances

T = TypeVar("T")
Mode = Literal["classic", "radix"]
Verdict = Literal["allowed", "lacks_permission", "denied_to_all", "no_rule"]

ALLOW_ALL, DENY_ALL = "ALLOW_ALL", "DENY_ALL"
MAX_PATH = 8192
_STARS = re.compile(r"(\*+)")
_MATCH_RANK = {"radixtree": 0, "equal": 10_000, "suffix": 100_000, "prefix": 1_000_000}


class Rule(Struct, frozen=True, omit_defaults=True, gc=False):
    """A resource, under the API's field names."""

    id: int
    matchType: str
    name: str
    action: str
    permID: str
    hosts: tuple[str, ...] | None = None
    remoteAddrs: tuple[str, ...] | None = None
    exprs: tuple[str, ...] | None = None


def priority(match_type: str, action: str, name: str) -> int:
    """In classic mode the lowest wins: by kind of match, then a named verb, then the longer name."""
    return _MATCH_RANK[match_type] + (1000 if action == "ALL" else 0) + 500 - len(name)


def as_pattern(match_type: str, name: str) -> str:
    return {"prefix": f"{name}**", "suffix": f"**{name}"}.get(match_type, name)


def verdict(rule: Rule | None, permissions: Set[str]) -> Verdict:
    if rule is None:
        return "no_rule"
    if rule.permID == DENY_ALL:
        return "denied_to_all"
    return "allowed" if rule.permID == ALLOW_ALL or rule.permID in permissions else "lacks_permission"


class Rules:
    """A rule matches by its own type, so none lapses when the mode changes. The mode ranks them."""

    def __init__(self, mode: Mode) -> None:
        self.mode = mode
        self._by_id: dict[int, Rule] = {}
        self._exact: dict[str, list[Rule]] = {}
        self._by_head: _Starts[_Starts[list[Rule]]] = _Starts()  # then by tail, reversed

    def update(self, changes: Mapping[int, Rule | None]) -> None:
        """Adds, replaces or, where there is no rule, removes."""
        for id, rule in changes.items():
            if old := self._by_id.pop(id, None):
                self._place_of(old).remove(old)
            if rule:
                self._by_id[id] = rule
                self._place_of(rule).append(rule)

    def choose(self, action: str, path: str, circumstances: Circumstances) -> Rule | None:
        candidates, backwards = self._exact.get(path, []).copy(), path[::-1]
        for by_tail in self._by_head.starting(path):
            for rules in by_tail.starting(backwards):
                candidates += rules
        if len(candidates) > 1:
            candidates.sort(key=_classic_rank if self.mode == "classic" else _radix_rank)
        for rule in candidates:
            if rule.action in (action, "ALL") and (
                rule.matchType != "radixtree"
                or (_fits(rule.name, path) and circumstances.meet(rule.hosts, rule.remoteAddrs, rule.exprs))
            ):
                return rule
        return None

    def _place_of(self, rule: Rule) -> list[Rule]:
        if (ends := _ends(rule)) is None:
            return self._exact.setdefault(rule.name, [])
        return self._by_head.at(ends[0], _Starts()).at(ends[1][::-1], [])


class _Starts(Generic[T]):
    """Values under keys, found by any text that starts with the key."""

    __slots__ = ("_lengths", "_values")

    def __init__(self) -> None:
        self._values: dict[str, T] = {}
        self._lengths: tuple[int, ...] = ()

    def at(self, key: str, empty: T) -> T:
        if len(key) not in self._lengths:
            self._lengths += (len(key),)
        return self._values.setdefault(key, empty)

    def starting(self, text: str) -> list[T]:
        values, size = self._values, len(text)
        return [
            values[key] for length in self._lengths if length <= size and (key := text[:length]) in values
        ]


def _ends(rule: Rule) -> tuple[str, str] | None:
    """The literal text before and after a rule's wildcards. None if it has no wildcard."""
    if rule.matchType == "radixtree" and "*" in rule.name:
        return rule.name.partition("*")[0], rule.name.rpartition("*")[2]
    return {"prefix": (rule.name, ""), "suffix": ("", rule.name)}.get(rule.matchType)


def _classic_rank(rule: Rule) -> tuple[int, ...]:
    return priority(rule.matchType, rule.action, rule.name), rule.id


def _radix_rank(rule: Rule) -> tuple[int, ...]:
    ends = _ends(rule)
    group = (0, 0) if ends is None else (2, -len(ends[0])) if ends[0] else (1, -len(ends[1]))
    names_one_host = rule.hosts is not None and len(rule.hosts) == 1 and "*" not in rule.hosts[0]
    length = len(as_pattern(rule.matchType, rule.name))
    return *group, -length, rule.action == "ALL", not names_one_host, rule.id


def _fits(pattern: str, path: str) -> bool:
    """Tracks every position that the pattern can have reached. A regular expression could take hours."""
    reached = [0]
    for piece in _STARS.split(pattern):
        if not reached:
            break
        if piece == "*":
            reached = [*_within_segments(path, reached)]
        elif piece.startswith("*"):
            reached = [*range(reached[0], len(path) + 1)]
        elif piece:
            reached = [at + len(piece) for at in reached if path.startswith(piece, at)]
    return reached[-1:] == [len(path)]


def _within_segments(path: str, starts: list[int]) -> Iterator[int]:
    end = -1
    for start in starts:
        if start > end:
            end = slash if (slash := path.find("/", start)) >= 0 else len(path)
            yield from range(start, end + 1)
