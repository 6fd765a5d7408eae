"""Actions that leave Deputy: an HTTP request or a script."""

from typing import Literal

from deputy.agents.actions import Action


class ApiAction(Action):
    type: Literal["api"]


class ScriptAction(Action):
    type: Literal["script"]

    @property
    def privilege(self) -> str | None:
        return "it runs a script"
