"""The words that a page shows."""

import re
from html.parser import HTMLParser

_UNSEEN = ("script", "style", "head", "noscript", "iframe")


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.runs: list[str] = []
        self._inside: set[str] = set()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _UNSEEN:
            self._inside.add(tag)
        elif tag == "body":  # which ends a head that was left open
            self._inside.discard("head")

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """As browsers do. Python's own raises at a `<![` that it does not know."""
        return self.parse_bogus_comment(i)

    def handle_endtag(self, tag: str) -> None:
        self._inside.discard(tag)

    def handle_data(self, data: str) -> None:
        if data.strip() and not self._inside:
            self.runs.append(data.strip())


def visible_text(html: str) -> str:
    parser = _Text()
    parser.feed(re.sub(r"&#\d{100,}", "\ufffd", html))  # too many digits for `int`
    if not parser.rawdata.startswith("<"):  # a tag that never closes, which `close` reads in quadratic time
        parser.close()
    return "\n".join(parser.runs)
