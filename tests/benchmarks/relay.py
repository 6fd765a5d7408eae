"""A one-node workflow, beside WilmerAI playing the same folder and LiteLLM passing the call on."""

import json
import secrets
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from subprocess import DEVNULL

import httpx2

from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.servers import inherited
from tests.benchmarks.chat import FIRST_WORD
from tests.benchmarks.measuring import as_root, fresh_deputy, in_turns, load, set_apart
from tests.benchmarks.table import Row, against, figure
from tests.support.stack import eventually, running, scripted_model

FOLDER = Path(__file__).with_name("relay")
MODEL_PORT = 18080  # as that folder has it
DROPPED = 0.1  # a peer that is out of CPU resets some connections, which cost it next to nothing
WORKLOADS = {  # with the target against each peer
    "`whole`": (["--whole"], {"WilmerAI": 2}),
    "`burst`": ([], {"WilmerAI": 3, "LiteLLM": 25}),
    "`paced`": (["--pace", "20", "--clients", "400"], {"WilmerAI": 2.5}),
    "`burst`, 500 messages": (["--history", "500"], {}),
    "`burst`, one client": (["--clients", "1"], {}),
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


def relay_rows(options):
    def measure(url, pids, caller, flags):
        seconds = options.seconds * (2 if "--pace" in flags else 1)  # one of its turns takes two seconds
        route, flags = f"{url}/v1/chat/completions", [*flags, *caller, "--model", "relay"]
        return load(route, pids, flags, seconds, may_fail=0 if url == stack.url else DROPPED)

    with (
        scripted_model(port=MODEL_PORT) as model,
        fresh_deputy("--config", FOLDER) as stack,
        tempfile.TemporaryDirectory() as folder,
        litellm(Path(folder), model) as proxy,
    ):
        root, caller = as_root(stack)
        servers = {"Deputy": (stack.url, [stack.process.pid], caller)}
        servers |= {"WilmerAI": (options.wilmer, options.wilmer_pids, [])} if options.wilmer else {}
        servers |= {"LiteLLM": proxy}
        set_apart(*(pid for _, pids, _ in servers.values() for pid in pids))
        for name, (flags, targets) in WORKLOADS.items():
            sides = {side: partial(measure, *server, flags) for side, server in servers.items()}
            peers = in_turns(options.rounds if targets else 1, sides)
            own = peers.pop("Deputy")
            for peer, theirs in peers.items():
                yield against(name, "CPU ms", own["cpu_ms"], peer, theirs["cpu_ms"], targets.get(peer))
        for peer, theirs in peers.items():
            target = 1 if peer == "WilmerAI" else None
            yield against(name, "First word, ms", own[FIRST_WORD], peer, theirs[FIRST_WORD], target)
        together = statistics.median(_seconds_for(root, "three") for _ in range(5))
        yield Row("Three independent model nodes of 500 ms", "ms", figure(together * 1000))


def _seconds_for(person, model):
    started = time.monotonic()
    assert person.ask("go", model=model) == "w0 w1 w2"
    return time.monotonic() - started
