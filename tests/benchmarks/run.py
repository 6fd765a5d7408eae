"""`make bench`: Deputy and its peers under the same load, in one run.

Where the system allows it, everything measured shares one core, and the load and the model share another.
"""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from rich.console import Console
from rich.table import Table

from tests.benchmarks import access
from tests.benchmarks.agents import bench_agents
from tests.benchmarks.chat import bench_chat
from tests.benchmarks.console import bench_console
from tests.benchmarks.measuring import pin
from tests.benchmarks.relay import bench_relay
from tests.benchmarks.scale import bench_scale, bench_soak
from tests.benchmarks.search import bench_search
from tests.support.stack import ROOT_PASSWORD, deputy_up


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


def main(parts, seconds, wolf, wolf_pids, wilmer, wilmer_pids):
    cores = psutil.Process().cpu_affinity() if hasattr(psutil.Process, "cpu_affinity") else [0]
    console = Console(width=110, highlight=False)
    benches = {
        "chat": bench_chat,
        "agents": bench_agents,
        "relay": partial(bench_relay, wilmer=wilmer, wilmer_pids=wilmer_pids),
        "access": partial(bench_access, wolf=wolf, wolf_pids=wolf_pids),
        "search": bench_search,
        "console": bench_console,
        "scale": bench_scale,
    }
    for part in parts or benches:
        pin(psutil.Process(), cores)
        (benches | {"soak": bench_soak})[part](seconds, cores, console)


def on_loopback(url):
    if urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"):
        raise argparse.ArgumentTypeError("load goes to loopback only")
    return url


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help="chat, agents, relay, access, search, console, scale; soak only if named"
    )
    parser.add_argument("--seconds", type=float, default=10, help="for each workload")
    parser.add_argument(
        "--wolf", type=on_loopback, metavar="URL", help="a running Wolf; set WOLF_ROOT_PASSWORD"
    )
    parser.add_argument("--wolf-pids", type=int, nargs="*", default=[], help="of its server and its database")
    parser.add_argument("--wilmer", type=on_loopback, metavar="URL", help="a WilmerAI that runs relay/")
    parser.add_argument("--wilmer-pids", type=int, nargs="*", default=[])
    main(**vars(parser.parse_args()))
