"""Cutting text into words, in scripts that have spaces and in those that do not."""

import re
import unicodedata

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
_TERM = re.compile(rf"(?=([{CJK}]{{2}}))|((?<![{CJK}])[{CJK}](?![{CJK}])|[^\W_{CJK}]+)")
_CHARACTER = re.compile(f"[{CJK}]")


def terms(text: str) -> list[str]:
    """Words, and each pair of neighbouring Chinese, Japanese or Korean characters."""
    return [pair or word for pair, word in _TERM.findall(unicodedata.normalize("NFKC", text).casefold())]


def spaced(text: str) -> str:
    """With each such character as a word of its own."""
    return text if text.isascii() else _CHARACTER.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))


def tokens(text: str) -> int:
    """An estimate on the high side."""
    wide = 0 if text.isascii() else len(_CHARACTER.findall(text))
    return wide + int((len(text) - wide) / 3.5) + 1
