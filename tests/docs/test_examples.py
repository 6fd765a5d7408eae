"""Every fenced block of the manual is run here, or is listed with the reason why not."""

import ast
import asyncio
import base64
import json
import re
import zipfile
from types import SimpleNamespace

import jwt
import nats
import ollama
import openai
import pytest
import yaml

from deputy_operator.kinds import KINDS
from tests.docs.manual import BLOCKS, LOST, TAKEN, block, given, on_loopback
from tests.support.backend import recording_backend
from tests.support.definitions import apply, declare, shared, write_folder
from tests.support.documents import pdf
from tests.support.people import PASSWORD, Person, code_in
from tests.support.stack import ROOT, eventually

pytestmark = pytest.mark.docs

# test_references.py still checks the commands, flags, targets and settings of these.
NOT_RUN = {
    block("README", "make test"): "It downloads a model, as `make test-live` does, and runs the tests",
    block("models", "AI_PROVIDER=anthropic"): "Hosted providers",
    block("faults", "make test-chaos"): "A suite of its own",
    block("endpoints", "make test-conformance"): "A suite of its own, which needs WilmerAI",
    block("performance", "make bench"): "Benchmarks, which need a quiet machine and the peers",
    block("kubernetes", "docker build"): "A container engine",
    block("kubernetes", "write-env.sh"): "A container engine",
    block("kubernetes", "admin backup"): "A container engine",
    block("kubernetes", "helm install"): "A cluster",
    block("kubernetes", "trustedProxies"): "Values for Helm",
    block("operator", "helm upgrade"): "A cluster",
    block("operator", "finalizers"): "A cluster",
    block("observability", "scrape_configs"): "Settings for Prometheus",
    block("architecture", "─HTTP─>"): "A diagram",
    block("confirmations", "pending_action.waiting"): "A sample of output",
    block("records", "hides its value"): "A sample of output",
}
# A block that begins with its file's path needs no entry anywhere.
DEFINITIONS = {}
for one in BLOCKS:
    if named := re.match(r"# (?:definitions/)?([A-Z]\w+/[\w/]+\.(?:yaml|py))", one.text):
        DEFINITIONS.setdefault(one.page, {})[named[1]] = one.text
        TAKEN.add(one)
HELPDESK = ROOT / "examples/helpdesk"
NEIGHBOURS = {
    "agents": {str(file.relative_to(HELPDESK)): file.read_text() for file in HELPDESK.rglob("*.yaml")},
    "records": declare("Objects", "account", fields=[{"name": "city"}]),
}


def folder_of(page):
    return NEIGHBOURS.get(page, {}) | DEFINITIONS[page]


def test_every_block_is_run_or_listed():
    assert LOST == []
    assert [f"{one.page}:{one.line}" for one in BLOCKS if one not in TAKEN] == []


@pytest.mark.parametrize("page", DEFINITIONS)
def test_a_pages_definitions_have_no_remark(page, terminal):
    write_folder(terminal.folder / "definitions", folder_of(page))
    assert terminal("deputy check definitions") == "0 errors, 0 warnings.\n"


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        (block("access-control", "auth/login"), r'"token":.*\ndeputy_default_\w+\n$'),
        (
            block("agents", "deputy init"),
            r"Would make \d+ changes.*Create agent `organiser`.*Made \d+ changes",
        ),
        (block("ai-api", "curl "), r'"content":"w0 '),
        (block("audit", "audit verify"), r"Wrote log.jsonl.*\n.*entries"),
        (block("clients", "--delegate"), r"^deputy_default_\w+\n\S+\n"),
        (block("running", "activate"), r"^w0 "),
        (block("examples/helpdesk", "curl "), r'"agent":"tier1_support".*"content":"w0 '),
    ],
    ids=lambda text: text[:30],
)
def test_commands_that_need_only_a_key(text, printed, terminal):
    assert re.search(printed, terminal(text.replace('"..."', f'"{PASSWORD}"')), re.DOTALL)


@given("README", code="import OpenAI")
def test_the_first_program(code, operator, model, capsys):
    exec(on_loopback(code, operator.url).replace("deputy_default_...", operator.token), {})
    assert capsys.readouterr().out.startswith("w0 ")
    assert model.requests("How many roles")


@given("clients", code="ollama.Client")
def test_both_clients(code, operator):
    names = {"openai": openai, "ollama": ollama, "key": operator.token}
    theirs, ollamas = (eval(line, names) for line in on_loopback(code, operator.url).splitlines())
    assert "assistant" in [model.id for model in theirs.models.list()]
    assert ollamas.chat("assistant", [{"role": "user", "content": "@say Hi"}]).message.content == "Hi"


