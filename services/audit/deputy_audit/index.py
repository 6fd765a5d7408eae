"""What the log can be searched by, as packed columns of numbers.

Any mix of filters is then one quick scan with an exact total, and storing an entry updates no B-tree.
"""

import hashlib
from functools import lru_cache, partial
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from deputy.messages.audit import Entry, QueryLog
from deputy.mongo import Database, Session

PAGE_ENTRIES = 2000
# Text is stored as a hash: a short one only where there are few values and no rights depend on it.
_TEXTS = dict.fromkeys(("log", "app", "resource", "ip"), 8) | dict.fromkeys(
    ("username", "nickname", "action"), 4
)
_COLUMNS = {name: f"<u{size}" for name, size in _TEXTS.items()} | {
    "at": "<u4",
    "user": "<i4",
    "status": "<u2",
}


class Index:
    def __init__(self, database: Database, environment: str, session: Session | None = None) -> None:
        self._pages = database.pages
        self._mine = {"env": environment}
        self._session = session

    async def add(self, first: int, entries: list[Entry]) -> None:
        """Fills the last page before starting another, so that a quiet log has few pages too."""
        page = await self._pages.find_one(self._mine, sort=[("first", -1)], session=self._session)
        for start in range(0, len(entries), PAGE_ENTRIES):
            part = entries[start : start + PAGE_ENTRIES]
            if page is None or page["last"] - page["first"] >= PAGE_ENTRIES - 1:
                page = self._mine | dict.fromkeys(_COLUMNS, b"") | {"first": first + start}
            page |= {name: page[name] + _column(name, part) for name in _COLUMNS}
            page["last"] = first + start + len(part) - 1
            where = self._mine | {"first": page["first"]}
            await self._pages.replace_one(where, page, upsert=True, session=self._session)

    async def search(self, query: QueryLog) -> NDArray[np.int64]:
        """The numbers of all matching entries, in order."""
        needs = _needs(query)
        is_timed = query.since is not None or query.until is not None
        names = {name for choices in needs for name, _ in choices} | ({"at"} if is_timed else set())
        pages = (
            await self._pages.find(self._mine, [*names, "first"], sort=[("first", 1)])
            .batch_size(10**6)
            .to_list(None)
        )
        column = {name: np.frombuffer(b"".join(p[name] for p in pages), _COLUMNS[name]) for name in names}
        matches = np.ones(len(column["log"]), bool)
        for choices in needs:
            matches &= np.logical_or.reduce([column[name] == value for name, value in choices])
        if query.since is not None:
            matches &= column["at"] >= query.since
        if query.until is not None:
            matches &= column["at"] <= query.until
        return np.flatnonzero(matches) + (pages[0]["first"] if pages else 0)

    async def of_user(self, user: int, after: int) -> list[int]:
        """For a guest, the numbers of all entries by guests and by nobody."""
        pages = self._pages.find(
            self._mine | {"last": {"$gt": after}}, ["first", "user"], sort=[("first", 1)]
        )
        numbers = []
        async for page in pages:
            found = (
                np.flatnonzero(np.frombuffer(page["user"], _COLUMNS["user"]) == max(-1, user)) + page["first"]
            )
            numbers += found[found > after].tolist()
        return numbers

    async def rewrite(self, entries: dict[int, Entry]) -> None:
        overlapping = self._mine | {"first": {"$lte": max(entries)}, "last": {"$gte": min(entries)}}
        async for page in self._pages.find(overlapping, session=self._session):
            if inside := [n for n in entries if page["first"] <= n <= page["last"]]:
                columns = {name: np.frombuffer(page[name], _COLUMNS[name]).copy() for name in _TEXTS}
                for name, column in columns.items():
                    values = _column(name, [entries[n] for n in inside])
                    column[np.subtract(inside, page["first"])] = np.frombuffer(values, column.dtype)
                change = {"$set": {name: column.tobytes() for name, column in columns.items()}}
                await self._pages.update_one({"_id": page["_id"]}, change, session=self._session)

    async def blank(self, first: int, last: int, log: str | None = None) -> None:
        """Forgets the entries between two numbers, or those of one log among them."""
        overlapping = self._mine | {"first": {"$lte": last}, "last": {"$gte": first}}
        for page in await self._pages.find(overlapping, session=self._session).to_list(None):
            numbers = np.arange(page["first"], page["last"] + 1)
            gone = (numbers >= first) & (numbers <= last)
            if log is not None:
                gone &= np.frombuffer(page["log"], _COLUMNS["log"]) == _hash("log", log)
            blanked = {
                name: (np.frombuffer(page[name], kind) * ~gone).tobytes() for name, kind in _COLUMNS.items()
            }
            await self._pages.update_one({"_id": page["_id"]}, {"$set": blanked}, session=self._session)

    async def drop_through(self, last: int) -> None:
        await self._pages.delete_many(self._mine | {"last": {"$lte": last}}, session=self._session)
        await self.blank(0, last)


def _needs(query: QueryLog) -> list[list[tuple[str, int]]]:
    """An entry must match one choice of each need."""
    texts = {"log": query.log, "action": query.action, "resource": query.resource, "ip": query.ip}
    needs = [[(name, _hash(name, text))] for name, text in texts.items() if text is not None]
    if query.status is not None:
        needs.append([("status", query.status)])
    if query.username:
        needs.append([(name, _hash(name, query.username)) for name in ("username", "nickname")])
    if query.reader is not None:
        needs.append([("user", query.reader), *(("app", _hash("app", app)) for app in query.reader_apps)])
    return needs


def _column(name: str, entries: list[Entry]) -> bytes:
    values = map(attrgetter(name), entries)
    if name == "user":  # a guest's id is too wide, and guests read no log
        values = map(partial(max, -1), values)
    return np.fromiter(
        map(partial(_hash, name), values) if name in _TEXTS else values, _COLUMNS[name], len(entries)
    ).tobytes()


@lru_cache(4096)
def _hash(name: str, text: str | None) -> int:
    return (
        0
        if text is None
        else int.from_bytes(hashlib.blake2b(text.encode(), digest_size=_TEXTS[name]).digest())
    )
