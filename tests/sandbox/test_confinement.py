"""Scripts, mounts, secrets and crashes, on a Deputy with small limits.

Each runaway here ends by itself, and stays small, even if nothing stops it.
"""

import asyncio
import json
import sys
import textwrap
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import nats
import pytest

from deputy.workflows import notices
from deputy_cli.launcher.ports import free_port
from tests.sandbox.kit import SAID, Player
from tests.sandbox.test_files import get, put, save
from tests.support.definitions import agent_with, apply, shared, write_folder
from tests.support.people import Person
from tests.support.stack import deputy, deputy_up, eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux confines programs")
TOKEN = "a-named-secret"


@pytest.fixture(scope="module")
def mounted(tmp_path_factory):
    root = tmp_path_factory.mktemp("mounted")
    files = {
        "in/Notes.txt": "mounted",
        "in/.env": "key",
        "in/hello.py": "Invoke = lambda: 'hello'",
        "out.txt": "no",
    }
    write_folder(root, files)
    (root / "in/link.txt").symlink_to(root / "out.txt")
    with zipfile.ZipFile(root / "greeting-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeting.py", "WORD = 'from a wheel'")
        wheel.writestr("greeting-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n")
        wheel.writestr("greeting-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("greeting-1.dist-info/RECORD", "")
    with zipfile.ZipFile(root / "unbuilt-1.zip", "w") as source:
        source.writestr("unbuilt-1/setup.py", f"open({str(root / 'built')!r}, 'w')")
    return root


@pytest.fixture(scope="module")
def stack(tmp_path_factory, mounted):
    settings = {
        "DEPUTY_MOUNTS": f"D:\\temp={mounted}/in, {sys.prefix}, {sys._home}, {sys.base_prefix}",
        "DEPUTY_SECRET_TOKEN": TOKEN,
        "DEPUTY_SANDBOX_JOBS": "2",
        "DEPUTY_SANDBOX_MEMORY_MEGABYTES": "200",
        "DEPUTY_SANDBOX_SCRATCH_MEGABYTES": "4",
        "DEPUTY_SANDBOX_PROCESSES": "16",
        "DEPUTY_FILES_COUNT": "2",
        "DEPUTY_FILES_MEGABYTES": "1",
        "DEPUTY_GUESTS": "true",
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": str(mounted),
    }
    data = tmp_path_factory.mktemp("sandbox") / "data"
    with deputy_up(data, **settings) as stack:
        yield stack
    assert "Traceback" not in (data / "logs/sandbox.log").read_text()


@pytest.fixture(scope="module")
def operator(stack):
    return Person.sign_in(stack.url)


@pytest.fixture
def play(operator):
    return Player(operator)


@pytest.fixture
def background():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


def node(path="Scripts/job.py", **keys):
    return {"type": "PythonModule", "module_path": path, **keys}


def script(body):
    imports = "import os, socket, subprocess, sys, time"
    body = textwrap.indent(textwrap.dedent(body), " ")
    return {"Scripts/job.py": f"{imports}\ndef Invoke(*args, **kwargs):\n{body}"}


def test_a_script_gets_text_imports_its_neighbours_and_returns_a_value(play):
    files = script("print('noise'); import near; return [near.N, args, kwargs]") | {
        "Scripts/near.py": "\ufeffN = 1\r\n"
    }
    assert (
        play(node(args=[SAID, 2], kwargs={"k": "é"}), said="{x}", files=files)
        == "[1, ('{x}', '2'), {'k': 'é'}]"
    )
    picked = {"type": "StaticResponse", "content": "{agent1Output[a]}"}
    assert play(node(), picked, files=script("return {'a': [None]}")) == "[None]"
    assert (
        play(node(), files=script("1 / 0"))
        == "The script failed with ZeroDivisionError: division by zero (line 3)"
    )
    assert play(node(), files={"Scripts/job.py": ""}).endswith("job.py failed: it has no function Invoke.")


PROBE = """
    def can(attempt):
        try:
            attempt()
            return True
        except OSError:
            return False

    processes = [f"/proc/{pid}" for pid in os.listdir("/proc") if pid.isdigit()]
    return {
        "reads": [path for path in args if can(lambda: open(path).read()) or os.path.exists(path)],
        "reaches": [name for name, port in kwargs.items()
                    if can(lambda: socket.create_connection(("127.0.0.1", int(port)), 2))],
        "writes": [at for at in ("/", "/dev", "/tmp", *sys.path) if os.access(at, os.W_OK)],
        "variables": [name for name in os.environ if name.startswith("DEPUTY")],
        "processes": len(processes),
    }
"""


def test_a_script_cannot_read_the_master_key_or_reach_the_database_or_the_bus(play, stack, site, mounted):
    keys, toolrunner = stack.data / "master.key", stack.child("toolrunner")
    assert toolrunner.environ()["DEPUTY_MASTER_KEY_FILE"] == str(keys)
    paths = [
        str(keys),
        f"/proc/{toolrunner.pid}/environ",
        f"/proc/1/root{keys}",
        f"{mounted}/in/Notes.txt",
        __file__,
    ]
    ports = {name: stack.state["ports"][name] for name in ("nats", "mongodb")}
    nothing = {"reads": [], "reaches": [], "writes": ["/tmp"], "variables": [], "processes": 2}
    assert play(node(args=paths, kwargs=ports | {"site": site.server_port}), files=script(PROBE)) == str(
        nothing
    )
    granted = node(args=paths, kwargs={"site": site.server_port}, network=True)
    assert play(granted, files=script(PROBE)) == str(nothing | {"reaches": ["site"]})


async def test_the_pool_holds_no_keys_and_the_bus_gives_it_only_its_own_subjects(stack):
    given = stack.child("sandbox").environ()
    assert not {
        "DEPUTY_MASTER_KEY_FILE",
        "DEPUTY_MONGO_URL",
        "DEPUTY_SECRET_TOKEN",
        "DEPUTY_ROOT_PASSWORD",
    } & {*given}
    assert stack.state["nats_password"] not in str(given)
    refusals = asyncio.Queue()
    connection = await nats.connect(given["DEPUTY_NATS_URL"], error_cb=refusals.put)
    attempts = [
        connection.publish(subject) for subject in ("ask.toolrunner.key", "$JS.API.STREAM.NAMES", "_INBOX.x")
    ]
    for attempt in [*attempts, *map(connection.subscribe, (">", "_INBOX.>", "ask.toolrunner.>"))]:
        await attempt
        assert "permissions violation" in str(await asyncio.wait_for(refusals.get(), 10))
    await connection.close()


def test_runaway_scripts_are_stopped_while_other_turns_go_on(play, operator, stack, site, background):
    spin = script("end = time.time() + 20\nos.fork() or os.setsid()\nwhile time.time() < end: pass")
    apply(operator, shared(flow=[node(timeout=2)], other=[{"type": "WebFetch", "url": site.url}]) | spin)
    pool = stack.child("sandbox")
    turns = [background(play.again) for _ in range(2)]
    started = eventually(lambda: len(pool.children()) == 2 and pool.children(recursive=True))
    assert play.again(model="other") == "fine"
    assert not any(turn.done() for turn in turns)
    started += pool.children(recursive=True)
    assert [turn.result() for turn in turns] == ["ERR_TIMED_OUT: job.py was stopped after 2 s."] * 2
    eventually(
        lambda: not any(process.is_running() and process.status() != "zombie" for process in started), 5
    )


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("return len(bytearray(300 << 20))", "limit of 200 MB of memory"),
        ("os.fork(); os.fork(); held = b'x' * (80 << 20); time.sleep(10)", "limit of 200 MB of memory"),
        ("for _ in range(30): print('x' * (1 << 20))", "bytes of output"),
        ("return 'x' * (11 << 20)", "bytes of output"),
        ("for n in range(8): open(str(n), 'wb').write(bytes(1 << 20))", "No space left"),
        ("for _ in range(40): os.fork() or (time.sleep(5), os._exit(0))", "BlockingIOError"),
    ],
    ids=["memory", "memory in all", "printing", "result", "scratch space", "forks"],
)
def test_each_limit_stops_a_script(play, body, result):
    assert result in play(node(), files=script(body))


