"""Finds the regular expressions in the source, and feeds each long repetitions of its own pieces."""

import ast
import re
import time
from contextlib import suppress
from importlib import import_module
from itertools import islice, product
from pathlib import Path
from re import _parser

import pytest

pytestmark = pytest.mark.fuzz
PACKAGES = ("deputy", "deputy_gateway", "deputy_orchestrator", "deputy_toolrunner", "deputy_memory")
CATEGORIES = {"CATEGORY_SPACE": " ", "CATEGORY_DIGIT": "1"}
ANCHORED, SCANNING = {"match", "fullmatch"}, {"search", "sub", "split", "findall", "finditer"}
BOUNDED = {  # what these read is cut short first, or is the operator's own
    "deputy.bus.connecting",
    "deputy_gateway.conversations",
}


def patterns_in(module, source):
    """Each with the way in which the module applies it."""
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        owner, _, method = ast.unparse(call.func).rpartition(".")
        if owner and method in ANCHORED | SCANNING:
            with suppress(NameError, IndexError):  # it is made from a local
                found = eval(ast.unparse(call.args[0]) if owner == "re" else owner, vars(module))
                if isinstance(found, re.Pattern) or (owner == "re" and isinstance(found, str | bytes)):
                    yield re.compile(found), method if method in ANCHORED else "findall"


def all_patterns():
    for package in PACKAGES:
        root = Path(import_module(package).__file__).parent
        for file in sorted(root.rglob("*.py")):
            name = ".".join(file.relative_to(root.parent).with_suffix("").parts)
            if "import re\n" in (source := file.read_text()) and name not in BOUNDED:
                for pattern, method in dict.fromkeys(patterns_in(import_module(name), source)):
                    yield name, pattern, method


def beginnings(tree, pieces):
    """Texts that lead ever further into the pattern. Its single pieces are collected on the way."""
    start = ""
    for kind, value in tree:
        inner = []
        match str(kind):
            case "LITERAL" | "RANGE":
                inner = [chr(value if isinstance(value, int) else value[0])]
            case "CATEGORY" | "ANY" | "NOT_LITERAL" | "NEGATE":
                inner = [CATEGORIES.get(str(value), "a")]
            case "IN":
                inner = [text for item in value[::-1] for text in beginnings([item], pieces)]
            case "BRANCH":
                inner = [text for branch in value[1] for text in beginnings(branch, pieces)]
            case "SUBPATTERN" | "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                inner = [*beginnings(value[-1], pieces)]
        if str(kind) != "LITERAL":
            pieces.update(inner[-1:] if len(inner) > 6 else inner)
        yield from (start + text for text in inner)
        start += inner[-1] if inner else ""


def shapes(pattern):
    """Each is a start, and what is repeated after it."""
    pieces = {" ", "\n", "a", "1"}
    starts = {"", *beginnings(_parser.parse(pattern.pattern, pattern.flags), pieces)}
    starts = sorted(starts)[:: 1 + len(starts) // 150]
    pieces = sorted(pieces, key=lambda piece: (len(piece), piece))[:16]
    yield from product(starts, pieces)
    yield from (("", start + piece) for start, piece in product(starts, ("", " ", "\n", "a")) if start)


def seconds(apply, start, unit, size):
    text = start + unit * (size // len(unit)) + "\0"
    text = text.encode() if isinstance(apply.__self__.pattern, bytes) else text
    began = time.process_time()
    apply(text)
    return time.process_time() - began


def grows_too_fast(*trial):
    """Four times the text takes four times as long, or sixteen. It must show at three sizes running."""
    if (before := seconds(*trial, 1500)) < 0.0001:  # a quadratic one can take as little as 0.0003
        return False
    for size in (6000, 24_000, 96_000):
        if (after := seconds(*trial, size)) < 9 * before:
            return False
        if (before := after) > 0.5:
            break
    return True


def test_no_pattern_takes_time_that_grows_faster_than_its_text():
    patterns, slow = [*all_patterns()], []
    for name, pattern, method in patterns:
        found = (shape for shape in shapes(pattern) if grows_too_fast(getattr(pattern, method), *shape))
        slow += [(name, pattern.pattern[:80], shape) for shape in islice(found, 1)]
    assert len(patterns) > 60
    assert not slow, "\n".join(map(str, slow))


def test_a_quadratic_pattern_would_be_noticed():
    pattern = re.compile(r"<a [^>]*>")
    assert any(grows_too_fast(pattern.findall, *shape) for shape in shapes(pattern))
