"""Cutting text into words, in scripts that have spaces and in those that do not."""

import re
import unicodedata
from itertools import pairwise

HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
CJK = f"{HAN}\u3041-\u3096\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\uac00-\ud7af"  # none of their punctuation
_TERM = re.compile(rf"(?=([{CJK}]{{2}}))|((?<![{CJK}])[{CJK}](?![{CJK}])|[^\W_{CJK}]+)")
_RUN = re.compile(f"[{CJK}]+")


def terms(text: str) -> list[str]:
    """Words, and each pair of neighbouring Chinese, Japanese or Korean characters."""
    return [pair or word for pair, word in _TERM.findall(unicodedata.normalize("NFKC", text).casefold())]


def spaced(text: str) -> str:
    """With each such character as a word of its own, and between them the pair that they make."""
    return text if text.isascii() else _RUN.sub(_with_pairs, unicodedata.normalize("NFKC", text).casefold())


def _with_pairs(found: re.Match[str]) -> str:
    run = found[0]
    return f" {''.join([f'{one} {one}{other} ' for one, other in pairwise(run)])}{run[-1]} "


def tokens(text: str) -> int:
    """An estimate on the high side."""
    wide = 0 if text.isascii() else sum(map(len, _RUN.findall(text)))
    return wide + int((len(text) - wide) / 3.5) + 1
