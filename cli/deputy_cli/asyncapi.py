"""Describes the bus, with no server."""

import json

from deputy.bus.asyncapi import document


def show() -> None:
    print(json.dumps(document(), indent=2))
