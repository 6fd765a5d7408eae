"""An agent's turn, beside a LangGraph agent."""

import asyncio
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psutil
from pymongo import MongoClient
from rich.table import Table

from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.programs import find_or_install
from deputy_cli.launcher.servers import inherited
from deputy_cli.main import SERVICES
from tests.benchmarks.measuring import as_root, load, pin
from tests.support.stack import ROOT, deputy_up, eventually, running, scripted_model

AGENT = ["--directive", '@call list_roles {"appID": "oa-app"}']
WORKLOADS = {
    "agent": AGENT,
    "agent, 500 earlier messages": [*AGENT, "--history", "500"],
    "agent, one client": [*AGENT, "--clients", "1"],
}
DEPUTY_ONLY = {
    "agent, Wolf dialect": [*AGENT, "--dialect", "wolf"],
}


@contextmanager
def langgraph(folder, model, roles):
    mongod, mongo_port, port = asyncio.run(find_or_install("mongod")), free_port(), free_port()
    mongo_url = f"mongodb://127.0.0.1:{mongo_port}"
    settings = inherited() | {
        "PEER_MONGO_URL": mongo_url,
        "PEER_MODEL_URL": f"{model.url}/v1",
        "LANGSMITH_TRACING": "false",
    }
    server = [sys.executable, "-m", "uvicorn", "tests.benchmarks.langgraph_agent:app", "--log-level=error"]
    folder.mkdir()
    with (
        running(
            mongod, "--dbpath", folder, "--port", mongo_port, "--nounixsocket", stdout=subprocess.DEVNULL
        ) as database,
        running(*server, "--port", port, env=settings, cwd=ROOT) as agent,
        MongoClient(mongo_url) as client,
    ):
        client.peer.roles.insert_many(roles)
        eventually(lambda: httpx2.get(f"http://127.0.0.1:{port}/docs").is_success, 60)
        yield f"http://127.0.0.1:{port}/v1/chat/completions", [database.pid, agent.pid]


def measure_deputy(stack, workloads, seconds):
    root, caller = as_root(stack)
    results = {}
    for name, flags in workloads.items():
        path = "/wolf/ai-chat/chat" if "wolf" in flags else "/v1/chat/completions"
        results[name] = load(
            stack.url + path, [stack.process.pid], [*flags, *caller, "--model", "assistant"], seconds
        )
    calls = root.wolf("GET", "access-log/list", appID="ai-agent", status=200)["total"]
    expected = sum(result["turns"] for name, result in results.items() if name.startswith("agent"))
    if calls < expected:
        sys.exit(f"The log has {calls} successful tool calls for {expected} turns.")
    return results, root.wolf("GET", "role/list", appID="oa-app")["roles"]


def bench_chat(seconds, cores, console):
    chosen = WORKLOADS | DEPUTY_ONLY
    with tempfile.TemporaryDirectory() as temporary, scripted_model() as model:
        folder = Path(temporary)
        with deputy_up(folder / "deputy", "--sample-data", **model.settings):
            pass
        started = time.monotonic()
        with deputy_up(folder / "deputy", **model.settings) as stack:
            ready = time.monotonic() - started
            idle = {name: stack.child(name).memory_info().rss / 1e6 for name in SERVICES}
            pin(psutil.Process(), cores[-1:])
            pin(psutil.Process(stack.process.pid), cores[:1])
            ours, roles = measure_deputy(stack, chosen, seconds)
        with langgraph(folder / "peer", model, roles) as (url, pids):
            for pid in pids:
                pin(psutil.Process(pid), cores[:1])
            theirs = {name: load(url, pids, chosen[name], seconds) for name in chosen if name in WORKLOADS}

    table = Table(
        "Workload", "CPU ms a turn", "LangGraph", "Ratio", "First word ms", "LangGraph", "Turns/s", box=None
    )
    for name, result in ours.items():
        peer = theirs.get(name, {})
        ratio = f"1/{peer['cpu_ms'] / result['cpu_ms']:.1f}" if peer else ""
        cpu, first = (
            [str(side.get(figure, "")) for side in (result, peer)]
            for figure in ("cpu_ms", "first_word_p50_ms")
        )
        table.add_row(name, *cpu, ratio, *first, f"{result['turns_per_s']:.0f}")
    console.print(table)
    console.print(f"\nA second `deputy up` was ready in {ready:.1f} s.")
    console.print("Idle memory: " + ", ".join(f"{name} {size:.0f} MB" for name, size in idle.items()))
