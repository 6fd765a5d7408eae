import json
import re

from deputy.bus.permissions import users

_HEADING = "# Printed by `deputy nats-config`. NATS takes the passwords from its environment."


def show() -> None:
    block = json.dumps({"users": users(lambda user: f"$NATS_PASSWORD_{user.upper()}")}, indent=2)
    unquoted = re.sub(r'"(\$NATS_PASSWORD_\w+)"', r"\1", block)  # NATS expands no variable between quotes
    print(f"{_HEADING}\nauthorization {unquoted}")
