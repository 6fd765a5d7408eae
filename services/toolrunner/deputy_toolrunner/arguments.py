"""The types that operations' arguments are made of."""

import re
from typing import Annotated, Any

import msgspec
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr
from pydantic.json_schema import SkipJsonSchema

from deputy.faults import Json
from deputy.redaction import MASK
from deputy.settings import MIN_PASSWORD

# Marks an argument that models are not offered.
RestOnly = SkipJsonSchema()  # type: ignore[type-arg]
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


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
    return value.split(",") if isinstance(value, str) and not value.startswith("[") else value


Line = Annotated[str, Field(max_length=500), AfterValidator(_one_line)]
Name = Annotated[Line, AfterValidator(_not_blank)]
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
