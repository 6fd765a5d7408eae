"""The types of fields and parameters, and what each accepts."""

from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, ConfigDict, Field, HttpUrl, TypeAdapter, ValidationError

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
MAX_TEXTAREA = 50_000
_URL, _MOMENT = TypeAdapter(HttpUrl), TypeAdapter[datetime](AwareDatetime)


def timestamp(moment: datetime) -> str:
    """In one zone and of one length, so that text order is time order."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _url(text: str) -> str:
    _URL.validate_python(text, strict=True)
    return text


def _moment(text: str) -> str:
    return timestamp(_MOMENT.validate_python(datetime.fromisoformat(text)))


_Text = Annotated[str, Field(max_length=2000)]
_Integer = Annotated[int, Field(ge=-(2**53), le=2**53)]
_TYPES: dict[ValueType, tuple[Any, str]] = {
    "text": (_Text, "text of at most 2,000 characters"),
    "textarea": (Annotated[str, Field(max_length=MAX_TEXTAREA)], "text of at most 50,000 characters"),
    "email": (Annotated[_Text, Field(pattern=r"^[^@\s]+@[^@\s]+$")], "an email address"),
    "url": (Annotated[_Text, AfterValidator(_url)], "an http or https URL"),
    "date": (
        Annotated[str, AfterValidator(lambda text: date.fromisoformat(text).isoformat())],
        "a date such as 2030-01-31",
    ),
    "datetime": (
        Annotated[str, AfterValidator(_moment)],
        "a time with its zone, such as 2030-01-31T09:00:00Z",
    ),
    "select": (str, "one of"),
    "multiselect": (Annotated[list[str], AfterValidator(lambda all: [*dict.fromkeys(all)])], "a list from"),
    "lookup": (Annotated[str, Field(max_length=100)], "a record's id"),
    "number": (_Integer | float, "a number"),
    "integer": (_Integer, "a whole number"),
    "boolean": (bool, "true or false"),
}
_CONFIG = ConfigDict(strict=True, allow_inf_nan=False, defer_build=True)
_ADAPTERS = {name: TypeAdapter[Any](shape, config=_CONFIG) for name, (shape, _) in _TYPES.items()}


def as_stored(given: object, type: ValueType, options: list[str]) -> Any:
    """Raises a ValueError that says what it must be."""
    try:
        value = _ADAPTERS[type].validate_python(given)
        if not options or {*(value if type == "multiselect" else [value])} <= {*options}:
            return value
    except (ValidationError, OverflowError):
        pass
    raise ValueError(f"must be {_TYPES[type][1]} {', '.join(options)}".strip())
