"""Runs an author's script."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct

from deputy.faults import Json
from deputy.messages.sandbox import Program, Script, failure
from deputy.workflows.scripts import packages_of
from deputy_toolrunner.sandbox.bubblewrap import PYTHON
from deputy_toolrunner.sandbox.packages import INSTALLED
from deputy_toolrunner.sandbox.processes import INSIDE, Launch, Processes, job_folder, last_line

_INVOKE = (INSIDE / "invoke.py").read_text()


class Outcome(Struct):
    value: Any = UNSET
    raised: str = ""
    broken: str = ""
    isOutOfMemory: bool = False


@asynccontextmanager
async def script_launch(
    program: Program, purpose: Literal["invoke", "run"], seconds: float
) -> AsyncIterator[Launch]:
    declared = packages_of(program.command, program.files[program.command])
    packages = str(await INSTALLED.get(tuple(declared))) if declared else ""
    with job_folder() as folder:
        for name, content in program.files.items():
            if ".." not in name.split("/") and (file := folder / name).is_relative_to(folder):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
        command = [*PYTHON, "-c", _INVOKE, purpose, packages, f"{folder}/{program.command}", *program.args]
        sees = [str(folder), *([packages] if packages else [])]
        yield Launch(
            program.command, command, seconds, sees, variables=program.variables, network=program.network
        )


async def run_script(job: Script, processes: Processes) -> Json:
    async with script_launch(job.program, "invoke", job.seconds) as launch:
        status, output, errors = await processes.run(launch, msgspec.json.encode([job.args, job.kwargs]))
    try:
        outcome = msgspec.json.decode(output, type=Outcome)
    except (ValueError, msgspec.DecodeError, RecursionError):
        outcome = Outcome()
    if outcome.isOutOfMemory:
        raise processes.out_of_memory(launch)
    if outcome.raised:
        return {"raised": outcome.raised}
    if outcome.value is UNSET:
        cause = outcome.broken or f"it ended with status {status} and no result ({last_line(errors)})"
        raise failure("ERR_PROGRAM_FAILED", f"{launch.name} failed: {cause}.")
    return {"value": outcome.value}
