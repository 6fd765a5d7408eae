"""What the console draws: outlines, a trace's calls, the list of runs and a form's choices."""

import json

from deputy.workflows.library import Library
from deputy.workflows.outline import Outliner
from deputy.workflows.snapshot import read_folder
from tests.support.definitions import apply, declare, endpoint, shared
from tests.support.people import call
from tests.support.stack import ROOT, eventually


def test_an_outline_shows_order_and_branches_to_those_who_may_run_it_and_no_text(operator, root, model):
    nodes = [
        {"title": "Left", "prompt": "classified", "endpointName": "Main"},
        {"title": "Right", "prompt": "classified"},
        {"prompt": "{agent1Output} {agent2Output}"},
        {
            "type": "ConditionalCustomWorkflow",
            "conditionalKey": "{agent1Output} {agent3Output}",
            "conditionalWorkflows": {"a.b": "leaf", "default": "leaf"},
        },
    ]
    files = endpoint(model.url, apiKey="classified") | shared(plan={"nodes": nodes, "access": ["ann"]})
    files |= {"Workflows/default/leaf": [{"type": "StaticResponse", "content": "classified"}]}
    files |= declare("Flows", "shut", nodes=[{"type": "Tool", "tool": "list_users"}], permissions=["ai:read"])
    apply(operator, files, environment=root.environment)
    ann, bob = root.add_user("ann"), root.add_user("bob")

    outline = ann.api("GET", "workflows/workflow/default:plan")
    plan, leaf = outline["parts"]
    assert (plan["name"], leaf["name"]) == ("plan", "leaf")
    assert [node["after"] for node in plan["nodes"]] == [[], [], [0, 1], [2]]
    assert plan["nodes"][3]["runs"] == [{"part": 1, "when": "a.b"}, {"part": 1, "when": "default"}]
    assert [text for text in ("classified", model.url, "Main") if text in json.dumps(outline)] == []
    assert root.api("GET", "workflows/flow/shut")["parts"][0]["nodes"][0]["title"] == "list_users"
    assert bob.api("GET", "workflows")["items"] == []
    for path in ("workflow/default:plan", "flow/shut", "workflow/assistant"):
        assert bob.request("GET", f"/api/v1/workflows/{path}").status_code == 404


def test_a_router_is_outlined_as_its_categories():
    outliner = Outliner(Library(read_folder(ROOT / "examples/workflows")).shelf("router"))
    outliner.add_model("")
    routes = {run.when: outliner.parts[run.part].name for run in outliner.parts[0].nodes[1].runs}
    assert routes == {"CODING": "coding", "ACCESS": "access", "GENERAL": "router", "default": "router"}


def test_a_trace_has_each_model_and_tool_call_and_its_run_is_listed_to_its_owner(root):
    ann = root.add_user("ann")
    root.ask(call("list_users") + call("get_application", id="none") + "@say done")
    [run] = eventually(lambda: root.api("GET", "runs")["items"])
    assert (run["model"], run["asked"][:16]) == ("assistant", "@call list_users")
    [node] = root.api("GET", f"runs/{run['id']}")["nodes"]
    first, *tools, last = node["calls"]
    assert [(tool["name"], tool["outcome"]) for tool in tools] == [
        ("list_users", "ok"),
        ("get_application", "failed"),
    ]
    assert (first["kind"], last["kind"], first["start"] < tools[0]["start"] < last["start"]) == (
        "model",
        "model",
        True,
    )
    assert first["usage"]["input"] + last["usage"]["input"] == run["usage"]["input"] > 0
    assert ann.api("GET", "runs")["items"] == []


def test_an_author_is_offered_declared_and_built_in_names_to_pick_from(root):
    apply(root, declare("Skills", "mine", tools=[]) | declare("Flows", "greet", nodes=[{"prompt": "hi"}]))
    names = {kind: [one["name"] for one in found] for kind, found in root.api("GET", "ai/choices").items()}
    assert names["skills"] == ["mine", "access_control", "records", "building"]
    assert (names["tools"][0], "search_knowledge" in names["tools"]) == ("flow_greet", True)
    assert root.add_user("ann").request("GET", "/api/v1/ai/choices").status_code == 403
