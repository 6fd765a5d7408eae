"""What every declaration has. Unlike WilmerAI's kinds, these refuse a key that they do not know."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from deputy.agents.value_types import ValueType, as_stored
from deputy.faults import Json, bad_argument
from deputy.workflows.config import NullIsDefault

Identifier = Annotated[str, Field(pattern=r"^[a-z_][a-z0-9_]*$", max_length=50)]
Line = Annotated[str, Field(min_length=1, max_length=500)]
Prose = Annotated[str, Field(max_length=50_000)]
Permissions = Annotated[list[Line], Field(max_length=100)]  # each APP/ID, or an id in the app `deputy`
ValueName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=50)]
_FORMATS = {"email": "email", "url": "uri", "date": "date", "datetime": "date-time"}


class Strict(NullIsDefault):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Declaration(Strict):
    kind: ClassVar[str]
    folder: ClassVar[str]

    name: Identifier
    label: Line
    description: Prose = ""

    @property
    def privilege(self) -> str | None:
        """Why only the deployment's operator may define it, if that is so."""
        return None


class Value(Strict):
    """An object's field, or a tool's parameter."""

    name: ValueName
    type: ValueType = "text"
    label: Line | None = None
    helpText: Line | None = None
    required: bool = False
    options: list[Line] = []
    defaultValue: Any = None
    reference: Identifier | None = None  # the object that a lookup points at

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.options) != (self.type in ("select", "multiselect")):
            raise ValueError("needs options if, and only if, it is a select or a multiselect")
        if bool(self.reference) != (self.type == "lookup"):
            raise ValueError("needs a reference if, and only if, it is a lookup")
        if self.defaultValue is not None:
            try:
                as_stored(self.defaultValue, self.type, self.options)
            except ValueError as error:
                raise ValueError(f"its defaultValue {error}") from None
        return self

    def checked(self, given: object, place: str) -> Any:
        try:
            return as_stored(given, self.type, self.options)
        except ValueError as error:
            raise bad_argument(place, str(error)) from None

    def stored(self, given: object, place: str) -> Any:
        """As a record keeps it. Empty text and an empty list are no value."""
        if given not in (None, "", []):
            return self.checked(given, place)
        if self.required:
            raise bad_argument(place, "is required")
        return None

    @property
    def json_schema(self) -> Json:
        schema: Json = {"type": self.type if self.type in ("number", "integer", "boolean") else "string"}
        schema |= {"enum": self.options} if self.options else {}
        schema |= {"format": _FORMATS[self.type]} if self.type in _FORMATS else {}
        if self.type == "multiselect":
            schema = {"type": "array", "items": schema}
        about = {"description": self.helpText or self.label, "default": self.defaultValue}
        return schema | {key: value for key, value in about.items() if value is not None}


def _distinct(values: list[Value]) -> list[Value]:
    names = [value.name for value in values]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"the name {twice[0]!r} is used twice")
    return values


def _names_alone(given: Any) -> Any:
    return [{"name": p} if isinstance(p, str) else p for p in given] if isinstance(given, list) else given


Values = Annotated[list[Value], Field(max_length=100), AfterValidator(_distinct)]
Params = Annotated[Values, BeforeValidator(_names_alone, json_schema_input_type=list[str | Value])]


def schema_of(values: list[Value]) -> Json:
    required = [value.name for value in values if value.required and value.defaultValue is None]
    properties = {value.name: value.json_schema for value in values}
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
