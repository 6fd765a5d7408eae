"""From a file's bytes to passages."""

import pytest

from deputy.faults import Fault
from deputy_toolrunner.knowledge import reading
from deputy_toolrunner.knowledge.passages import PASSAGE_BYTES, Unreadable, passages_of
from tests.support.documents import pdf

GUIDE = """---
title: Guide
---
Intro

# Setup
## Linux
```sh
# not a heading
```
Windows
-------
Use WSL.
# Coming soon
"""


@pytest.mark.parametrize("data", [GUIDE.encode(), GUIDE.replace("\n", "\r\n").encode("utf-8-sig")])
def test_markdown_is_cut_at_its_headings(data):
    assert [passage[:2] for passage in passages_of("markdown", data)[0]] == [
        ("title: Guide\n\nIntro", []),
        ("```sh\n# not a heading\n```", ["Setup", "Linux"]),
        ("Use WSL.", ["Setup", "Windows"]),
        ("Coming soon", ["Coming soon"]),
    ]


def test_html_keeps_what_a_reader_sees():
    page = """<title>T</title><style>p {}</style><nav>Home</nav><script>run()</script><!-- note -->
    <h1>Fees &amp; <a href="/x">limits</a></h1><p>Set max_size.</p><p># of seats: 4</p>
    <table><tr><th>Plan</th><th>Fee</th></tr><tr><td>Basic</td><td>9</td></tr></table>"""
    [(text, headings, _)] = passages_of("html", page.encode())[0]
    assert headings == ["Fees & limits"]
    assert text.startswith("Set max_size.")
    assert "of seats: 4" in text
    assert text.endswith("| Basic | 9 |")


@pytest.mark.parametrize(
    "sentence", ["Fact {} stands alone. ", "第{}条规定适用于全体员工。", "第{}条は全員に適用されます。"]
)
def test_long_text_is_cut_between_sentences_and_none_is_lost(sentence):
    sentences = [sentence.format(n) for n in range(1500)]
    texts = [text for text, _, _ in passages_of("text", "".join(sentences).encode())[0]]
    assert all(len(text.encode()) < PASSAGE_BYTES * 1.1 and text[-1] in ".。" for text in texts)
    assert all(any(one.strip() in text for text in texts) for one in sentences)


def test_a_pdf_that_only_limits_printing_is_read_by_page():
    assert passages_of("pdf", pdf("One", "", "Three", password="")) == (
        [("One", [], 1), ("Three", [], 3)],
        [2],
    )


@pytest.mark.parametrize(
    ("kind", "data", "cause"),
    [
        ("text", b"", "empty"),
        ("text", b" \n", "no text"),
        ("html", b"<script>app()</script>", "no text"),
        ("text", "ok\ncafé".encode("cp1252"), "line 2 is not UTF-8"),
        ("markdown", b"\x7fELF\0\0", "binary"),
        ("pdf", b"<html>Not found</html>", "not a PDF"),
        ("pdf", pdf("Cut short")[:200], "damaged"),
        ("pdf", pdf("Secret", password="pw"), "encrypted"),
        ("pdf", pdf(""), "OCR"),
        ("markdown", b"# Heading\n" * 10_001, "over 10,000 passages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(kind, data, cause):
    with pytest.raises(Unreadable, match=cause):
        passages_of(kind, data)


async def test_reading_has_limits_even_where_it_cannot_be_confined(monkeypatch):
    assert (await reading.read("a.txt", b"Hello", "no-bwrap"))[0][0].text == "Hello"
    for name, data, cause in (
        ("a.docx", b"PK", "does not end in"),
        ("a.html", b"<div>" * 5000, "too deeply"),
    ):
        with pytest.raises(Fault, match=f"{name} was not added: .*{cause}"):
            await reading.read(name, data, "no-bwrap")
    monkeypatch.setattr(reading, "SECONDS", 0.3)
    with pytest.raises(Fault, match=r"stopped after 0\.3 s"):
        await reading.read("a.html", b"<p>word</p>" * 1_000_000, "no-bwrap")
