"""Has a file read by another process, with limits and no keys, and confined where the machine allows it."""

import asyncio
import sys
from functools import cache
from pathlib import Path

import msgspec

from deputy.documents import kind_of, unreadable
from deputy.faults import Fault
from deputy.messages.knowledge import Passage
from deputy.settings import SandboxSettings
from deputy_toolrunner.sandbox.bubblewrap import PYTHON
from deputy_toolrunner.sandbox.processes import Launch, Processes, last_line

SECONDS = 120
MEMORY_MEGABYTES = 1024
MAX_TEXT_BYTES = 20 << 20
_PROGRAM = Path(__file__).with_name("passages.py").read_text()
_LIBRARIES = [folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]
_at_once = asyncio.Semaphore(2)


async def read(name: str, data: bytes, bwrap: str) -> tuple[list[Passage], list[int]]:
    """Its passages, and the pages that have no text."""
    command = [*PYTHON, "-c", _PROGRAM, kind_of(name, len(data)), *_LIBRARIES]
    launch = Launch("reading it", command, SECONDS, _LIBRARIES)
    try:
        async with _at_once:
            status, output, errors = await _processes(bwrap).run(launch, data, MAX_TEXT_BYTES)
    except Fault as fault:
        raise unreadable(name, fault.problem.message) from None
    if status:
        raise unreadable(name, last_line(errors))
    return msgspec.json.decode(output, type=tuple[list[Passage], list[int]])


@cache
def _processes(bwrap: str) -> Processes:
    """The program is Deputy's own, so it may run where a script may not."""
    return Processes(
        SandboxSettings(bwrap=bwrap, sandbox_unconfined=True, sandbox_memory_megabytes=MEMORY_MEGABYTES)
    )
