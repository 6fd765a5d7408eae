"""Actions: one declared thing that a user, or an agent on their behalf, can do."""

from typing import Literal

from deputy.agents.base import Declaration, Identifier, Line, Params, Permissions, Prose, Strict


class ForModels(Strict):
    exposed: bool = True
    description: Prose = ""
    requiresConfirmation: bool | None = None


class Action(Declaration):
    """Its `type` picks the subclass that has the rest of its keys."""

    kind, folder = "action", "Actions"

    objectName: Identifier | None = None
    params: Params = []
    requiredPermissions: Permissions = []
    confirmText: Line | None = None
    variant: Literal["primary", "secondary", "danger"] = "secondary"
    successMessage: Line | None = None
    ai: ForModels = ForModels()

    @property
    def confirmation(self) -> bool | None:
        """Whether a model's call waits for a human. None leaves it to what the call does."""
        if self.ai.requiresConfirmation is not None:
            return self.ai.requiresConfirmation
        return True if self.confirmText or self.variant == "danger" else None
