"""Templates. What an author wrote may be read as one; data that was filled in never is."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from string import Formatter
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, ValidationInfo
from pydantic_core import CoreSchema, core_schema

from deputy.faults import Fault
from deputy.workflows.findings import invalid
from deputy.workflows.jinja import Broken, Jinja, Stopped


class Data(NamedTuple):
    """A value that did not come from the definitions."""

    value: object


Parts = list[str | Data]  # a `str` is the author's
Lookup = Callable[[str], object]  # gives the author's own values bare, others as Data; or raises KeyError

_FIELD = re.compile(r"([^.\[]*)((?:\[[^]]+])*)(.*)", re.DOTALL)
_FORMATTER = Formatter()
_JINJA = Jinja()
_PASTED = "_pasted"
_WIDE = re.compile(r"(?<![.\d])\d{4}")
_PRECISE = re.compile(r"\.\d{4}")  # which cuts a text short, but makes a number longer
_PRINTED = ("args", "kwargs", "scoped_variables")  # keys that take any value, as Python prints it
_NO_ATTRIBUTES = "A template may not read attributes. Use {name[key]} or jinja2."
_ESCAPE = "Write {{ and }} for literal braces."


class Unknown(Exception):
    """A name that is not a variable."""


class Field(NamedTuple):
    name: str
    keys: tuple[str | int, ...]
    rest: str  # attribute access, which is refused
    spec: str
    conversion: str | None


class Template:
    def __init__(self, parts: Parts, field: str = "") -> None:
        self.parts = parts
        self.field = field

    def __bool__(self) -> bool:
        return any(self.parts)

    @property
    def source(self) -> str:
        return text_of(self.parts)

    def names(self, *, jinja: bool) -> list[str]:
        if jinja:
            return sorted(self._jinja_names - {_PASTED})
        pieces = (piece for part in self.parts if isinstance(part, str) for piece in _parsed(part))
        return [piece.name for piece in pieces if isinstance(piece, Field)]

    def check_syntax(self) -> None:
        for piece in _parsed(self.source):
            if isinstance(piece, ValueError):
                raise invalid(f"{piece}. {_ESCAPE}", self.field)
            if isinstance(piece, Field) and piece.rest:
                raise invalid(_NO_ATTRIBUTES, self.field)

    def format(self, look_up: Lookup) -> Parts:
        """Python's format, twice: so a variable of the author's may mention others. Raises Unknown."""
        try:
            once = _merged(_filled(self.parts, look_up))
        except ValueError as error:
            raise invalid(f"{error}", self.field) from None
        if any(isinstance(part, str) and "{" in part for part in once):
            with suppress(Unknown, ValueError):
                return _merged(_filled(once, look_up))
        return once

    def jinja(self, look_up: Lookup) -> Parts:
        values: dict[str, object] = {_PASTED: [text_of([part]) for part in self.parts]}
        for name in self._jinja_names:
            with suppress(KeyError):
                found = look_up(name)
                values[name] = found.value if isinstance(found, Data) else found
        try:
            text = _JINJA.render(self._jinja_source, values)
        except Broken as error:
            raise invalid(str(error), self.field) from None
        except Stopped as limit:
            message = f"The run was stopped at its limit of {limit} (for the Jinja template in {self.field})."
            raise Fault(422, "ERR_BUDGET_EXCEEDED", message) from None
        is_plain = len(self.parts) == 1 and not re.search("{[{%#]", self._jinja_source)
        return [text if is_plain else Data(text)]

    @cached_property
    def _jinja_source(self) -> str:
        return "".join(
            p if isinstance(p, str) else f"{{{{ {_PASTED}[{n}] }}}}" for n, p in enumerate(self.parts)
        )

    @cached_property
    def _jinja_names(self) -> set[str]:
        try:
            return _JINJA.names(self._jinja_source)
        except Broken as error:
            raise invalid(str(error), self.field) from None
        except Stopped as limit:  # constants are worked out when it is compiled
            raise invalid(f"It takes over {limit} to compile.", self.field) from None

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        return core_schema.with_info_before_validator_function(
            _as_template,
            core_schema.any_schema(),
            json_schema_input_schema=core_schema.str_schema(),
        )


def _as_template(given: object, info: ValidationInfo) -> Template:
    if isinstance(given, dict) and [*given.values()] == [None]:  # how YAML reads a bare {name}
        raise ValueError("should be text. In YAML, put quotes around a text that starts with {")
    if isinstance(given, dict | list) and info.field_name not in _PRINTED:
        raise ValueError("should be text")
    return Template([str(given)], info.field_name or "")


def _with_templates(value: object, info: ValidationInfo) -> object:
    if isinstance(value, dict):
        return {key: _with_templates(item, info) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_templates(item, info) for item in value]
    return Template([value], info.field_name or "") if isinstance(value, str) else value


EMPTY = Template([])
Nested = Annotated[dict[str, Any], AfterValidator(_with_templates)]  # JSON in which each string is a template


def templates_in(value: object) -> Iterator[Template]:
    if isinstance(value, Template):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from templates_in(item)
    elif hasattr(value, "model_extra"):
        yield from templates_in(vars(value))


def text_of(parts: Parts) -> str:
    return "".join([part if isinstance(part, str) else str(part.value) for part in parts])


def with_marker(parts: Parts, marker: str, text: str) -> Parts:
    """Puts `text` where the author wrote `marker`."""
    filled: Parts = []
    for part in parts:
        first, *others = part.split(marker) if isinstance(part, str) else [part]
        filled.append(first)
        for other in others:
            filled += [Data(text), other]
    return filled


@lru_cache(maxsize=4096)
def _parsed(source: str) -> list[str | Field | ValueError]:
    """A syntax error is kept in its place, because an unknown name before it counts first."""
    pieces: list[str | Field | ValueError] = []
    try:
        for literal, field, spec, conversion in _FORMATTER.parse(source):
            pieces.append(literal)
            if field is not None:
                name, indexes, rest = _FIELD.findall(field)[0]
                keys = (int(key[1:]) if key[1:].isdecimal() else key[1:] for key in indexes.split("]")[:-1])
                if not name:
                    raise ValueError("Braces must hold a name")
                pieces.append(Field(name, tuple(keys), rest, spec or "", conversion))
    except ValueError as error:
        pieces.append(error)
    return pieces


def _filled(parts: Parts, look_up: Lookup) -> Iterator[str | Data]:
    for part in parts:
        for piece in _parsed(part) if isinstance(part, str) else (part,):
            if isinstance(piece, ValueError):
                raise ValueError(f"{piece}. {_ESCAPE}")
            yield _value_of(piece, look_up) if isinstance(piece, Field) else piece


def _value_of(field: Field, look_up: Lookup) -> str | Data:
    try:
        found = look_up(field.name)
        value: Any = found.value if isinstance(found, Data) else found
        if field.rest:
            raise ValueError(_NO_ATTRIBUTES)
        for key in field.keys:
            value = value[key]
        value = _FORMATTER.convert_field(value, field.conversion)
        if field.spec and (
            _WIDE.search(field.spec) or (_PRECISE.search(field.spec) and not isinstance(value, str))
        ):
            raise ValueError(f"{{{field.name}}} cannot be made that wide.")
        text = format(value, field.spec)
    except KeyError:
        raise Unknown(field.name) from None
    except (IndexError, TypeError, OverflowError) as error:
        raise ValueError(f"{{{field.name}}} cannot be filled in: {error}.") from None
    return Data(text) if isinstance(found, Data) else text


def _merged(pieces: Iterator[str | Data]) -> Parts:
    parts: Parts = []
    for piece in pieces:
        if isinstance(piece, str) and parts and isinstance(parts[-1], str):
            parts[-1] += piece
        elif piece:
            parts.append(piece)
    return parts
