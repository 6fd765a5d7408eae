"""JSON from outside has a limit on depth. What only just fits one stack would overflow the next."""

from itertools import accumulate

MAX_LEVELS = 200
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # as signed bytes, 1 and -1
_OTHERS = bytes(byte for byte in range(256) if byte not in b'[{]}"')


def shallow(text: str | bytes) -> bytes:
    """The same JSON text. Raises RecursionError, as a decoder would further down."""
    data = text.encode() if isinstance(text, str) else text
    if data.count(b"[") + data.count(b"{") > MAX_LEVELS:
        marks = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_STEPS, _OTHERS)
        outside_strings = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
        if max(accumulate(memoryview(outside_strings).cast("b")), default=0) > MAX_LEVELS:
            raise RecursionError(f"it is nested over {MAX_LEVELS} levels deep")
    return data
