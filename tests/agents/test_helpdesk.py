"""The help-desk example, from `deputy apply` to the log."""

import json

import jsonschema
from ruamel.yaml import YAML

from deputy.workflows.schemas import schemas
from deputy.workflows.snapshot import read_folder
from tests.support.definitions import apply
from tests.support.people import call, code_in
from tests.support.stack import ROOT, deputy

EXAMPLE = ROOT / "examples/helpdesk"
AGENT = "tier1_support"


def test_a_ticket_is_created_found_escalated_after_approval_and_audited(root):
    done = deputy("apply", EXAMPLE, DEPUTY_URL=root.url, DEPUTY_KEY=root.token)
    assert (done.stderr, "Load document Knowledge/faq/faq.md" in done.stdout) == ("", True)
    ann, bob = root.add_user("ann"), root.add_user("bob")
    assert "TCP" in ann.use_tool("search_knowledge", model=AGENT, query="my vpn drops")["hits"][0]["snippet"]
    id = ann.use_tool("action_create_ticket", model=AGENT, subject="VPN drops")["recordId"]
    assert [row["id"] for row in ann.use_tool("query_tickets", model=AGENT, words="vpn")["items"]] == [id]
    assert bob.use_tool("query_tickets", model=AGENT)["items"] == []
    assert "ERR_TOOL_FAILED" in bob.use_tool("flow_escalate", model=AGENT, ticket=id, reason="not mine")

    notice = ann.ask(call("flow_escalate", ticket=id, reason="still down") + "@echo", model=AGENT)
    assert ann.api("GET", f"data/ticket/{id}")["status"] == "open"
    assert "four working hours" in ann.ask(f"approve {code_in(notice)}", model=AGENT)
    assert ann.api("GET", f"data/ticket/{id}")["status"] == "escalated"
    [entry] = root.log("ai-agent", resName="/api/v1/tools/action_escalate_ticket", status=200)
    assert (entry["username"], entry["agent"], entry["decision"]) == ("ann", AGENT, "approved")


def test_two_tenants_share_nothing_and_an_agent_searches_only_its_own_indexes(root, operator):
    files, other = read_folder(EXAMPLE).files, operator.add_environment()
    apply(root, files | {"Knowledge/board/pay.md": "The VPN budget is secret."})
    apply(operator, files, environment=other.environment)
    root.use_tool("action_create_ticket", model=AGENT, subject="Ours")
    assert other.use_tool("query_tickets", model=AGENT)["items"] == []
    assert "secret" not in json.dumps(root.use_tool("search_knowledge", model=AGENT, query="VPN budget"))
    assert "not one of your indexes" in root.use_tool(
        "search_knowledge", model=AGENT, query="x", sourceIds=["board"]
    )
    assert apply(root, files)["changes"] == ["Remove document Knowledge/board/pay.md"]
    assert root.api("GET", "knowledge/board/documents")["total"] == 0


def test_its_files_fit_the_published_schemas():
    published = schemas()
    for path in EXAMPLE.rglob("*.yaml"):
        jsonschema.validate(YAML(typ="safe").load(path), published[path.parent.name])
