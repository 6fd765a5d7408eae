"""What the manual names exists: links, files, commands, flags, make targets and settings."""

import argparse
import importlib
import re
from urllib.parse import unquote, urlsplit

import pytest

from deputy.settings import Settings
from deputy_cli import commands
from tests.docs.manual import BLOCKS, PAGES, inline, name_of
from tests.support.stack import ROOT

pytestmark = pytest.mark.docs

CODE = [
    (name_of(file), one.content) for file, tokens in PAGES.items() for one in inline(tokens, "code_inline")
]
CODE += [
    (one.page, line)
    for one in BLOCKS
    if one.language in ("sh", "console")
    for line in one.text.replace("\\\n", "").splitlines()
]
TEXT = "".join(file.read_text() for file in PAGES)
SOURCES = {
    file: file.read_text()
    for package in ("cli/deputy_cli", "shared/deputy", "services/*/deputy_*", "deploy/operator/deputy_*")
    for file in ROOT.glob(f"{package}/**/*.py")
}
VARIABLE = r"\b(?:DEPUTY|AI)_[A-Z_]*[A-Z]\b"
SECRETS = "DEPUTY_SECRET_"
INTERNAL = {"DEPUTY_ENTER"}  # from the sandbox to its own child


def anchors(file):
    tokens = PAGES[file]
    headings = [tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_and_anchor_leads_somewhere():
    broken = []
    for file, tokens in PAGES.items():
        links = [one.attrs["href"] for one in inline(tokens, "link_open")]
        for link in map(urlsplit, links + [one.attrs["src"] for one in inline(tokens, "image")]):
            target = (file.parent / unquote(link.path)).resolve() if link.path else file
            is_there = target.exists() and (not link.fragment or link.fragment in anchors(target))
            broken += [] if link.scheme or is_there else [(name_of(file), link.geturl())]
    assert broken == []


def test_the_readme_leads_to_every_page():
    links = {one.attrs["href"].partition("#")[0] for one in inline(PAGES[ROOT / "README.md"], "link_open")}
    assert {f"docs/{file.name}" for file in ROOT.glob("docs/*.md")} - links == set()


def test_every_file_that_is_named_exists():
    path = r"(?<![\w/.-])(?:cli|deploy|examples|services|shared|tests)/[\w./-]*"
    named = {(page, found) for page, code in CODE for found in re.findall(path, code)}
    assert [one for one in named if not (ROOT / one[1]).exists() and one[1] != "deploy/.env"] == []


def subcommands(parser):
    groups = [action.choices for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    return groups[0] if groups else {}


def unknown_in(command):
    """The subcommands and flags that `deputy` lacks."""
    parser, words = commands.parser(), re.sub(r"[\[\]]", "", command).split()
    while words and (choices := subcommands(parser)) and re.fullmatch(r"[a-z][a-z-]+", words[0]):
        if not (parser := choices.get(word := words.pop(0))):
            return [word]
    return [word for word in words if word.startswith("--") and word not in parser._option_string_actions]


def test_every_command_and_flag_exists():
    named = [
        (page, command)
        for page, code in CODE
        for command in re.findall(r"(?:^|\$ |[|&] |-- |\$\(|bin/)deputy ([^|&#)]*)", code)
        + [f"up {flags}" for flags in re.findall(r'make run ARGS="(.*?)"', code)]
    ]
    assert len(named) > 50
    assert [(page, command) for page, command in named if unknown_in(command)] == []


def test_every_command_is_documented():
    assert [name for name in subcommands(commands.parser()) if f"deputy {name}" not in TEXT] == []


def test_the_make_targets_are_those_that_are_named():
    targets = re.search(r"^\.PHONY:(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1].split()
    assert {target for _, code in CODE for target in re.findall(r"\bmake ([a-z-]+)", code)} == set(targets)


def settings():
    """The fields of every settings class, and the variables that are read directly."""
    for file, source in SOURCES.items():
        if re.search(r"^class \w+Settings\(", source, re.MULTILINE):
            parts = file.relative_to(ROOT).with_suffix("").parts
            importlib.import_module(re.search(r"\bdeputy\w*\..*", ".".join(parts))[0])
    kinds = [Settings]
    for kind in kinds:
        kinds += kind.__subclasses__()
    read = re.findall(
        r'(?:getenv\(|environ\[|^\w+ = )"(DEPUTY_\w*[A-Z])"', "".join(SOURCES.values()), re.MULTILINE
    )
    return {name for kind in kinds for name in kind.variables()} | set(read)


def test_every_setting_that_is_named_exists():
    others = re.findall(
        f'"({VARIABLE})"', "".join(SOURCES.values())
    )  # error codes, and what a script is given
    named = {name for name in re.findall(VARIABLE, TEXT) if not name.startswith(SECRETS)}
    assert named - settings() - set(others) == set()


def test_every_setting_is_documented():
    named = set(re.findall(r"\w+", TEXT))
    named |= {
        f"DEPUTY_OIDC_{code}" for page, code in CODE if page == "single-sign-on"
    }  # as its table has them
    assert settings() - named - INTERNAL == set()
