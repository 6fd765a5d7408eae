"""A line for each message of a discussion, kept in pages, so that a turn touches only the last few."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from deputy.messages.base import new_id
from deputy.messages.collections import Collection, Contents, Item, Write
from deputy.workflows.transcript import Entry

PAGE = 64


class Line(Struct, frozen=True, array_like=True, gc=False):
    digest: str
    mark: str  # of this message and all before it
    time: float


class Head(Struct, frozen=True):
    began: float = 0  # the first message's time
    asked: float = 0  # when the latest request that was logged came


def digest_of(entry: Entry) -> str:
    """Without what clients strip from old messages to save room: images, and what tools returned."""
    calls, images = (call.arguments for call in entry.calls), (image.url for image in entry.images)
    text = "" if entry.role == "tool" else entry.content.strip() or "".join((*calls, *images))
    return _hash(entry.role + text)


def lines_in(page: Item) -> list[Line]:
    return msgspec.json.decode(page.text, type=list[Line])


@dataclass
class Log:
    """Its lines from `start` on."""

    version: int
    head: Head
    start: int
    lines: list[Line]

    @staticmethod
    def of(stored: Contents) -> "Log":
        head = msgspec.json.decode(stored.state or b"{}", type=Head)
        start = (stored.total - len(stored.items)) * PAGE
        return Log(stored.version, head, start, [line for page in stored.items for line in lines_in(page)])

    def go_on(
        self, collection: Collection, kept: int, added: Iterable[tuple[str, float]], now: float
    ) -> Write:
        """Puts digests with their times after the first `kept` lines, and gives the write that saves it."""
        lines, before, first_page = self.lines, len(self.lines), self.start // PAGE
        del lines[kept:]
        for digest, time in added:
            lines.append(Line(digest, _hash((lines[-1].mark if lines else "") + digest), time))
        self.head = Head(self.head.began or lines[0].time, max(now, self.head.asked))
        starts = range(kept - kept % PAGE, max(before, len(lines)), PAGE)
        pages = {first_page + at // PAGE: lines[at : at + PAGE] for at in starts}
        return Write(
            collection,
            new_id(),
            [Item(str(n), msgspec.json.encode(page).decode(), n) for n, page in pages.items() if page],
            [str(n) for n, page in pages.items() if not page],
            state=msgspec.json.encode(self.head),
            expects=self.version,
        )


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
