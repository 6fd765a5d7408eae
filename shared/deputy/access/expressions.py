"""The part of Filtrex that Python's parser also reads. The tree is walked here, never executed."""

import ast
import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from deputy.faults import Json

Evaluate = Callable[[Json], Any]

_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in _several(items),
    ast.NotIn: lambda item, items: item not in _several(items),
}


def holds(expression: str, variables: Json) -> bool:
    """One that cannot be evaluated, for want of a variable or through a wrong type, does not hold."""
    try:
        return parse(expression)(variables) is True
    except (KeyError, TypeError):
        return False


@lru_cache(4096)
def parse(expression: str) -> Evaluate:
    source = expression.strip()
    try:
        return _compile(ast.parse(source, mode="eval").body, source)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("use comparisons, and, or, not, in and contains(text, part)") from None


def _compile(node: ast.expr, source: str) -> Evaluate:
    def each(*nodes: ast.expr) -> list[Evaluate]:
        return [_compile(inner, source) for inner in nodes]

    match node:
        case ast.Constant(str(name)) if (ast.get_source_segment(source, node) or "").startswith("'"):
            return operator.itemgetter(name)  # in Filtrex, single quotes name a variable
        case ast.Name(name):
            return operator.itemgetter(name)
        case ast.Constant(str() | int() | float() as value):
            return lambda _: value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return lambda _: -number
        case ast.UnaryOp(ast.Not(), operand):
            [inner] = each(operand)
            return lambda given: not _truth(inner(given))
        case ast.BoolOp(kind, operands):
            combine, parts = all if isinstance(kind, ast.And) else any, each(*operands)
            return lambda given: combine(_truth(part(given)) for part in parts)
        case ast.Tuple(elements):
            items = each(*elements)
            return lambda given: [item(given) for item in items]
        case ast.Compare(first, [comparison], [second]) if type(comparison) in _COMPARISONS:
            compare, (left, right) = _COMPARISONS[type(comparison)], each(first, second)
            return lambda given: compare(left(given), right(given))
        case ast.Call(ast.Name("contains"), [first, second], []):
            text, part = each(first, second)
            return lambda given: part(given) in text(given)
    raise SyntaxError


def _several(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _truth(value: object) -> bool:
    if not isinstance(value, bool):
        raise TypeError
    return value
