"""`/mcp`, through the official SDK's client."""

import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from deputy_gateway.mcp_server import PAGE
from tests.sandbox.kit import Site, serving
from tests.support.definitions import apply, declare
from tests.support.people import Person
from tests.support.stack import eventually

GREET = {"inputs": [{"name": "who"}], "nodes": [{"type": "StaticResponse", "content": "Hello, {who}"}]}
ACCEPT = {"accept": "application/json, text/event-stream"}


@asynccontextmanager
async def connected(person, **options):
    bearer = {"authorization": f"Bearer {person.api('POST', 'keys', name='mcp')['key']}"}
    async with (
        httpx2.AsyncClient(headers=bearer, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{person.url}/mcp", http_client=http), **options) as client,
    ):
        yield client


async def tools_of(person):
    async with connected(person) as client:
        pages = [await client.list_tools()]
        while cursor := pages[-1].next_cursor:
            pages.append(await client.list_tools(cursor=cursor))
    return [tool for page in pages for tool in page.tools]


def text_of(result):
    return result.content[0].text


async def test_each_user_is_listed_their_own_tools_in_pages(root):
    flows = [declare("Flows", f"greet_{n}", **GREET) for n in range(PAGE + 1)]
    apply(root, {path: body for flow in flows for path, body in flow.items()})
    tools = await tools_of(root)
    hints = {tool.name: tool.annotations.read_only_hint for tool in tools}
    assert len(hints) == len(tools)
    assert sum(name.startswith("flow_") for name in hints) == PAGE + 1
    assert (hints["list_applications"], hints["delete_application"], hints["flow_greet_0"]) == (
        True,
        False,
        False,
    )
    assert "create_object" not in hints
    assert "delete_application" not in [tool.name for tool in await tools_of(root.add_user("ann"))]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_calls_and_flows_run_as_the_user_and_on_the_record(root, mode):
    apply(root, declare("Flows", "greet", **GREET))
    async with connected(root, mode=mode) as client:
        made = await client.call_tool("create_role", {"appID": "oa-app", "id": "clerk", "name": "Clerk"})
        assert not made.is_error
        assert text_of(await client.call_tool("flow_greet", {"who": "Zoë"})) == "Hello, Zoë"
    assert "clerk" in root.ids("role")
    logged = [(entry["tool"], entry["username"]) for entry in root.log("ai-agent", 2)]
    assert logged == [("create_role", "root"), ("flow_greet", "root")]


async def test_what_is_not_listed_is_refused_and_logged(root):
    refused = [
        (root.add_user("ann"), "delete_application", {"id": "legacy-app"}, "ERR_ACCESS_DENIED"),
        (root, "create_object", {"name": "thing", "label": "Thing"}, "ERR_TOOL_NOT_FOUND"),
        (root, "approve_pending_action", {"id": "pa_1"}, "ERR_TOOL_NOT_FOUND"),
        (root, "*", {}, "ERR_TOOL_NOT_FOUND"),
        (root, "create_role", {}, "ERR_ARGS_ERROR"),
    ]
    for person, tool, arguments, code in refused:
        async with connected(person) as client:
            result = await client.call_tool(tool, arguments)
        assert (result.is_error, text_of(result).partition(":")[0]) == (True, code)
    assert len(root.log("ai-agent", len(refused))) == len(refused)


async def test_a_held_call_shows_no_code_and_its_outcome_can_be_fetched(operator, root):
    with serving(Site()) as site:
        send = declare("Actions", "send", type="api", target=f"{site.url}/send")
        apply(operator, send, environment=root.environment)
        async with connected(root) as client, connected(root.add_user("ann")) as stranger:
            held = await client.call_tool("action_send")
            asked = {"id": held.structured_content["pendingActionId"]}
            waiting = await client.call_tool("get_pending_action", asked)
            assert (waiting.structured_content["status"], site.requests) == ("pending", [])
            assert root.api("GET", f"ai/pending-actions/{asked['id']}")["code"] not in f"{held} {waiting}"
            assert (await stranger.call_tool("get_pending_action", asked)).is_error
            root.api("POST", f"ai/pending-actions/{asked['id']}/approve")
            done = json.loads(text_of(await client.call_tool("get_pending_action", asked)))
    assert (done["status"], done["result"][0]["result"], len(site.requests)) == ("executed", "fine", 1)


async def test_a_held_flow_leads_to_its_next_decision_and_then_to_its_output(root):
    def deletes(role):
        return {"type": "Tool", "tool": "delete_role", "arguments": {"appID": "oa-app", "id": role}}

    async def after(verb, id):
        root.api("POST", f"ai/pending-actions/{id}/{verb}")
        eventually(lambda: root.api("GET", f"ai/pending-actions/{id}")["flow"])
        return (await client.call_tool("get_pending_action", {"id": id})).structured_content["flow"]

    async def start():
        return (await client.call_tool("flow_tidy")).structured_content["pendingActionId"]

    nodes = [deletes("viewer"), deletes("editor"), {"type": "StaticResponse", "content": "Both gone."}]
    apply(root, declare("Flows", "tidy", nodes=nodes))
    async with connected(root) as client:
        rejected = await after("reject", await start())
        waiting = await after("approve", await start())
        done = await after("approve", waiting["pendingActionId"])
    assert (rejected["status"], "ERR_REJECTED" in rejected["text"]) == ("failed", True)
    assert (waiting["status"], done["status"], done["text"]) == ("pending_approval", "done", "Both gone.")


async def test_a_held_flow_whose_agent_runs_out_of_rounds_has_failed(root):
    delete = {"type": "Tool", "tool": "delete_role", "arguments": {"appID": "oa-app", "id": "viewer"}}
    agent = {"type": "Agent", "tools": ["list_users"], "maxRounds": 1, "prompt": "@call list_users {{}}\n"}
    apply(root, declare("Flows", "tidy", nodes=[delete, agent]))
    async with connected(root) as client:
        id = (await client.call_tool("flow_tidy")).structured_content["pendingActionId"]
    root.api("POST", f"ai/pending-actions/{id}/approve")
    flow = eventually(lambda: root.api("GET", f"ai/pending-actions/{id}")["flow"])
    assert (flow["status"], "limit of model calls" in flow["text"]) == ("failed", True)


def test_any_gateway_takes_a_request_with_no_session_but_none_without_a_key(stack, root):
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_applications"}}
    assert "oa-app" in root.at(stack.second_url).request("POST", "/mcp", body, ACCEPT).text
    refusal = Person(stack.url).request("POST", "/mcp", body, ACCEPT)
    assert (refusal.status_code, refusal.headers["www-authenticate"]) == (401, "Bearer")
    assert root.request("POST", "/mcp", ["not", "a", "message"], ACCEPT).status_code == 400
