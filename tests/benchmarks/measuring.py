"""What every benchmark shares: pinning to cores, and driving a chat route."""

import json
import subprocess
import sys

import psutil

from tests.support.people import Person
from tests.support.stack import ROOT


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


def as_root(stack):
    """Root with an API key, and the flags that make the load come from it."""
    root = Person(stack.url, Person.sign_in(stack.url).api("POST", "keys", name="bench")["key"])
    # The second header is the openai SDK's. It makes Deputy record each request in case of a retry.
    return root, ["--header", f"authorization: Bearer {root.token}", "--header", "x-stainless-retry-count: 0"]
