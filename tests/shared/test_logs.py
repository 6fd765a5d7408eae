import json
import subprocess
import sys
from datetime import datetime

from deputy.logs import WITHHELD
from deputy_cli.launcher.servers import inherited
from deputy_cli.launcher.supervisor import Child

CARELESS = """
import asyncio, functools, logging, sys, uvloop, warnings
from deputy.faults import Fault, Unavailable
from deputy.logs import start_logging

start_logging("memory", "warning")
log, text = logging.getLogger("deputy_memory.notes"), sys.argv[1]

def parse():
    try:
        int(text)
    except ValueError as error:
        error.add_note(text)
        raise ExceptionGroup(text, [KeyError(text), FileNotFoundError(2, text, text)]) from error

async def main():
    asyncio.get_running_loop().call_soon(functools.partial(float, text))
    await asyncio.sleep(0)

try:
    parse()
except Exception:
    log.exception("Two\\nlines")
log.warning("%s, %r and %s", Fault(400, "ERR_ARGS_ERROR", text), ValueError(text), Unavailable("database"))
logging.getLogger("mcp.client").warning(f"Could not parse {text}")
warnings.warn(text)
uvloop.run(main())
"""
CRASHING = """
from deputy import service

async def crash(*_, **__):
    raise ValueError("the cause")

service.Bus.connect = crash
service.run("audit", crash)
"""


def logged_by(program, *arguments, **settings):
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, env=inherited() | settings, capture_output=True, text=True)


def test_a_line_is_json_and_says_what_failed_and_where_without_quoting_it():
    output = logged_by(CARELESS, "planted-marker").stderr
    assert "planted" not in output
    failure, arguments, library, warning, callback = map(json.loads, output.splitlines())
    assert datetime.fromisoformat(failure["time"]).tzinfo
    assert (failure["level"], failure["service"], failure["message"]) == ("error", "memory", "Two\nlines")
    for part in ("Traceback", "in parse\nValueError", "KeyError", "FileNotFoundError: No such file"):
        assert part in failure["traceback"]
    assert arguments["message"].startswith("deputy.faults.Fault: ERR_ARGS_ERROR, 'ValueError' and ")
    assert "cannot reach its database" in arguments["message"]
    assert all(line["message"].startswith(WITHHELD) for line in (library, warning))
    assert (callback["message"], callback["error"]) == ("Exception in callback functools", "ValueError")


def test_the_launcher_can_say_why_a_service_crashed_while_starting(tmp_path):
    crashed = logged_by(CRASHING, DEPUTY_NATS_URL="unused")
    assert crashed.returncode == 1
    assert "in crash" in json.loads(crashed.stderr)["traceback"]
    (log := tmp_path / "audit.log").write_text(crashed.stderr)
    assert Child("audit", [], {}, log).last_words == "ValueError: the cause"
