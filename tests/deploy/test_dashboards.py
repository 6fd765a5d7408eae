"""Every query of the dashboards and the alerts, on a real Prometheus that scraped a loaded Deputy."""

import asyncio
import json
import math
import re
import runpy
import subprocess
from contextlib import suppress
from functools import partial

import httpx2
import openai
import pytest
from ruamel.yaml import YAML

from deputy_cli.defaults import SERVICES
from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.programs import find_or_install, from_apt
from tests.support.definitions import apply, shared
from tests.support.people import Person, call, code_in
from tests.support.stack import ROOT, deputy_up, eventually, running
from tests.support.watching import send_poison

pytestmark = pytest.mark.deploy

FILES = ROOT / "deploy/helm/deputy/files"
CASES = ROOT / "tests/deploy/alert_cases.yaml"
DASHBOARDS = sorted(FILES.glob("dashboards/*.json"))
RULES = [rule for group in YAML(typ="safe").load(FILES / "alerts.yaml")["groups"] for rule in group["rules"]]
VARIABLES = {"$__rate_interval": "5m", "$__range": "6h", "$namespace": ".*"}


def program(name):
    """conda-forge's Prometheus is years old, and has no promtool."""
    install = partial(asyncio.to_thread, from_apt, package="prometheus")
    return asyncio.run(find_or_install(name, install=install))


class Prometheus:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def query(self, query):
        for name, value in VARIABLES.items():
            query = query.replace(name, value)
        response = httpx2.get(f"{self.url}/api/v1/query", params={"query": query}, timeout=30)
        assert response.is_success, (query, response.text)
        return response.json()["data"]["result"]

    def has_data(self, query):
        return any(math.isfinite(float(series["value"][1])) for series in self.query(query))

    def wait_for_scrapes(self):
        """Until each process has been scraped since this was called."""
        now = self.query("time()")[0]
        eventually(lambda: len(self.query(f"timestamp(deputy_bus_connected) > {now}")) == len(SERVICES), 60)


def use(root, role):
    root.chat("@say Hello there")
    root.use_tool("list_roles", appID="oa-app")
    root.use_tool("list_roles")
    root.ask("Fetch", model="fetch")
    with suppress(openai.APIStatusError):
        root.ask("@fail 400")
    root.wolf("POST", "role", appID="oa-app", id=role, name=role)
    root.ask(f"approve {code_in(root.ask(call('delete_role', appID='oa-app', id=role)))}")
    root.ask(call("delete_role", appID="oa-app", id="viewer"))


@pytest.fixture(scope="module")
def watched(tmp_path_factory, _model):
    """Prometheus, and the series that the alerts watch as they were before any load."""
    folder, prometheus = tmp_path_factory.mktemp("watched"), Prometheus(port := free_port())
    targets = [{"files": [str(folder / "data/metrics-targets.json")]}]
    config = {
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "rule_files": [str(FILES / "alerts.yaml")],
        "scrape_configs": [{"job_name": "deputy", "file_sd_configs": targets}],
    }
    (folder / "prometheus.yaml").write_text(json.dumps(config))
    flags = (
        f"--config.file={folder}/prometheus.yaml",
        f"--storage.tsdb.path={folder}/series",
        f"--web.listen-address=127.0.0.1:{port}",
    )
    with (
        deputy_up(folder / "data", "--sample-data", AI_PRICE="1,2", **_model.settings) as stack,
        running(program("prometheus"), *flags),
    ):
        eventually(lambda: httpx2.get(f"{prometheus.url}/-/ready").is_success, 60)
        prometheus.wait_for_scrapes()
        selectors = {s for rule in RULES for s in re.findall(r"deputy_\w+(?:\{.*?\})?", rule["expr"])}
        at_start = {selector: prometheus.query(selector) for selector in selectors}
        root = Person.sign_in(stack.url)
        apply(root, shared(fetch=[{"type": "WebFetch", "url": f"{_model.url}/open"}]))
        root.add_user("ann").in_app("ann").check("/documents")
        send_poison(stack)
        for role in ("first", "second"):  # a rate needs two samples of a series
            use(root, role)
            prometheus.wait_for_scrapes()
        yield prometheus, at_start


@pytest.mark.parametrize("file", DASHBOARDS, ids=lambda file: file.stem)
def test_every_query_of_every_panel_has_data(watched, file):
    prometheus, _ = watched
    queries = [
        target["expr"] for panel in json.loads(file.read_text())["panels"] for target in panel["targets"]
    ]
    metrics = re.findall(r"\b(?:deputy|process)_\w+", " ".join(queries))
    assert queries
    assert [query for query in {*queries, *metrics} if not prometheus.has_data(query)] == []


def test_all_that_an_alert_watches_exists_before_its_first_event(watched):
    _, at_start = watched
    assert [selector for selector, series in at_start.items() if not series] == []


def test_every_alert_runs_and_the_dead_letter_raises_one(watched):
    prometheus, _ = watched
    raised = {rule["alert"] for rule in RULES if prometheus.query(rule["expr"])}
    assert "DeputyDeadLetters" in raised
    assert not raised & {"DeputyServiceDown", "DeputyBusDisconnected", "DeputyEventsNotStored"}
    groups = httpx2.get(f"{prometheus.url}/api/v1/rules").json()["data"]["groups"]
    assert [rule["health"] for group in groups for rule in group["rules"]] == ["ok"] * len(RULES)


def test_each_alert_fires_on_its_trouble_and_not_just_short_of_it(tmp_path):
    cases, tests = YAML(typ="safe").load(CASES), []
    assert cases.keys() == {rule["alert"] for rule in RULES if rule["annotations"]["action"]}
    for alert, case in cases.items():
        for state, expected in (("fires", [{"labels": "{}", "value": 1}]), ("quiet", [])):
            firing = f'count(ALERTS{{alertname="{alert}", alertstate="firing"}})'
            tests.append(
                {
                    "name": f"{alert} {state}",
                    "interval": "1m",
                    "input_series": [{"series": s, "values": values} for s, values in case[state].items()],
                    "promql_expr_test": [{"expr": firing, "eval_time": case["at"], "exp_samples": expected}],
                }
            )
    (file := tmp_path / "tests.yaml").write_text(
        json.dumps({"rule_files": [str(FILES / "alerts.yaml")], "tests": tests})
    )
    for arguments in (("check", "rules", FILES / "alerts.yaml"), ("test", "rules", file)):
        done = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_dashboards_are_what_their_source_makes():
    made = runpy.run_path(str(ROOT / "deploy/dashboards/generate.py"))["dashboards"]()
    assert {file: file.read_text() for file in DASHBOARDS} == made, "Run deploy/dashboards/generate.py."