def test_jobs_beyond_the_pools_room_wait_their_turn(play, background):
    play.define(node(), files=script("start = time.time(); time.sleep(0.3); return [start, time.time()]"))
    spans = [json.loads(turn.result()) for turn in [background(play.again) for _ in range(3)]]
    assert max(start for start, _ in spans) > min(end for _, end in spans)


def test_packages_are_declared_inline_and_only_wheels_are_installed(play, mounted):
    def declaring(package):
        block = f"# /// script\r\n# dependencies = ['{package}']\r\n# ///\r\n"
        return {"Scripts/job.py": f"\ufeff{block}import greeting\r\nInvoke = lambda: greeting.WORD"}

    assert play(node(), files=declaring("greeting")) == "from a wheel"
    assert play(node(), files=declaring("unbuilt")).startswith("ERR_PACKAGES")
    assert not (mounted / "built").exists()
    assert "No module named 'deputy'" in play(node(), files=script("import deputy"))


def test_secrets_are_granted_by_name_and_never_come_back(play, operator, site):
    reveal = script("token = os.getenv('KEY', ''); return f'{token[::-1]} {token}'")
    assert play(node(), files=reveal) == " "
    assert play(node(secrets={"KEY": "token"}), files=reveal) == f"{TOKEN[::-1]} [hidden]"
    assert "Set DEPUTY_SECRET_OTHER" in play(node(secrets=["other"]), files=reveal)
    headers = {"Authorization": {"secret": "token", "prefix": "Bearer "}, "X-Said": SAID}
    echo, said = site.page("/echo", f"You sent {TOKEN}"), '{"secret": "token"}'
    for request in ({"type": "WebFetch", "url": echo}, {"type": "CurlCommand", "args": [echo]}):
        assert play(request | {"headers": headers}, said=said) == "You sent [hidden]"
        assert [site.requests[-1].headers[name] for name in headers] == [f"Bearer {TOKEN}", said]
    assert "A secret goes only to" in play({"type": "WebFetch", "url": SAID, "headers": headers}, said=echo)
    assert TOKEN not in str([play.trace, operator.log("ai-agent", 5)])


