"""A declared agent's turn, alone and among a thousand."""

import tempfile
import time
from pathlib import Path

import psutil
from rich.table import Table

from tests.benchmarks.measuring import as_root, load, pin
from tests.support.definitions import agent_with, apply, declare
from tests.support.stack import deputy_up, scripted_model

TOOLS_EACH = 5


def definitions(agents):
    made = declare("Objects", "ticket", fields=[{"name": "subject"}])
    for number in range(agents):
        names = [f"t{number}_{n}" for n in range(TOOLS_EACH)]
        made |= agent_with(f"query_t{number}_*", name=f"agent{number}")
        for name in names:
            made |= declare("Queries", name, objectName="ticket", query={"limit": 3})
    return made


def bench_agents(seconds, cores, console):
    table = Table("Agents", "Tools", "CPU ms a turn", "To apply, s", box=None)
    with (
        tempfile.TemporaryDirectory() as folder,
        scripted_model() as model,
        deputy_up(Path(folder, "deputy"), **model.settings) as stack,
    ):
        pin(psutil.Process(), cores[-1:])
        pin(psutil.Process(stack.process.pid), cores[:1])
        root, caller = as_root(stack)
        for agents in (1, 1000):
            started = time.monotonic()
            apply(root, definitions(agents))
            applied = time.monotonic() - started
            assert root.use_tool("query_t0_0", model="agent0") == {"items": [], "total": 0}
            flags = [*caller, "--model", "agent0", "--directive", "@call query_t0_0 {}"]
            result = load(f"{stack.url}/v1/chat/completions", [stack.process.pid], flags, seconds)
            table.add_row(f"{agents:,}", f"{agents * TOOLS_EACH:,}", str(result["cpu_ms"]), f"{applied:.1f}")
    console.print(table)
