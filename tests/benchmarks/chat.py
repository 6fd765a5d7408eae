"""An agent's turn, beside a LangGraph agent."""

import asyncio
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial

import httpx2
from pymongo import MongoClient

from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.programs import find_or_install
from deputy_cli.launcher.servers import inherited
from tests.benchmarks.measuring import as_root, fresh_deputy, in_turns, load, set_apart
from tests.benchmarks.table import against
from tests.support.stack import ROOT, eventually, running, scripted_model

AGENT = ["--directive", '@call list_roles {"appID": "oa-app"}']
FIRST_WORD = "first_word_p50_ms"
WORKLOADS = {
    "`agent`": (AGENT, 8),
    "`agent`, 500 messages": ([*AGENT, "--history", "500"], None),
    "`agent`, one client": ([*AGENT, "--clients", "1"], None),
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


def agent_rows(options):
    with (
        scripted_model() as model,
        fresh_deputy("--sample-data", **model.settings) as stack,
        tempfile.TemporaryDirectory() as folder,
    ):
        root, caller = as_root(stack)
        roles, turns = root.wolf("GET", "role/list", appID="oa-app")["roles"], []

        def ours(flags):
            url, flags = f"{stack.url}/v1/chat/completions", [*flags, *caller, "--model", "assistant"]
            result = load(url, [stack.process.pid], flags, options.seconds)
            turns.append(result["turns"])
            return result

        with langgraph(folder, model, roles) as (url, pids):
            set_apart(stack.process.pid, *pids)
            for name, (flags, target) in WORKLOADS.items():
                sides = {
                    "ours": partial(ours, flags),
                    "theirs": partial(load, url, pids, flags, options.seconds),
                }
                own, peer = in_turns(options.rounds if target else 1, sides).values()
                yield against(name, "CPU ms", own["cpu_ms"], "LangGraph", peer["cpu_ms"], target)
            yield against(name, "First word, ms", own[FIRST_WORD], "LangGraph", peer[FIRST_WORD])
        if (calls := root.wolf("GET", "access-log/list", appID="ai-agent", status=200)["total"]) < sum(turns):
            sys.exit(f"The log has {calls} successful tool calls for {sum(turns)} turns.")
