"""Cuts a server's stream into lines."""

from deputy_orchestrator.models.failures import failure

MAX_LINE_BYTES = 32 << 20


class Lines:
    def __init__(self) -> None:
        self._partial = bytearray()

    def feed(self, data: bytes) -> bytes:
        """Those that `data` completes, in one piece."""
        lines, is_ended, rest = data.rpartition(b"\n")
        if is_ended and self._partial:
            lines = bytes(self._partial) + lines
            self._partial.clear()
        self._partial += rest
        if len(self._partial) > MAX_LINE_BYTES:
            raise failure(f"sent a line of over {MAX_LINE_BYTES >> 20} MB.")
        return lines
