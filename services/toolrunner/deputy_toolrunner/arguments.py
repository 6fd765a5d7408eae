"""The types that operations' arguments are made of."""

import re
from typing import Annotated, Any

import msgspec
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import CoreSchema, PydanticOmit, core_schema

from deputy.faults import Json
from deputy.redaction import MASK
from deputy.settings import MIN_PASSWORD

_CONTROLS = r"\x00-\x1f\x7f"
_CONTROL = re.compile(f"[{_CONTROLS}]")
_BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}


class RestSchema(GenerateJsonSchema):
    """Describes every argument that a route takes, with no titles."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> Json:
        return {key: value for key, value in super().model_schema(schema).items() if key != "title"}

    def generate_inner(self, schema: Any) -> Json:
        """Pydantic keeps its own names for a bound that follows a validator."""
        found = super().generate_inner(schema)
        for own in _BOUNDS.keys() & found.keys():
            found[_BOUNDS[own]] = found.pop(own)
        return found


class _RestOnly:
    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: Any) -> Any:
        if not isinstance(handler.generate_json_schema, RestSchema):
            raise PydanticOmit
        return handler(schema)


RestOnly = _RestOnly()  # marks an argument that models are not offered


def _one_line(text: str) -> str:
    if _CONTROL.search(text):
        raise ValueError("must not contain line breaks or control characters")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _not_the_mask(secret: SecretStr) -> SecretStr:
    if secret.get_secret_value() == MASK:  # a model may copy it from its own earlier call
        raise ValueError(f"{MASK} only stands in for a value that was hidden")
    return secret


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _from_json_text(value: Any) -> Any:
    try:
        return msgspec.json.decode(value) if isinstance(value, str) and value.startswith("[") else value
    except RecursionError:
        raise ValueError("is nested too deeply") from None


def from_commas(value: Any) -> Any:
    return (
        value.split(",") if isinstance(value, str) and not value.startswith("[") else _from_json_text(value)
    )


# The validators word a refusal better than these keywords would.
Line = Annotated[
    str, Field(max_length=500, json_schema_extra={"pattern": f"^[^{_CONTROLS}]*$"}), AfterValidator(_one_line)
]
Name = Annotated[Line, Field(json_schema_extra={"minLength": 1}), AfterValidator(_not_blank)]
Prose = Annotated[str, Field(max_length=4000)]
Names = Annotated[list[Name], Field(max_length=10_000), BeforeValidator(_from_json_text)]
Number = Annotated[int, Field(ge=-(2**53), le=2**53), BeforeValidator(_not_boolean)]
Password = Annotated[SecretStr, Field(min_length=MIN_PASSWORD, max_length=256), AfterValidator(_not_the_mask)]
AppSecret = Annotated[SecretStr, Field(max_length=500), AfterValidator(_not_the_mask)]


class Arguments(BaseModel):
    model_config = ConfigDict(frozen=True)

    def given(self, *leave_out: str) -> Json:
        """What the caller sent. On an update, an omitted field is kept and a null clears it."""
        return self.model_dump(exclude_unset=True, exclude=set(leave_out))


class InApp(Arguments):
    appID: Name


class ByName(Arguments):
    id: Name


class ByNumber(Arguments):
    id: Number


class NamedInApp(ByName, InApp):
    pass


class NumberedInApp(ByNumber):
    appID: Name | None = None  # if given, it must be the stored row's
