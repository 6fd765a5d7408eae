"""A one-node workflow, beside WilmerAI playing the same folder and LiteLLM passing the call on."""

import json
import secrets
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL

import httpx2
import psutil
from rich.table import Table

from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.servers import inherited
from tests.benchmarks.measuring import as_root, load, pin
from tests.support.stack import deputy_up, eventually, running, scripted_model

FOLDER = Path(__file__).with_name("relay")
MODEL_PORT = 18080  # as that folder has it
WORKLOADS = {
    "whole": ["--whole"],
    "burst": [],
    "paced": ["--pace", "20", "--clients", "400"],
    "burst, 500 earlier messages": ["--history", "500"],
    "burst, one client": ["--clients", "1"],
}


@contextmanager
def litellm(folder, model):
    """In an environment of its own, since it pins much that Deputy also uses."""
    route = {"model": "openai/scripted", "api_base": f"{model.url}/v1", "api_key": "none"}
    (config := folder / "litellm.yaml").write_text(
        json.dumps({"model_list": [{"model_name": "relay", "litellm_params": route}]})
    )
    settings = inherited() | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOG": "ERROR"}
    settings["LITELLM_MASTER_KEY"] = key = f"sk-{secrets.token_hex(32)}"
    command = [Path(sys.executable).with_name("uv"), "tool", "run", "--from", "litellm[proxy]", "litellm"]
    flags = ["--config", config, "--host", "127.0.0.1", "--port", port := free_port(), "--telemetry", "False"]
    with running(*command, *flags, env=settings, cwd=folder, stdout=DEVNULL, stderr=DEVNULL) as process:
        url = f"http://127.0.0.1:{port}"
        eventually(
            lambda: process.poll() is not None or httpx2.get(f"{url}/health/liveliness").is_success, 600
        )
        assert process.poll() is None, "LiteLLM stopped while starting"
        yield url, [process.pid], ["--header", f"authorization: Bearer {key}"]


def bench_relay(seconds, cores, console, wilmer, wilmer_pids):
    def measure(url, pids, caller=()):
        for pid in pids:
            pin(psutil.Process(pid), cores[:1])
        route, caller = f"{url}/v1/chat/completions", [*caller, "--model", "relay"]
        return {name: load(route, pids, [*flags, *caller], seconds) for name, flags in WORKLOADS.items()}

    with tempfile.TemporaryDirectory() as temporary, scripted_model(port=MODEL_PORT) as model:
        folder = Path(temporary)
        with deputy_up(folder / "deputy", "--config", FOLDER) as stack:
            pin(psutil.Process(), cores[-1:])
            root, caller = as_root(stack)
            results = {"Deputy": measure(stack.url, [stack.process.pid], caller)}
            together = statistics.median(_seconds_for(root, "three") for _ in range(5))
        if wilmer:
            results["WilmerAI"] = measure(wilmer, wilmer_pids)
        with litellm(folder, model) as peer:
            results["LiteLLM"] = measure(*peer)

    ours, *peers = results.values()
    table = Table("CPU ms a turn (first word, ms)", *results, box=None)
    for name, own in ours.items():
        ratios = ["", *(f" {peer[name]['cpu_ms'] / own['cpu_ms']:.1f}x" for peer in peers)]
        cells = (
            f"{side[name]['cpu_ms']} ({side[name]['first_word_p50_ms']:.1f})" for side in results.values()
        )
        table.add_row(name, *map(str.__add__, cells, ratios))
    console.print(table, f"Three independent 500 ms model nodes took {together * 1000:.0f} ms.", sep="\n")


def _seconds_for(person, model):
    started = time.monotonic()
    assert person.ask("go", model=model) == "w0 w1 w2"
    return time.monotonic() - started
