"""The manual's pages and fenced blocks, and which test has taken each block."""

import re
from typing import NamedTuple

import pytest
from markdown_it import MarkdownIt

from tests.support.stack import ROOT

_FILES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
PAGES = {file: MarkdownIt("commonmark").enable("table").parse(file.read_text()) for file in _FILES}


class Block(NamedTuple):
    page: str  # "README", "agents" for one in docs/, or "examples/helpdesk"
    line: int
    language: str
    text: str


def name_of(file):
    return f"examples/{file.parent.name}" if file.parent.parent.name == "examples" else file.stem


BLOCKS = [
    Block(name_of(file), token.map[0] + 1, token.info, token.content)
    for file, tokens in PAGES.items()
    for token in tokens
    if token.type == "fence"
]
TAKEN = set()
LOST = []


def block(page, words):
    """The text of the page's one block that has these words."""
    found = [one for one in BLOCKS if one.page == page and words in one.text]
    if len(found) != 1:
        LOST.append(f"{len(found)} blocks of {page} have {words!r}")  # raising would stop every other test
        return "false"
    TAKEN.update(found)
    return found[0].text


def given(page, **words):
    """Gives a test blocks of the page as its arguments."""
    texts = [block(page, some) for some in words.values()]
    return pytest.mark.parametrize(list(words), [texts], ids=[page])


def on_loopback(text, url, stand_ins=None):
    """Puts our own servers in place of the manual's addresses, and lets no other address through."""
    stand_ins = {"http://127.0.0.1:12180": url, "http://localhost:12180": url} | (stand_ins or {})
    for theirs, ours in stand_ins.items():
        text = text.replace(theirs, ours)
    for address in re.findall(r"\w+://[\w.:-]+", text):
        assert address in stand_ins.values(), f"{address} needs a stand-in"
    return text


def inline(tokens, kind):
    return [child for token in tokens for child in token.children or () if child.type == kind]
