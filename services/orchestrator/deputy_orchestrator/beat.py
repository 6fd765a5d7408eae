"""Words after the first move on a common beat: read from models on it, and sent to gateways just after.

Waking for each word of each stream would cost far more CPU.
"""

import time

BEAT_SECONDS = 0.05


def until_beat(offset: float = 0) -> float:
    return (offset - time.monotonic()) % BEAT_SECONDS
