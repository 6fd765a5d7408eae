"""An action that creates, updates or deletes a record."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from deputy.agents.actions import Action
from deputy.agents.base import Identifier
from deputy.faults import Json


class RecordAction(Action):
    """Each of its params is a field of its object, and a field's name will do for one."""

    type: Literal["record"]
    objectName: Identifier
    mode: Literal["create", "update", "delete"]
    set: Annotated[Json, Field(description="Fields that always get these values")] = {}

    @model_validator(mode="after")
    def _fits_its_mode(self) -> Self:
        if self.mode == "delete" and (self.params or self.set):
            raise ValueError("a delete takes neither params nor set")
        if self.mode == "update" and not (self.params or self.set):
            raise ValueError("an update needs params or set")
        if both := [param.name for param in self.params if param.name in self.set]:
            raise ValueError(f"{both[0]!r} is both a param and in set")
        return self
