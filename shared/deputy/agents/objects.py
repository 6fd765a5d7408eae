"""Objects, whose records users and agents work on."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field, field_validator

from deputy.agents.base import Declaration, Value, Values
from deputy.faults import bad_argument

Right = Literal["read", "read_own", "create", "edit", "edit_own", "delete", "delete_own"]
OF_EVERY_RECORD = {
    field.name: field
    for field in (
        Value.model_construct(name="id"),
        Value.model_construct(name="owner", type="integer"),
        Value.model_construct(name="createTime", type="datetime"),
        Value.model_construct(name="updateTime", type="datetime"),
    )
}
_RESERVED = {*OF_EVERY_RECORD, "objectName", "recordId"}


class Object(Declaration):
    kind, folder = "object", "Objects"

    fields: Values = []
    everyone: Annotated[list[Right], Field(description="What every signed-in user may do")] = []
    onErasure: Literal["keep", "delete"] = "keep"  # what becomes of an erased user's records

    @field_validator("name")
    @classmethod
    def _is_free(cls, name: str) -> str:
        if name == "ai" or name.startswith("sys_"):  # `ai:read` is a permission already
            raise ValueError("is reserved, as are `ai` and every name that starts with `sys_`")
        return name

    @field_validator("fields")
    @classmethod
    def _are_free(cls, fields: list[Value]) -> list[Value]:
        for field in fields:
            if field.name in _RESERVED or field.name.startswith("sys_"):
                raise ValueError(f"the name {field.name!r} is reserved")
        return fields

    @property
    def rights(self) -> dict[str, str]:
        """The permissions that govern it, each with its name. They are made when it is."""
        rights = {f"{self.name}:create": f"Create {self.name} records"}
        for verb in ("read", "edit", "delete"):
            rights[f"{self.name}:{verb}"] = f"{verb.title()} every {self.name} record"
            rights[f"{self.name}:{verb}_own"] = f"{verb.title()} their own {self.name} records"
        return rights

    @cached_property
    def writable(self) -> dict[str, Value]:
        return {field.name: field for field in self.fields}

    @cached_property
    def columns(self) -> dict[str, Value]:
        return {"id": OF_EVERY_RECORD["id"]} | self.writable | OF_EVERY_RECORD

    def lend(self, params: list[Value], *, for_new_record: bool = False) -> list[Value]:
        """A parameter with no type of its own takes the keys of the field that has its name."""
        lent = []
        for param in params:
            if "type" not in param.model_fields_set and (field := self.columns.get(param.name)):
                optional = {} if for_new_record else {"required": False, "defaultValue": None}
                param = field.model_copy(update=optional | param.model_dump(exclude_unset=True))
            lent.append(param)
        return lent


def field_among(fields: dict[str, Value], name: str, place: str) -> Value:
    if name not in fields:
        raise bad_argument(place, f"{name[:100]!r} is not one of the fields {', '.join(fields)}")
    return fields[name]
