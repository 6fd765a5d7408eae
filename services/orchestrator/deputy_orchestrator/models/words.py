"""A reply's words, with reasoning that the model wrote between tags kept out of the answer."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

_NAMES = ("think", "thinking", "reasoning", "thought")
_TAG = re.compile(rf"<(/?)({'|'.join(_NAMES)})>")
# In mid-answer, a tag before a space or punctuation is being talked about: "the <think> tag".
_OPENING = re.compile(rf"<({'|'.join(_NAMES)})>(?=[\w\r\n<])")
_BEGINNINGS = {
    tag[:length]
    for name in _NAMES
    for tag in (f"<{name}>", f"</{name}>")
    for length in range(1, len(tag) + 1)
}
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)", re.MULTILINE)
_STRETCH = 4096  # characters taken at once, since what is held is copied at each tag


@dataclass
class _Code:
    """Whether the answer, as far as it has been read, ends inside a fence or between backticks."""

    read: int = 0
    _fences: int = 0
    _ticks: int = 0  # in the last line
    _lead: str = ""  # stands for that line, if it is too late for it to be a fence

    def goes_on_after(self, text: str) -> bool:
        self.read += len(text)
        _, is_new, line = (text := self._lead + text).rpartition("\n")
        self._fences += len(_FENCE.findall(text))
        self._ticks = (0 if is_new else self._ticks) + len(re.findall("`+", line))
        self._lead = "." if line.strip(" \t") else ""
        return bool(self._fences % 2 or self._ticks % 2)


@dataclass
class Words:
    """A block that opens the reply streams as reasoning. A later one counts only once it is closed."""

    on_words: Callable[[str, int, bool], None]  # a piece, its offset, and whether it is reasoning
    text: str = ""
    reasoning: str = ""
    _held: str = ""  # not yet known to be either
    _closing: str = ""  # the tag that ends the open block
    _led_by_tag: bool = False
    _code: _Code = field(default_factory=_Code)

    def write(self, words: str) -> None:
        if self.text and not self._held and "<" not in words:
            self.say(words)
            return
        for start in range(0, len(words), _STRETCH):
            self._held += words[start : start + _STRETCH]
            while self._held and (self._close() if self._closing else self._open()):
                pass

    def think(self, words: str) -> None:
        if words:
            longer = self.reasoning + words  # what is not text fails here, before anyone hears it
            self.on_words(words, len(self.reasoning), True)
            self.reasoning = longer

    def flush(self) -> None:
        (self.think if self._closing and not self.text else self.say)(self._take(len(self._held)))

    def say(self, words: str) -> None:
        """Takes the words as they are, tags and all."""
        if words:
            longer = self.text + words
            self.on_words(words, len(self.text), False)
            self.text = longer

    def _open(self) -> bool:
        if not self.text:
            start = self._held.lstrip()
            if tag := _TAG.match(start):  # a closing one if the chat template wrote the opening
                self._held, self._led_by_tag = start[tag.end() :], True
                self._closing = "" if tag[1] else f"</{tag[2]}>"
                return True
            if self._led_by_tag:
                self._held = start
            if not start or start in _BEGINNINGS:
                return False
        for tag in _OPENING.finditer(self._held):
            read = self._code.read
            unread = self.text[read:] + self._held[max(0, read - len(self.text)) : tag.start()]
            if not self._code.goes_on_after(unread):
                self.say(self._take(tag.start()))
                self._closing = f"</{tag[1]}>"
                return True
        self.say(self._take_settled())
        return False

    def _close(self) -> bool:
        if self.text and self._closing not in self._held[-2 * _STRETCH :]:
            return False
        block, closed, rest = self._held.partition(self._closing)
        if closed:
            self.think(block.partition(">")[2] if self.text else block)
            self._held, self._closing = rest, ""
        elif not self.text:
            self.think(self._take_settled())
        return bool(closed)

    def _take_settled(self) -> str:
        """All but an ending that may grow into a tag."""
        last = self._held.rfind("<")
        return self._take(last if self._held[last:] in _BEGINNINGS else len(self._held))

    def _take(self, count: int) -> str:
        taken, self._held = self._held[:count], self._held[count:]
        return taken
