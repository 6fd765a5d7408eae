"""What every declaration has. Unlike WilmerAI's kinds, these refuse a key that they do not know."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from deputy.faults import Json

Identifier = Annotated[str, Field(pattern=r"^[a-z_][a-z0-9_]*$", max_length=50)]
Line = Annotated[str, Field(min_length=1, max_length=500)]
Prose = Annotated[str, Field(max_length=50_000)]
Permissions = Annotated[
    list[Line], Field(max_length=100)
]  # each APP/ID, or an id in the application `deputy`
ValueType = Literal[
    "text",
    "textarea",
    "email",
    "url",
    "date",
    "datetime",
    "select",
    "multiselect",
    "lookup",
    "number",
    "integer",
    "boolean",
]
_FORMATS = {"email": "email", "url": "uri", "date": "date", "datetime": "date-time"}


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given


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

    name: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=50)]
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
        return self

    @property
    def json_schema(self) -> Json:
        schema: Json = {"type": self.type if self.type in ("number", "integer", "boolean") else "string"}
        schema |= {"enum": self.options} if self.options else {}
        schema |= {"format": _FORMATS[self.type]} if self.type in _FORMATS else {}
        if self.type == "multiselect":
            schema = {"type": "array", "items": schema}
        about = {"description": self.helpText or self.label, "default": self.defaultValue}
        return schema | {key: value for key, value in about.items() if value is not None}


def schema_of(values: list[Value]) -> Json:
    required = [value.name for value in values if value.required and value.defaultValue is None]
    properties = {value.name: value.json_schema for value in values}
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