@given("environments", text="limits/users")
def test_setting_limits(text, terminal, root):
    terminal(text, DEPUTY_KEY=root.token)
    assert "200000" in str(root.api("GET", "limits"))


@given("guarding", text="login.rest")
def test_an_access_check(text, terminal, operator):
    operator.add_user("mia")
    operator.add_rule("/docs", "ALLOW_ALL")
    printed = terminal(text.replace('"..."', f'"{PASSWORD}"'), TOKEN=operator.in_app("mia").token)
    assert [json.loads(line)["ok"] for line in printed.splitlines()] == [True, True]


@given("knowledge", commands="knowledge add", requests="api()")
def test_adding_and_searching_knowledge(commands, requests, terminal):
    files = {"docs/leave.md": "You get 30 days of leave.", "pay.md": "Payday is the 25th."}
    write_folder(terminal.folder, files | {"travel.pdf": pdf("Take the train.")})
    assert "30 days" in terminal(commands)
    assert "the 25th" in terminal(requests)


@given("records", text="curl ")
def test_selecting_records(text, terminal, operator):
    apply(operator, folder_of("records"))
    account = operator.api("POST", "data/account", city="Oslo")["id"]
    for priority in ("low", "normal", "high"):
        operator.api("POST", "data/ticket", subject="VPN", priority=priority, account=account)
    found = [(one["priority"], one["account"]["city"]) for one in json.loads(terminal(text))["items"]]
    assert found == [("high", "Oslo"), ("normal", "Oslo")]


@given("confirmations", shown="needs your confirmation")
def test_a_plan_reads_as_shown(shown, root):
    for name in ("ann", "bob"):
        root.grant(root.add_user(name), "admin")
    asked = root.use_tool(
        "update_role", appID="oa-app", id="admin", permIDs=["read_document", "write_document"]
    )
    assert asked.strip() == shown.strip().replace(code_in(shown.strip()), code_in(asked))


@given("mcp", settings="mcpServers", shown="pending_approval")
def test_an_mcp_client_is_told_of_a_held_call(settings, shown, operator):
    [server] = json.loads(on_loopback(settings, operator.url))["mcpServers"].values()
    headers = {name: text.replace("deputy_…", operator.token) for name, text in server["headers"].items()}
    params = {"name": "delete_application", "arguments": {"id": "legacy-app"}}
    asked = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    accept = {"accept": "application/json, text/event-stream"}
    result = Person(server["url"]).request("POST", "", asked, headers | accept).json()["result"]
    held, shown = json.loads(result["content"][0]["text"]), json.loads(shown)
    assert (held.keys(), held["status"], held["summary"]) == (shown.keys(), shown["status"], shown["summary"])


@given("tools", code="PyJWKClient")
def test_actions_run_and_the_callee_verifies_who_called(code, operator):
    with recording_backend() as shop:
        shop.will({"refunded": True})
        stand_ins = {"https://shop.example.com": shop.url, "https://deputy.example.com": operator.url}
        files = {path: text for path, text in folder_of("tools").items() if not path.startswith("MCPServers")}
        apply(operator, {path: on_loopback(text, operator.url, stand_ins) for path, text in files.items()})
        assert operator.api("POST", "tools/action_refund_order", order="A1", amount=5)["ok"]
    [seen] = shop.seen
    assert (seen.path, seen.headers["authorization"]) == ("/orders/A1/refunds", "Bearer the-shop-key")
    request = SimpleNamespace(headers={"Deputy-Assertion": seen.headers["deputy-assertion"]})
    exec(on_loopback(code, operator.url, stand_ins), names := {"jwt": jwt, "request": request})
    assert names["user"]["username"] == "root"
    assert operator.api("POST", "tools/action_tax", amount=10)["result"] == {"tax": 2}


@given("sandbox", node="PythonModule", header='"secret"', commands="files put")
def test_a_script_a_secret_a_file_and_a_mount(node, header, commands, terminal, stack, operator):
    with zipfile.ZipFile(
        stack.data.with_name("python_slugify-0-py3-none-any.whl"), "w"
    ) as wheel:  # for PyPI's
        wheel.writestr("slugify.py", "slugify = lambda text: text.lower().replace(' ', '-')")
        about = "python_slugify-0.dist-info"
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: python-slugify\nVersion: 0\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{about}/RECORD", "")
    script = folder_of("sandbox")["Scripts/slug.py"].replace("python-slugify", "python-slugify==0")
    (terminal.folder / "persona.txt").write_text("A Kind Tutor")
    assert "user-persona.txt" in terminal(commands).splitlines()[-1]
    with recording_backend() as site:
        site.will({})
        workflows = shared(
            slug=[{"type": "GetCustomFile", "filepath": "D:/temp/user-persona.txt"}, json.loads(node)],
            mounted=[{"type": "GetCustomFile", "filepath": "D:/temp/pirate.txt"}],
            fetch=[{"type": "WebFetch", "url": site.url} | json.loads(f"{{{header}}}")],
        )
        apply(operator, workflows | {"Scripts/slug.py": script})
        answers = [operator.ask("Go.", model=name) for name in ("slug", "mounted", "fetch")]
    assert answers == ["a-kind-tutor", "Arr.", "{}"]
    assert site.seen[0].headers["authorization"] == "Bearer the-github-key"


