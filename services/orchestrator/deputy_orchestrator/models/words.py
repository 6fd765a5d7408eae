"""A reply's words, with reasoning that the model wrote between tags kept out of the answer."""

import re
from collections.abc import Callable
from dataclasses import dataclass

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


@dataclass
class Words:
    """A block that opens the reply streams as reasoning. A later one counts only once it is closed."""

    on_words: Callable[[str, int, bool], None]  # a piece, its offset, and whether it is reasoning
    text: str = ""
    reasoning: str = ""
    _held: str = ""  # not yet known to be either
    _closing: str = ""  # the tag that ends the open block
    _led_by_tag: bool = False

    def write(self, words: str) -> None:
        if self.text and not self._held and "<" not in words:
            self.say(words)
            return
        self._held += words
        while self._held and (self._close() if self._closing else self._open()):
            pass

    def think(self, words: str) -> None:
        if words:
            self.on_words(words, len(self.reasoning), True)
            self.reasoning += words

    def flush(self) -> None:
        (self.think if self._closing and not self.text else self.say)(self._take(len(self._held)))

    def say(self, words: str) -> None:
        """Takes the words as they are, tags and all."""
        if words:
            self.on_words(words, len(self.text), False)
            self.text += words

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
            if not _ends_in_code(self.text + self._held[: tag.start()]):
                self.say(self._take(tag.start()))
                self._closing = f"</{tag[1]}>"
                return True
        self.say(self._take_settled())
        return False

    def _close(self) -> bool:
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


def _ends_in_code(text: str) -> bool:
    line = text.rpartition("\n")[2]
    return bool(len(_FENCE.findall(text)) % 2 or len(re.findall("`+", line)) % 2)
