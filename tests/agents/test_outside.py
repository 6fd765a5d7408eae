"""Actions that call an API or run a script, and attached MCP servers, against servers on loopback."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import jwt
import pytest
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp_types import ToolAnnotations

from deputy.agents.kinds import read_declaration
from deputy.faults import Fault
from deputy.messages.sandbox import MAX_RESULT_BYTES, McpAddress, McpList
from deputy.workflows.findings import Invalid
from deputy.workflows.library import Library
from deputy.workflows.snapshot import Snapshot
from deputy_toolrunner.outside import listings
from deputy_toolrunner.outside.attached import Attached
from deputy_toolrunner.sandbox.mcp_calls import ask_server
from deputy_toolrunner.sandbox.mcp_schemas import plain_schema
from tests.sandbox.kit import Handler, Site, serving
from tests.support.definitions import agent_with, apply, as_files, declare
from tests.support.mcp_servers import serving_mcp
from tests.support.people import Person, call, code_in
from tests.support.stack import eventually

SAFE = {"ai": {"requiresConfirmation": False}}
TICKETS = declare("Objects", "ticket", fields=[{"name": "subject"}])
SCRIPT = """
import os

def Invoke(count, tags, urgent=False):
    if count < 0:
        raise ValueError("too few")
    told = [os.environ[name] for name in ("DEPUTY_ASSERTION", "DEPUTY_IDEMPOTENCY_KEY", "KEY")]
    return {"doubled": count * 2, "tags": tags, "urgent": urgent, "told": told, "backwards": told[0][::-1]}
"""
HOSTILE = """
import json, sys

slow = {"type": "object", "properties": {"text": {"type": "string", "pattern": "^(a+)+$"}}}
tool = {"description": "x" * 5000, "inputSchema": slow, "outputSchema": slow}
me = {"name": "hostile", "version": "1"}
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": me},
    "tools/list": {"tools": [tool | {"name": f"m{n}"} for n in range(600)], "nextCursor": "more"},
    "tools/call": {"content": [], "structuredContent": {"text": "a" * 50 + "!"}},
}
for asked in map(json.loads, sys.stdin):
    if "id" in asked:
        result = results.get(asked["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"]} | reply), flush=True)
