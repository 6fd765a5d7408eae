"""What every benchmark shares: pinning to cores, and driving a chat route."""

import json
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.people import Person
from tests.support.stack import ROOT, deputy_up

CORES = psutil.Process().cpu_affinity() if hasattr(psutil.Process, "cpu_affinity") else [0]


@dataclass
class Options:
    seconds: float
    rounds: int
    only: str
    wolf: str | None
    wolf_pids: list[int]
    wilmer: str | None
    wilmer_pids: list[int]


def pin(process, cores):
    """Sets every thread, since affinity belongs to threads."""
    if hasattr(psutil.Process, "cpu_affinity"):
        for member in (process, *process.children(recursive=True)):
            for thread in member.threads():
                psutil.Process(thread.id).cpu_affinity(cores)


def set_apart(*pids):
    """Gives these processes the first core, and leaves the last to the load and the model."""
    pin(psutil.Process(), CORES[-1:])
    for pid in pids:
        pin(psutil.Process(pid), CORES[:1])


@contextmanager
def fresh_deputy(*flags, **settings):
    """One that is on no core in particular."""
    with tempfile.TemporaryDirectory() as folder:
        pin(psutil.Process(), CORES)
        with deputy_up(Path(folder, "deputy"), *flags, **settings) as stack:
            yield stack


def in_turns(rounds, sides):
    """Each side's median figures. They take turns, so that a slow spell of the machine falls on all."""
    taken = [{name: measure() for name, measure in sides.items()} for _ in range(rounds)]
    return {
        name: {figure: statistics.median(one[name][figure] for one in taken) for figure in taken[0][name]}
        for name in sides
    }


def load(url, pids, flags, seconds, may_fail=0):
    """`may_fail` is a share of the turns."""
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
    cause = result.pop("first_failure", "")
    if result["failed"] > may_fail * result["turns"]:
        sys.exit(f"{result['failed']} turns failed at {url}: {cause}")
    return result


def as_root(stack):
    """Root with an API key, and the flags that make the load come from it."""
    root = Person(stack.url, Person.sign_in(stack.url).api("POST", "keys", name="bench")["key"])
    # The second header is the openai SDK's. It makes Deputy record each request in case of a retry.
    return root, ["--header", f"authorization: Bearer {root.token}", "--header", "x-stainless-retry-count: 0"]
