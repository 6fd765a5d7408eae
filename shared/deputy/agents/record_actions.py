"""An action that changes a record."""

from typing import Literal

from deputy.agents.actions import Action


class RecordAction(Action):
    type: Literal["record"]