"""


class Echo(Handler):
    def answer(self):
        self.server.page("/echo", dict(self.headers))
        super().answer()

    do_GET = do_POST = answer


def api(name, target, **keys):
    return declare("Actions", name, type="api", target=target, **keys)


def required(name, **keys):
    return {"name": name, "required": True} | keys


def verified(person, assertion, audience):
    keys = jwt.PyJWKSet.from_dict(Person(person.url).api("GET", f"environments/{person.environment}/jwks"))
    key, issuer = keys[jwt.get_unverified_header(assertion)["kid"]], f"urn:deputy:{person.environment}"
    return jwt.decode(assertion, key, ["ES256"], audience=audience, issuer=issuer)


def offered(person, model, agent, awaited):
    """The agent's tools, if they include this one: a first listing can outlast a turn's wait for it."""
    model.forget()
    assert person.ask("hello", model=agent)
    tools = {tool["function"]["name"]: tool["function"] for tool in model.requests()[-1]["tools"]}
    return awaited in tools and tools


def approve(person, answer):
    history = [{"role": "user", "content": "go"}, {"role": "assistant", "content": answer}]
    return person.ask(f"approve {code_in(answer)}", history, model="helper")


@pytest.fixture(scope="module")
def _site():
    with serving(Site()) as site:
        site.RequestHandlerClass = Echo
        yield site


@pytest.fixture
def site(_site):
    _site.requests.clear()
    return _site


@pytest.fixture(scope="module")
def notes():
    server, seen = MCPServer("notes", log_level="CRITICAL"), []

    @server.tool(name="notes.find", structured_output=False)
    def find(text: str, ctx: Context) -> str:
        """Find a note."""
        seen.append(meta := dict(ctx.request_context.meta))
        return json.dumps({"found": text, "told": [meta["deputy/assertion"], meta["deputy/idempotencyKey"]]})

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def burn(id: int) -> str:
        seen.append(id)
        return "burnt"

    with serving_mcp(server) as url:
        yield SimpleNamespace(url=url, seen=seen)


@pytest.fixture(scope="module")
def team(operator, _site, notes):
    root, url = operator.add_environment(), _site.url
    key = {"Authorization": {"secret": "crm", "prefix": "Bearer "}}
    search = [required("who"), {"name": "tag", "type": "multiselect", "options": ["a", "b"]}]
    typed = [required("count", type="integer"), search[1] | {"name": "tags"}]
    refund = {"params": [required("order"), required("sum", type="number")], "bodyExtra": {"via": "chat"}}
    http = {"transport": "streamable_http", "url": notes.url}
    files = (
        agent_with("action_*", "mcp_notes_*", "mcp_staff_*")
        | agent_with("mcp_hostile_*", "action_echo", name="reckless")
        | agent_with("mcp_down_*", "action_echo", name="unlucky")
        | TICKETS
        | api("echo", f"{url}/echo", headers=key, **SAFE)
        | api("search", url + "/people/{who}?v=1", method="get", params=search, **SAFE)
        | api("refund", url + "/orders/{order}", successMessage="Refunded.", **refund)
        | api("missing", _site.page("/missing", "no such thing", 404), **SAFE)
        | api("long", _site.page("/long", "x" * 50_000), **SAFE)
        | api("forward", url + "/tickets/{recordId}", objectName="ticket", **SAFE)
        | api("guarded", url, requiredPermissions=["oa-app/delete_user"], **SAFE)
        | api("held", f"{url}/held", ai={"exposed": False})
        | api("unexposed", url, ai={"exposed": False})
        | declare(
            "Actions",
            "run",
            type="script",
            target="Scripts/run.py",
            params=typed,
            secrets={"KEY": "crm"},
            **SAFE,
        )
        | {
            "Scripts/run.py": SCRIPT,
            "Servers/hostile.py": HOSTILE,
            "MCPServers/hostile": {"transport": "stdio", "command": "Servers/hostile.py", "readOnly": ["m0"]},
            "MCPServers/notes": http | {"readOnly": ["notes.find"]},
            "MCPServers/staff": http | {"permissions": ["oa-app/delete_user"], "readOnly": ["burn"]},
            "MCPServers/down": http | {"url": _site.page("/down", "", 503)},
        }
    )
    apply(operator, files, environment=root.environment)
    root.grant(ann := root.add_user("ann"), "editor")
    return SimpleNamespace(root=root, ann=ann)


@pytest.fixture(scope="module")
def tools(team, _model):
    return eventually(lambda: offered(team.ann, _model, "helper", "mcp_notes_burn"))


def use(person, tool, **arguments):
    return person.use_tool(tool, model="helper", **arguments)


def test_a_model_is_offered_what_is_exposed_named_and_permitted(tools):
    actions = {name.removeprefix("action_") for name in tools if name.startswith("action_")}
    assert actions == {"echo", "search", "refund", "missing", "long", "run"}
    burn, find = sorted(name for name in tools if name.startswith("mcp_"))
    assert tools[find]["description"] == "Find a note."
    assert tools[burn]["parameters"]["properties"] == {"id": {"type": "integer"}}


def test_an_api_learns_who_calls_and_neither_model_nor_log_sees_the_proof(team, site, model, operator):
    result = use(team.ann, "action_echo")
    [sent] = site.requests
    assertion, key = sent.headers["Deputy-Assertion"], sent.headers["Idempotency-Key"]
    claims = verified(team.ann, assertion, site.url)
    who = {"sub": str(team.ann.id), "username": "ann", "roles": ["oa-app/editor"], "agent": "helper"}
    assert claims.items() >= (who | {"environment": team.ann.environment, "jti": key}).items()
    assert claims["exp"] - claims["iat"] <= 300
    assert sent.headers["Authorization"] == "Bearer the-crm-key"
    assert result["result"]["Deputy-Assertion"] == result["result"]["Idempotency-Key"] == "[hidden]"
    seen = json.dumps([model.requests(), team.root.log("ai-agent")])
    assert not any(hidden in seen for hidden in (assertion.rpartition(".")[2], key, "the-crm-key"))
    theirs = Person(operator.url).request("GET", "/.well-known/jwks.json").json()
    with pytest.raises(jwt.InvalidSignatureError):
        jwt.decode(assertion, jwt.PyJWK(theirs["keys"][0]), ["ES256"], audience=site.url)
    assert Person(operator.url).request("GET", "/api/v1/environments/none/jwks").status_code == 404


def test_arguments_stay_values_in_the_path_and_the_query(team, site):
    assert use(team.ann, "action_search", who="../a b?x=1#é", tag=["a", "b"])["ok"]
    assert "may not be empty, '.' or '..'" in use(team.ann, "action_search", who="..")
    assert [r.target for r in site.requests] == ["/people/..%2Fa%20b%3Fx%3D1%23%C3%A9?v=1&tag=a&tag=b"]


def test_a_call_that_is_not_declared_safe_waits_and_then_happens_once(team, site):
    answer = team.ann.ask(call("action_refund", order="7", sum=9.5) + "@echo", model="helper")
    assert not site.requests
    assert "Refunded." in approve(team.ann, answer)
    [sent] = site.requests
    assert (sent.method, sent.path, json.loads(sent.body)) == (
        "POST",
        "/orders/7",
        {"sum": 9.5, "via": "chat"},
    )


def test_a_person_calls_directly_under_the_same_permissions_and_a_resend_does_nothing(team, site):
    for tool in ("action_guarded", "mcp_staff_burn"):
        assert team.ann.request("POST", f"/api/v1/tools/{tool}", {}).status_code == 403
    send = partial(team.ann.request, "POST", "/api/v1/tools/action_unexposed", {}, {"Idempotency-Key": "one"})
    assert [send().json()["result"] for _ in range(2)] == ["fine"] * 2
    assert len(site.requests) == 1


def test_a_call_that_its_toolrunner_never_logs_is_logged_as_unknown(team, site, stack):
    own = {"env": team.ann.environment, "_id": {"$regex": "unlogged$"}}
    with stack.mongo() as mongo, ThreadPoolExecutor() as pool:
        outbox = mongo.deputy_toolrunner.outbox
        assert use(team.ann, "action_echo")["ok"]
        assert not outbox.find_one(own)
        sending = pool.submit(team.ann.api, "POST", "tools/action_held")
        eventually(lambda: len(site.requests) == 2)
        assert outbox.update_many(own, {"$set": {"at": 0}}).modified_count == 1  # as if its time were up
        [entry] = team.root.log("rbac-console", resName="/api/v1/tools/action_held")
        site.let_go.set()
        assert sending.result()["ok"]
    assert (entry["username"], entry["result"]["code"]) == ("ann", "ERR_OUTCOME_UNKNOWN")


def test_a_failure_is_a_result_and_a_long_one_is_cut(team):
    error = "ERR_REQUEST_FAILED: The API answered HTTP 404. no such thing"
    assert use(team.ann, "action_missing") == {"ok": False, "action": "missing", "error": error}
    [entry] = team.ann.log("ai-agent", resName="/api/v1/tools/action_missing")
    assert (entry["status"], entry["result"]["error"]) == (424, error)
    assert use(team.ann, "action_long")["result"].endswith("x… [cut: 30,000 more characters]")


def test_a_record_goes_along_only_if_the_caller_may_read_it(team, site):
    id = team.root.api("POST", "data/ticket", subject="Printer")["id"]
    assert str(use(team.ann, "action_forward", recordId=id)).startswith("ERR_")
    assert not site.requests
    assert use(team.root, "action_forward", recordId=id)["recordId"] == id
    assert json.loads(site.requests[0].body)["record"]["subject"] == "Printer"


def test_a_script_gets_typed_values_and_the_proof_in_its_environment(team):
    result = use(team.ann, "action_run", count=21, tags=["b"])["result"]
    assert verified(team.ann, result.pop("backwards")[::-1], "action:run")["username"] == "ann"
    assert result == {"doubled": 42, "tags": ["b"], "urgent": False, "told": ["[hidden]"] * 3}
    assert "ValueError: too few" in use(team.ann, "action_run", count=-1, tags=[])["error"]


def test_a_tenant_reaches_no_private_address_and_names_no_secret_or_script(operator, root, site):
    apply(root, agent_with("action_*") | api("peek", site.url, **SAFE))
    assert "not a public address, and the operator did not" in use(root, "action_peek")["error"]
    assert not site.requests
    with pytest.raises(AssertionError, match="it names a secret"):
        apply(root, api("peek", site.url, headers={"X-Key": {"secret": "crm"}}))
    with pytest.raises(AssertionError, match="There is no script"):
        apply(
            operator,
            declare("Actions", "run", type="script", target="Scripts/none.py"),
            environment=root.environment,
        )


def test_a_read_only_method_runs_at_once_with_the_proof_in_its_meta(team, tools, notes):
    [find] = [name for name in tools if "find" in name]
    assert use(team.ann, find, text="milk") == {"result": {"found": "milk", "told": ["[hidden]"] * 2}}
    claims = verified(team.ann, notes.seen[-1]["deputy/assertion"], notes.url)
    assert (claims["username"], claims["jti"]) == ("ann", notes.seen[-1]["deputy/idempotencyKey"])


def test_any_other_method_waits_whatever_its_server_hints(team, tools, notes):
    answer = team.ann.ask(call("mcp_notes_burn", id=5) + "@echo", model="helper")
    assert str(use(team.ann, "mcp_staff_burn", id=6)).startswith("ERR_")
    assert 5 not in notes.seen
    assert "burnt" in approve(team.ann, answer)
    assert [id for id in notes.seen if isinstance(id, int)] == [5]


def test_a_server_that_is_down_costs_only_its_tools_and_is_not_asked_each_turn(team, site):
    assert team.ann.use_tool("action_echo", model="unlucky")["ok"]
    asked = [request.path for request in site.requests].count("/down")
    assert team.ann.ask("hello", model="unlucky")
    assert [request.path for request in site.requests].count("/down") == asked > 0


def test_a_hostile_server_neither_floods_the_prompt_nor_hangs_a_call(team, model):
    tools = eventually(lambda: offered(team.ann, model, "reckless", "mcp_hostile_m0"))
    assert "action_echo" in tools
    assert len(json.dumps(tools)) < 110_000
    text = "a" * 50 + "!"
    assert team.ann.use_tool("mcp_hostile_m0", model="reckless", text=text) == {"result": {"text": text}}


async def test_a_reply_without_end_is_refused(site):
    url = site.page("/huge", " " * (MAX_RESULT_BYTES + 1), Content_Type="application/json")
    with pytest.raises(Fault, match="its reply is over"):
        await ask_server(McpList(20, McpAddress(url, {}, False)), None)


async def test_a_silent_server_is_waited_for_only_at_first(monkeypatch):
    monkeypatch.setattr(listings, "WAIT_SECONDS", 0.01)
    listing, answer = listings.Listing("slow"), asyncio.Future()
    for _ in range(2):
        await listing.refresh(lambda: answer)
        assert listing.methods is None
    answer.set_result({"methods": ["late"]})
    await listing.refresh(lambda: answer, patiently=True)
    assert listing.methods == ["late"]


def test_names_fit_never_collide_and_resolve_without_a_listing():
    stdio = {"transport": "stdio", "command": "server", "readOnly": ["b_c"]}
    files = as_files({f"MCPServers/{name}": stdio for name in ("a", "a_b", "é" * 40)})
    skill = json.dumps({"name": "kit", "label": "Kit", "tools": ["mcp_a_*"]})
    attached = Attached(Library(Snapshot(files, declared={"skill/kit": skill})))
    methods = ["c", "b_c", "b.c", "b-c", "b/c", "x" * 100, "x" * 101]
    methods.append(attached.owner("mcp_a_").tool_name("b.c").removeprefix("mcp_a_"))
    names = {server.tool_name(method): server for server in attached._servers for method in methods}
    assert len(names) == 3 * len(methods)
    assert all(len(name) <= 64 and name.isascii() and attached.owner(name) is s for name, s in names.items())
    assert attached.get("mcp_a_b_c").confirmation is True
    assert attached.get("mcp_a_b_b_c").confirmation is False
    assert attached.get(attached._servers[-1].tool_name("c")) is None  # no skill names it


def test_a_hostile_schema_is_rebuilt_small_and_plain():
    node = {"type": "object", "properties": {f"p{n}": {"$ref": "#/$defs/node"} for n in range(1000)}}
    properties = {
        "text": {"type": "string", "pattern": "(a+)+$", "description": "x" * 10**6, "enum": "abc"},
        "remote": {"$ref": "https://example.invalid/schema"},
        "odd": {"type": {"a": 1}, "properties": 3, "anyOf": []},
        "list": {"type": "array"},
        "tree": {"$ref": "#/$defs/node"},
    }
    made = plain_schema({"properties": properties, "required": ["text", "gone"], "$defs": {"node": node}})
    assert len(json.dumps(made)) < 20_000
    assert made["properties"].pop("tree")["type"] == "object"
    text, items = {"type": "string", "description": "x" * 1000}, {"type": "array", "items": {}}
    assert made["properties"] == {"text": text, "remote": {}, "odd": {}, "list": items}
    assert made["required"] == ["text"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"target": "https://{who}.example.com/"}, "path and query only"),
        ({"target": "file:///notes"}, "needs a host"),
        ({"target": "https://example.com/{other}"}, "no required or defaulted param"),
        ({"method": "GET", "bodyExtra": {"a": 1}}, "has no body"),
        ({"headers": {"idempotency-key": "1"}}, "which Deputy sets"),
    ],
)
def test_an_action_that_could_not_be_sent_is_refused(keys, cause):
    [content] = api("a", "https://example.com", params=[required("who")]).values()
    with pytest.raises(Invalid, match=cause):
        read_declaration("action", content | keys, "Actions/a.json")