def test_the_allowed_origin_may_call(operator):
    origins = ("https://crm.example.com", "https://other.example.com")
    answers = [operator.request("GET", "/api/v1/ai/agents", headers={"origin": one}) for one in origins]
    assert [answer.status_code for answer in answers] == [200, 403]


@given("single-sign-on", text="/identity")
def test_linking_an_identity(text, terminal, operator):
    path = f"users/{operator.add_user('bob').id}/identity"
    terminal(text.replace("users/7/identity", path))
    assert operator.api("GET", path)["identity"]["subject"] in text


@given("privacy", export="users export", erase="users erase", rotate="rotate-master-key")
def test_export_erasure_and_rotation(export, erase, rotate, terminal, stack, operator):
    operator.add_user("ann")
    terminal(export)
    assert '"ann"' in (terminal.folder / "ann.jsonl").read_text()
    assert "Erased ann." in terminal(erase, input="ann\n")
    (terminal.folder / "deputy-data").symlink_to(stack.data)
    before = (stack.data / "master.key").read_text()
    terminal(rotate)
    assert (stack.data / "master.key").read_text() != before


@given("audit", code="nats.connect")
async def test_reading_events(code, stack, operator):
    operator.ask("Hello.")
    printed = asyncio.Queue()
    names = {"nats": nats, "json": json, "url": stack.nats_url, "print": printed.put_nowait}
    reading = asyncio.create_task(eval(compile(code, "audit", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names))
    event = await asyncio.wait_for(printed.get(), 30)
    reading.cancel()
    await names["connection"].close()
    assert (event["event"][:9], event["environment"]) == ("audit:ai:", "default")


@given("backup", session="dead-letters list")
async def test_replaying_and_dropping_dead_letters(session, terminal, stack):
    (terminal.folder / "deputy-data").symlink_to(stack.data)
    async with await nats.connect(stack.nats_url) as connection:
        await connection.jetstream().publish("events.turn.default", b"unreadable")
    eventually(lambda: "events.turn.default" in terminal("deputy dead-letters list"))
    printed = terminal("\n".join(re.findall(r"^\$ (.*)", session, re.MULTILINE)))
    assert printed.splitlines()[0].split() == session.splitlines()[1].split()
    assert re.search(r"Replayed 1.\nDropped \d", printed)


@given("backup", backing_up="deputy backup", restoring="deputy restore")
def test_a_backup_is_restored_and_served(backing_up, restoring, terminal, stack, operator):
    (terminal.folder / "deputy-data").symlink_to(stack.data)
    terminal.variables["DEPUTY_BACKUP_PASSPHRASE"] = "a long enough passphrase"
    terminal(backing_up)
    with terminal.serving(restoring) as restored:
        assert operator.at(restored.url).ids("role") == ["admin", "editor", "viewer"]


@given("workflows", text="deputy check")
def test_the_first_workflow(text, terminal, model):
    write_folder(terminal.folder / "definitions", folder_of("workflows"))
    terminal.variables["DEPUTY_ROOT_PASSWORD"] = PASSWORD
    with terminal.serving(text) as stack:
        assert Person.sign_in(stack.url, password=PASSWORD).ask("Rain again.", model="haiku")
    assert model.requests("Write a haiku about w0")


@given("examples/workflows", text="make run")
def test_the_example_workflows_are_served_and_the_printed_requests_work(text, terminal):
    with terminal.serving(text) as stack:
        printed = re.search(r"  export .*?(?=\n[^\n]* chat\n)", stack.output, re.DOTALL)[0]
        terminal.variables["DEPUTY_URL"] = stack.url
        assert re.search(r'"lab:critic".*"content":"w0 ', terminal(printed), re.DOTALL)


@given("operator", text="kind: Skill")
def test_a_resource_is_a_definition(text, terminal):
    resource = yaml.safe_load(text)
    [item] = (kind.item(resource) for kind in KINDS if kind.name == resource["kind"])
    files = NEIGHBOURS["agents"] | {item["path"]: base64.b64decode(item["content"])}
    write_folder(terminal.folder / "definitions", files)
    assert terminal("deputy check definitions") == "0 errors, 0 warnings.\n"
