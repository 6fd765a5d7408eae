"""What every node has. A node type is one class: its keys, its behaviour and what it refers to."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from types import UnionType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self, Union, get_args, get_origin

from pydantic import TypeAdapter, ValidationError, model_validator
from pydantic.json_schema import SkipJsonSchema

from deputy.workflows.templates import Template
from deputy.workflows.variables import WindowSettings

if TYPE_CHECKING:
    from deputy.workflows.library import Shelf
    from deputy.workflows.scope import Scope

NODE_TYPES: dict[str, type["Node"]] = {}
Link = tuple[str, Callable[[], object]]  # a field, and a look-up that raises Invalid if it leads nowhere
Aide = tuple[str, "Node"]  # a file, and what it tells a node to do
_NAME = re.compile(r"{(\w+)}")


class Child(NamedTuple):
    """A workflow that a node may run."""

    field: str
    name: str
    folder: str
    inputs: list[Template | None]  # none for one that the node makes itself
    is_certain: bool = True


class Node(WindowSettings):
    inert: ClassVar[tuple[str, ...]] = ("displayOnlyComment", "isResponder", "maxContextTokenSize")

    title: str = ""
    agentName: str = ""
    is_responder: bool | None = None
    returnToUser: bool = False
    jinja2: bool = False
    injectLivenessToolCall: bool = False
    early: SkipJsonSchema[dict[str, str]] = {}  # numbers and names that are given as variables

    def __init_subclass__(cls, *, named: str | None = None) -> None:
        """The class's name is its `type`, unless it is `named` otherwise. An empty name is not a type."""
        super().__init_subclass__()
        if named != "":
            NODE_TYPES[named or cls.__name__] = cls

    async def run(self, scope: "Scope") -> object:
        """Returns the node's output. A replay runs it again, so anything slow or lasting goes to the host."""
        raise NotImplementedError

    @property
    def has_effects(self) -> bool:
        """If so it runs alone, after every earlier node and before every later one."""
        return False

    def may_call_deputy(self, shelf: "Shelf") -> bool:
        """That counts as an effect, since only the run can tell which workflow will answer."""
        return False

    def children(self) -> list[Child]:
        return []

    def links(self, shelf: "Shelf") -> Iterator[Link]:
        """The other definitions that it needs, for `deputy check`."""
        yield from ()

    def aides(self, shelf: "Shelf") -> Iterator[Aide]:
        """The settings and workflows that it takes from the profile, for `deputy check`."""
        yield from ()

    def warnings(self) -> Iterator[tuple[str, str]]:
        """Fields, each with what `deputy check` should say about it."""
        yield from ()

    def resolved(self, value_of: Callable[[str], object]) -> Self:
        """With its early keys filled in. `value_of` gives None for an unknown name, which stays."""
        if not self.early:
            return self

        def value(match: re.Match[str]) -> str:
            return match[0] if (found := value_of(match[1])) is None else str(found)

        filled = {}
        for field, written in self.early.items():
            with suppress(ValidationError):  # a bad number leaves the default
                filled[field] = _reader(type(self), field)(_NAME.sub(value, written))
        return self.model_copy(update=filled)

    @model_validator(mode="before")
    @classmethod
    def _set_early_aside(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        texts = {k: v for k, v in given.items() if isinstance(v, str) and k in cls.model_fields}
        numbers = {k: v for k, v in texts.items() if _is_number(cls.model_fields[k].annotation)}
        numbers = {k: v for k, v in numbers.items() if "{" in v or not v.strip()}
        names = {k: v for k, v in texts.items() if k in ("endpointName", "preset") and "{" in v}
        stand_ins = {k: 1 for k, v in numbers.items() if "{" in v and cls.model_fields[k].is_required()}
        return {k: v for k, v in given.items() if k not in numbers} | stand_ins | {"early": numbers | names}


class Effectful(Node, named=""):
    """One that has effects whatever its keys."""

    @property
    def has_effects(self) -> bool:
        return True


def _is_number(annotation: object) -> bool:
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return _is_number(get_args(annotation)[0])
    return annotation in (int, float)


@cache
def _reader(kind: type[Node], field: str) -> Callable[[str], object]:
    return TypeAdapter(kind.model_fields[field].rebuild_annotation()).validate_python
