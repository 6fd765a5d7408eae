"""Cuts a file into passages. It runs confined, as a program of its own, and imports nothing of Deputy's.

It takes the kind of file and the folders of its libraries as arguments, reads the file, and prints JSON.
"""

import io
import json
import logging
import re
import sys
from collections.abc import Iterator
from itertools import islice

# About 170 English words or 330 Chinese characters, which small embedding models can take.
PASSAGE_BYTES = 1000
OVERLAP_BYTES = 120
HEADING_CHARACTERS = 100
MAX_PASSAGES = 10_000
_STRETCH = 8000  # characters
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(\w[\w-]*:.*?)\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_CONTROL = re.compile(r"\x1b\[[\d;]{0,30}m|[\x00-\x08\x0e-\x1f\x7f\xad\ud800-\udfff\ufeff]")
_WRAPPED = re.compile(r"(?<=[\u3041-\u9fff])\n(?=[\u3041-\u9fff])")  # a line can end in the middle of a word
_MARKUP = re.compile(r"^([ \t]*)(?=#+\s|```|~~~|<|---|===)", re.MULTILINE)  # would open or hide a heading
_NOT_CONTENT = "script, style, template, noscript, nav, svg, title, [hidden]"

Section = tuple[str, list[str], int | None]  # text, headings and page


class Unreadable(Exception):
    pass


def _decoded(data: bytes) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"line {line} is not UTF-8 text; save the file as UTF-8") from None
    if "\0" in text:
        raise Unreadable("it holds binary data, or UTF-16; save the file as UTF-8 text")
    return text


def _text(data: bytes) -> Iterator[Section]:
    yield _decoded(data), [], None


def _markdown(data: bytes) -> Iterator[Section]:
    return _under_headings(_FRONT_MATTER.sub(r"\1\n", _decoded(data)))


def _html(data: bytes) -> Iterator[Section]:
    from bs4 import ParserRejectedMarkup

    try:
        return _under_headings(_as_markdown(_decoded(data)))
    except (ParserRejectedMarkup, ValueError) as error:
        cause = str(error).strip().rpartition("\n")[2].strip()
        raise Unreadable(f"the HTML is damaged ({cause[:200]})") from None


def _as_markdown(html: str) -> str:
    from bs4 import BeautifulSoup
    from bs4.element import NavigableString
    from markdownify import MarkdownConverter

    page = BeautifulSoup(html, "html.parser")
    for element in page.select(_NOT_CONTENT):
        element.extract()
    for text in page.find_all(string=_MARKUP):
        if not text.find_parent(("pre", "code")) and type(text) is NavigableString:
            text.replace_with(_MARKUP.sub(r"\1\\", text))
    converter = MarkdownConverter(
        heading_style="atx", strip=["a", "img"], escape_underscores=False, escape_asterisks=False
    )
    return converter.convert_soup(page)


def _under_headings(text: str) -> Iterator[Section]:
    from markdown_it import MarkdownIt

    lines, start = text.split("\n"), 0
    path: dict[int, str] = {}  # by level
    tokens = MarkdownIt().disable("inline").parse(text)
    for number, token in enumerate(tokens):
        if token.type == "heading_open" and not token.level and token.map:
            level, body = int(token.tag[1]), "\n".join(lines[start : token.map[0]]).strip()
            has_subsection = path and level > max(path)
            yield body if has_subsection else _or_heading(body, path), [*path.values()], None
            title = " ".join(tokens[number + 1].content.split())[:HEADING_CHARACTERS]
            path, start = {n: above for n, above in path.items() if n < level} | {level: title}, token.map[1]
    yield _or_heading("\n".join(lines[start:]).strip(), path), [*path.values()], None


def _or_heading(body: str, path: dict[int, str]) -> str:
    """A heading with nothing under it would otherwise be lost."""
    return body or (path[max(path)] if path else "")


def _pdf(data: bytes) -> Iterator[Section]:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    if b"%PDF-" not in data[:1024]:
        raise Unreadable("it is not a PDF")
    try:
        pages = [page.extract_text() for page in PdfReader(io.BytesIO(data)).pages]
    except FileNotDecryptedError:
        raise Unreadable("it is encrypted; save a copy with no password") from None
    except MemoryError:
        raise
    except Exception as error:  # a damaged file can make pypdf raise anything
        raise Unreadable(f"the PDF is damaged ({str(error)[:200]})") from None
    if not any(page.strip() for page in pages):
        raise Unreadable("the PDF has no text; if it is a scan, run OCR on it first")
    return ((_WRAPPED.sub("", text), [], number) for number, text in enumerate(pages, 1))


def _cut(text: str) -> Iterator[str]:
    """A stretch at a time, since the splitter's time grows with the square of a paragraph's length."""
    from semantic_text_splitter import TextSplitter

    start = 0
    while True:
        stretch = text[start : start + _STRETCH]
        width = len(stretch.encode()) / len(stretch)
        parts = TextSplitter(int(PASSAGE_BYTES / width), int(OVERLAP_BYTES / width)).chunk_indices(stretch)
        is_last = start + _STRETCH >= len(text)
        start += parts.pop()[0] if len(parts) > 1 and not is_last else _STRETCH  # it may be cut short
        yield from (part for _, part in parts)
        if is_last:
            return


def passages_of(kind: str, data: bytes) -> tuple[list[Section], list[int]]:
    """With the pages that have no text."""
    if not data:
        raise Unreadable("it is empty")
    passages: list[Section] = []
    blank = []
    for raw, headings, page in {"text": _text, "markdown": _markdown, "html": _html, "pdf": _pdf}[kind](data):
        if text := _CONTROL.sub("", raw).strip():
            passages += [(part, headings, page) for part in islice(_cut(text), MAX_PASSAGES + 1)]
            if len(passages) > MAX_PASSAGES:
                raise Unreadable(f"it makes over {MAX_PASSAGES:,} passages; split it into several files")
        elif page:
            blank.append(page)
    if not passages:
        raise Unreadable("it has no text")
    return passages, blank


if __name__ == "__main__":
    sys.path += sys.argv[2:]
    logging.disable()
    try:
        print(json.dumps(passages_of(sys.argv[1], sys.stdin.buffer.read()), ensure_ascii=False))
    except Unreadable as cause:
        sys.exit(str(cause))
    except RecursionError:
        sys.exit("it is nested too deeply")
    except MemoryError:
        sys.exit("reading it takes too much memory")
