import pytest

from deputy.faults import Fault
from deputy.messages.sandbox import Program, Script
from deputy.settings import SandboxSettings
from deputy_toolrunner.sandbox.processes import Processes
from deputy_toolrunner.sandbox.scripts import run_script


def job(source, seconds=10):
    return Script(seconds, Program("job.py", {"job.py": source.encode()}, {}, False), [], {})


async def test_a_script_that_cannot_be_confined_is_refused_with_the_reason_until_the_operator_allows_it(
    tmp_path,
):
    (broken := tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No user namespaces' >&2; exit 1")
    broken.chmod(0o755)
    for bwrap, reason in ((broken, "No user namespaces"), (tmp_path / "none", "not installed")):
        with pytest.raises(Fault, match=f"{reason}.*DEPUTY_SANDBOX_UNCONFINED"):
            await run_script(job("Invoke = lambda: 1"), Processes(SandboxSettings(bwrap=str(bwrap))))
    allowed = Processes(SandboxSettings(bwrap=str(broken), sandbox_unconfined=True))
    assert await run_script(job("Invoke = lambda: 1"), allowed) == {"value": 1}
    with pytest.raises(Fault, match="was stopped after"):
        await run_script(job("import time; time.sleep(10)", 0.1), allowed)
