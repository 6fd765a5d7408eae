"""Nodes that calculate."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from deputy.workflows.node import Node
from deputy.workflows.scope import Scope
from deputy.workflows.templates import Parts, Template, text_of

_NUMBER = r"[-+]?(?:\d++(?:\.\d*+)?|\.\d++)"
_SUM = re.compile(rf"({_NUMBER})\s*+([-+*/])\s*+({_NUMBER})")
_TOKEN = re.compile(r"""-?\d++(?:\.\d++)?(?!\w)|'[^']*+'|"[^"]*+"|[=!<>]=|[<>()]|\w++""")
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_MAX_TOKENS = 10_000
_QUOTED = re.compile(r"""'[^']*+'|"[^"]*+"|(['"]).*""", re.DOTALL)
_HIDDEN = "\ud800\ud801"  # halves of characters, which no text holds
_HIDE_QUOTES, _SHOW_QUOTES = str.maketrans("'\"", _HIDDEN), str.maketrans(_HIDDEN, "'\"")


class ArithmeticProcessor(Node):
    """Works out one of + - * / on two numbers. Anything else gives -1."""

    expression: Template

    async def run(self, scope: Scope) -> str:
        found = _SUM.fullmatch(scope.render(self.expression).strip())
        if not found or (found[2] == "/" and not float(found[3])):
            return "-1"
        result = _ARITHMETIC[found[2]](float(found[1]), float(found[3]))
        return str(int(result) if result.is_integer() else result) if math.isfinite(result) else "-1"


class Conditional(Node):
    """Outputs TRUE or FALSE."""

    condition: Template

    async def run(self, scope: Scope) -> str:
        return "TRUE" if holds(_with_data_quoted(scope.parts(self.condition))) else "FALSE"


def _with_data_quoted(parts: Parts) -> str:
    """Data between the author's quotes cannot close them."""
    texts, open_quote = [], ""
    for part in parts:
        text = text_of([part])
        if isinstance(part, str):
            open_quote = "".join(_QUOTED.findall(open_quote + text))
        elif open_quote:
            text = text.translate(_HIDE_QUOTES)
        texts.append(text)
    return "".join(texts)


def holds(condition: str) -> bool:
    """A condition that does not parse is false."""
    tokens = _TOKEN.findall(condition)[::-1]
    try:
        return len(tokens) <= _MAX_TOKENS and _any_of(tokens) and not tokens
    except (IndexError, SyntaxError, RecursionError):
        return False


def _take(tokens: list[str], word: str) -> bool:
    return bool(tokens and tokens[-1].upper() == word and tokens.pop())


def _any_of(tokens: list[str]) -> bool:
    result = _all_of(tokens)
    while _take(tokens, "OR"):
        result |= _all_of(tokens)
    return result


def _all_of(tokens: list[str]) -> bool:
    result = _term(tokens)
    while _take(tokens, "AND"):
        result &= _term(tokens)
    return result


def _term(tokens: list[str]) -> bool:
    if _take(tokens, "("):
        result = _any_of(tokens)
        if not _take(tokens, ")"):
            raise SyntaxError
        return result
    left = _value(tokens.pop())
    if not (tokens and tokens[-1] in _COMPARISONS):
        return bool(left)
    sign, right = tokens.pop(), _value(tokens.pop())
    is_ordering_text = sign not in ("==", "!=") and (isinstance(left, str) or isinstance(right, str))
    return not is_ordering_text and _COMPARISONS[sign](left, right)


def _value(token: str) -> str | float:
    if token in _COMPARISONS or token.upper() in ("(", ")", "AND", "OR"):
        raise SyntaxError
    if token[0] in "'\"":
        return token[1:-1].translate(_SHOW_QUOTES)
    if token.upper() in ("TRUE", "FALSE"):
        return token.upper() == "TRUE"
    return float(token) if re.fullmatch(_NUMBER, token) else token