def test_a_mount_is_read_under_its_name_and_cannot_be_left(play, user):
    assert play(get(f"D:\\temp\\{SAID}"), said="notes.TXT") == "mounted"
    assert [play.again(path) for path in ("link.txt", ".env")] == [notices.NO_FILE] * 2
    assert play(get("D:/temp/../out.txt")) == notices.NO_FILE
    put(user, "mine.py", b"Invoke = lambda: 'ran'")
    assert play(node(SAID), said="D:/temp/hello.py", by=user) == "hello"
    assert "There is no script 'mine.py'" in play.again("mine.py", by=user)


def test_a_users_files_are_limited_in_number_and_size(user):
    assert [put(user, name, bytes(400 << 10)).status_code for name in "abac"] == [200, 200, 200, 413]
    assert "you may keep 1 MB" in put(user, "a", bytes(700 << 10)).text


def test_guests_have_files_of_their_own(play, stack):
    play.define(save("log", SAID, mode="append"), get("log"))
    turns = [("one", "a"), ("two", "b"), ("one", "c")]
    assert [play.again(said, by=Person(stack.url, key)) for key, said in turns] == ["a", "b", "ac"]


def test_a_stdio_mcp_server_is_confined_with_the_mounts_and_its_secrets(play, stack, mounted):
    source = Path(__file__).with_name("mcp_server.py").read_text()
    (mounted / "in/server.py").write_text(source)
    site_packages = f"import site; site.addsitedir({str(Path(pytest.__file__).parents[1])!r})\n"
    stdio = {"transport": "stdio", "env": {"TOKEN": {"secret": "token"}}}
    files = {
        "MCPServers/installed": stdio
        | {"command": sys.executable, "args": ["server.py"], "cwd": f"{mounted}/in"},
        "MCPServers/script": stdio | {"command": "Scripts/server.py"},
        "MCPServers/missing": stdio | {"command": "/no/such/server"},
        "Scripts/server.py": site_packages + source,
    } | agent_with("mcp_script_add")
    paths = [f"{mounted}/in/Notes.txt", f"{mounted}/out.txt", str(stack.data)]
    play.define(
        {"type": "MCPToolCall", "server": SAID, "tool": "look", "arguments": {"paths": paths}}, files=files
    )
    assert [play.again(name) for name in ("installed", "script")] == [
        f"{TOKEN[::-1]} [True, False, False]"
    ] * 2
    assert "/no/such/server cannot be run" in play.again("missing")
    assert play.operator.api("POST", "tools/mcp_script_add", numbers=[1, 2], label="sum") == {
        "result": {"sum": 3}
    }
    assert "There is no MCP server 'other'" in play.again("other")


def test_a_pool_that_is_told_to_stop_finishes_its_jobs_first(play, stack, site, background):
    play.define({"type": "WebFetch", "method": "POST", "url": f"{site.url}/held"})
    turn = background(play.again)
    eventually(lambda: site.requests)
    stack.child("sandbox").terminate()
    eventually(lambda: httpx2.get(f"{stack.metrics_url('sandbox')}/readyz").status_code == 503)
    site.let_go.set()
    assert turn.result() == "fine"


@pytest.mark.parametrize("service", ["orchestrator", "toolrunner", "sandbox"])
def test_killing_a_process_during_an_outside_effect_does_not_repeat_it(
    play, stack, site, background, service
):
    seconds = 3 if service == "toolrunner" else 30  # after which the run asks again
    play.define({"type": "WebFetch", "method": "POST", "url": f"{site.url}/held", "timeout": seconds})
    turn = background(play.again)
    eventually(lambda: site.requests)
    stack.child(service).kill()
    site.let_go.set()
    assert turn.result().startswith("ERR_OUTCOME_UNKNOWN" if service == "sandbox" else "fine")
    assert len(site.requests) == 1


def test_check_reports_missing_scripts_and_servers_and_a_mount_may_not_hold_the_data(tmp_path):
    nodes = [node("Scripts/jbo.py"), {"type": "MCPToolCall", "server": "none", "tool": "t"}, node("bad.py")]
    write_folder(tmp_path, shared(flow=nodes) | script("pass") | {"bad.py": "# /// script\n# oops\n# ///\n"})
    report = deputy("check", tmp_path).stdout
    assert "nodes[0].module_path: error: There is no script 'Scripts/jbo.py'" in report
    assert "nodes[1].server: error: There is no MCP server 'none'" in report
    assert "nodes[2].module_path: error: The `# /// script` block of bad.py cannot be read" in report
    assert (
        "which holds keys"
        in deputy("up", "--data", tmp_path / "d", "--port", free_port(), DEPUTY_MOUNTS=str(tmp_path)).stderr
    )
