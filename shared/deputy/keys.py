"""How a service other than the toolrunner gets its keys."""

from deputy.bus import Bus
from deputy.messages.toolrunner import LendKey
from deputy.sealing import Keyring


def borrowed_keys(bus: Bus) -> Keyring:
    return Keyring(lambda scope: bus.ask(LendKey(scope)))
