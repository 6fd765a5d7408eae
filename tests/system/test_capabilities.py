"""The table of capabilities names only what exists."""

import re

from tests.support.stack import ROOT

DOCS = ROOT / "docs"
LINK = re.compile(r"\[([^]]+)]\(([^)#]+)#?([^)]*)\)")


def sections(page):
    headings = re.findall(r"^#+ (.*)", page, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def exists(name, path, section):
    if not (DOCS / path).is_file():
        return False
    text = (DOCS / path).read_text("utf-8")
    return f"def {name}(" in text if path.endswith(".py") else not section or section in sections(text)


def test_every_capability_names_a_page_and_tests_that_exist():
    page = (DOCS / "capabilities.md").read_text("utf-8")
    assert [link for link in LINK.findall(page) if not exists(*link)] == []
    _, *rows = re.findall(r"^\| [^*].*", page.partition("\n## ")[0], re.MULTILINE)
    assert rows
    assert [row for row in rows if not re.search(r"\.md.*\| \[test_", row)] == []
