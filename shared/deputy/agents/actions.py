"""Actions: one declared thing that a user, or an agent on their behalf, can do."""

from typing import Any, Literal

from pydantic import field_validator

from deputy.agents.base import Declaration, Identifier, Line, Permissions, Prose, Strict, Value


class ForModels(Strict):
    exposed: bool = True
    description: Prose = ""
    requiresConfirmation: bool | None = None


class Action(Declaration):
    """Its `type` picks the subclass that has the rest of its keys."""

    kind, folder = "action", "Actions"

    objectName: Identifier | None = None
    params: list[Value] = []
    requiredPermissions: Permissions = []
    confirmText: Line | None = None
    variant: Literal["primary", "secondary", "danger"] = "secondary"
    successMessage: Line | None = None
    ai: ForModels = ForModels()

    @field_validator("params", mode="before")
    @classmethod
    def _names_alone(cls, given: Any) -> Any:
        return [{"name": p} if isinstance(p, str) else p for p in given] if isinstance(given, list) else given

    @property
    def confirmation(self) -> bool | None:
        """Whether a model's call waits for a human. None leaves it to what the call does."""
        if self.ai.requiresConfirmation is not None:
            return self.ai.requiresConfirmation
        return True if self.confirmText or self.variant == "danger" else None
