"""`make bench`: Deputy and its peers under the same load, in one run.

Where the system allows it, everything measured shares one core, and the load and the model share another.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psutil
from pymongo import MongoClient
from rich.console import Console
from rich.table import Table

from deputy_cli.client import Client
from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.programs import find_or_install
from deputy_cli.launcher.servers import inherited
from deputy_cli.main import SERVICES
from tests.benchmarks import access
from tests.support.stack import ROOT, ROOT_PASSWORD, deputy_up, eventually, running, scripted_model

AGENT = ["--directive", '@call list_roles {"appID": "oa-app"}']
WORKLOADS = {
    "agent": AGENT,
    "agent, 500 earlier messages": [*AGENT, "--history", "500"],
    "agent, one client": [*AGENT, "--clients", "1"],
}
DEPUTY_ONLY = {
    "agent, Wolf dialect": [*AGENT, "--dialect", "wolf"],
    "whole": ["--whole"],
    "burst": [],
    "paced": ["--pace", "20", "--clients", "400"],
}


def pin(process, cores):
    """Sets every thread, since affinity belongs to threads."""
    if hasattr(psutil.Process, "cpu_affinity"):
        for member in (process, *process.children(recursive=True)):
            for thread in member.threads():
                psutil.Process(thread.id).cpu_affinity(cores)


def load(url, pids, flags, seconds):
    command = [
        sys.executable,
        ROOT / "tests/benchmarks/load.py",
        url,
        "--seconds",
        seconds,
        *flags,
        "--pids",
        *pids,
    ]
    result = json.loads(subprocess.run([*map(str, command)], capture_output=True, check=True).stdout)
    if result["failed"]:
        sys.exit(f"{result['failed']} turns failed at {url}: {result['first_failure']}")
    return result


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
    client = Client(stack.url)
    client.sign_in("root", ROOT_PASSWORD)
    key = client.call("POST", "/api/v1/keys", {"name": "bench"})["key"]
    # The second header is the openai SDK's. It makes Deputy record each request in case of a retry.
    caller = [
        "--model",
        "assistant",
        "--header",
        f"authorization: Bearer {key}",
        "--header",
        "x-stainless-retry-count: 0",
    ]
    results = {}
    for name, flags in workloads.items():
        path = "/wolf/ai-chat/chat" if "wolf" in flags else "/v1/chat/completions"
        results[name] = load(stack.url + path, [stack.process.pid], [*flags, *caller], seconds)
    calls = client.call("GET", "/wolf/access-log/list?appID=ai-agent&status=200")["data"]["total"]
    expected = sum(result["turns"] for name, result in results.items() if name.startswith("agent"))
    if calls < expected:
        sys.exit(f"The log has {calls} successful tool calls for {expected} turns.")
    return results, client.call("GET", "/wolf/role/list?appID=oa-app")["data"]["roles"]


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


def bench_access(seconds, cores, console, wolf, wolf_pids):
    with (
        tempfile.TemporaryDirectory() as folder,
        deputy_up(Path(folder, "deputy"), "--replicas", "gateway=2") as stack,
    ):
        pin(psutil.Process(), cores[-1:])
        pin(psutil.Process(stack.process.pid), cores[:1])
        rows, notes = access.deputy_rows(stack, ROOT_PASSWORD, seconds)
    if wolf:
        for pid in wolf_pids:
            pin(psutil.Process(pid), cores[:1])
        rows["Wolf, 1,000 rules"] = access.wolf_row(
            wolf, os.environ["WOLF_ROOT_PASSWORD"], wolf_pids, seconds
        )
    table = Table("Logged access checks", "A second", "CPU µs each", box=None)
    for name, row in rows.items():
        table.add_row(name, f"{row['rate']:,.0f}", f"{row['cpu_us']:.0f}")
    console.print(table, *notes, sep="\n")


def main(parts, seconds, wolf, wolf_pids):
    cores = psutil.Process().cpu_affinity() if hasattr(psutil.Process, "cpu_affinity") else [0]
    console = Console(width=110, highlight=False)
    benches = {"chat": bench_chat, "access": partial(bench_access, wolf=wolf, wolf_pids=wolf_pids)}
    for part in parts or benches:
        pin(psutil.Process(), cores)
        benches[part](seconds, cores, console)


def on_loopback(url):
    if urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"):
        raise argparse.ArgumentTypeError("load goes to loopback only")
    return url


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="chat or access; default: all")
    parser.add_argument("--seconds", type=float, default=10, help="for each workload")
    parser.add_argument(
        "--wolf", type=on_loopback, metavar="URL", help="a running Wolf; set WOLF_ROOT_PASSWORD"
    )
    parser.add_argument("--wolf-pids", type=int, nargs="*", default=[], help="of its server and its database")
    main(**vars(parser.parse_args()))
