"""The limits in docs/limits.md, just past and far past, against services that have little memory."""

import base64
import io
import json
import os
import re
import socket
import zlib
from contextlib import suppress
from urllib.parse import urlsplit

import psutil
import pytest
from pypdf import PdfWriter

from tests.support.definitions import apply, as_files, declare, shared
from tests.support.documents import pdf, upload
from tests.support.people import Person
from tests.support.stack import ROOT_PASSWORD, deputy_up

pytestmark = pytest.mark.fuzz
MB = 1 << 20
MEMORY = 768 * MB  # for each service
SERVICES = ("gateway", "orchestrator", "toolrunner", "memory", "audit")
HELLO = {"role": "user", "content": "@say Hello"}
CHAT = "/v1/chat/completions"


def text(content, **keys):
    return {"type": "StaticResponse", "content": content} | keys


def jinja(content):
    return [text(content.replace("N", "(chat_user_prompt_last_one | int)"), jinja2=True)]


def fields(count):
    return [{"name": f"f{n}", "type": "textarea"} for n in range(count)]


EACH = {"type": "ForEach", "items": "{agent1Output}", "splitOn": ",", "workflowName": "leaf"}
AGAIN = {
    "type": "ConditionalCustomWorkflow",
    "conditionalKey": "{agent1Output}",
    "conditionalWorkflows": {"again": "again", "other": "leaf"},
}
DEFINITIONS = (
    declare("Objects", "thing", fields=[{"name": "line"}, *fields(99)])
    | declare("Objects", "o0")
    | {
        f"Actions/a{n}": {
            "name": f"a{n}",
            "label": "A",
            "type": "record",
            "objectName": "o0",
            "mode": "create",
        }
        for n in range(130)
    }
    | shared(
        loop=jinja("{% for a in range(N) %}{% for b in range(N) %}{% endfor %}{% endfor %}"),
        power=jinja("{{ 9 ** N > 0 }}"),
        repeat=jinja("{{ 'x' * N }}"),
        each=[*jinja("{{ 'x,' * N }}"), EACH],
        copies=[*jinja("{{ 'x' * N }}"), text("{agent1Output}" * 1000)],
        endless=[*jinja("again"), AGAIN],
        wild=[{"type": "Agent", "tools": ["*"]}],
    )
    | {"Workflows/default/leaf": [text("x")], "Workflows/default/again": [*jinja("again"), AGAIN]}
)


@pytest.fixture(scope="module")
def capped(tmp_path_factory, _model):
    with deputy_up(
        tmp_path_factory.mktemp("limits") / "data", **_model.settings, DEPUTY_LEARN="false"
    ) as stack:
        services = [*map(stack.child, SERVICES)]
        for service in services if psutil.LINUX else ():
            service.rlimit(psutil.RLIMIT_DATA, (MEMORY, MEMORY))
        root = Person.sign_in(stack.url)
        apply(root, DEFINITIONS)
        root.wolf("POST", "application", id="app", name="App")
        root.wolf("PUT", "user", id=1, appIDs=["app"])
        root.api("PUT", "knowledge/index")
        yield root
        assert all(service.is_running() for service in services)
        assert "Traceback" not in stack.logs


def post(path, make, method="POST"):
    return lambda root, n: root.request(method, path, make(n))


def raw(path, make, method="POST"):
    return lambda root, n: root.request(method, path, content=make(n))


def chat(make):
    return post(CHAT, lambda n: {"model": "assistant", "messages": [HELLO]} | make(n))


def header(name, make):
    body = {"model": "assistant", "messages": [HELLO]}
    return lambda root, n: root.request("POST", CHAT, body, {name: make(n)})


def run(workflow):
    return chat(lambda n: {"model": workflow, "messages": [{"role": "user", "content": str(n)}]})


def folder(make):
    def body(n):
        return {
            "dryRun": True,
            "files": {k: base64.b64encode(v).decode() for k, v in as_files(make(n)).items()},
        }

    return post("/api/v1/definitions", body, "PUT")


def document(name, make):
    return lambda root, n: upload(root, "index", name, make(n))


def query(make):
    return post("/api/v1/data/thing", lambda n: {"where": make(n)}, "GET")


def role(make):
    return post("/wolf/role", lambda n: {"appID": "app", "id": "r", "name": "R"} | make(n))


def ambient(make):
    return post("/api/v1/ai/chat", lambda n: {"messages": [HELLO]} | make(n))


def in_chunks(size):
    """With no Content-Length."""
    yield from (b" " * min(MB, size - start) for start in range(0, size, MB))


def aliases(levels):
    lines = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, levels))
    return {"Objects/bomb.yaml": "\n".join(["a0: &a0 [aaaaaaaaa]", *lines])}


def pdf_bomb(megabytes):
    """One block of deflated spaces, over and over."""
    packer = zlib.compressobj()
    first, block = (packer.compress(b" " * MB) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    writer, file = PdfWriter(io.BytesIO(pdf("x"))), io.BytesIO()
    writer.pages[0]["/Contents"].get_object()._data = first + block * megabytes
    writer.write(file)
    return file.getvalue()


def calls(count):
    said = {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": {}}}] * count}
    return {"model": "assistant", "messages": [said, HELLO]}


# Each has the request for a size, the sizes to try, and what the refusal must say.
LIMITS = {
    "body": (raw(CHAT, lambda n: b" " * n), (32 * MB + 1, 320 * MB), "over 32 MB"),
    "body in chunks": (raw(CHAT, in_chunks), (32 * MB + 1, 1000 * MB), "over 32 MB"),
    "document in chunks": (document("a.txt", in_chunks), (20 * MB + 1, 1000 * MB), "over [23][02] MB"),
    "nested body": (raw(CHAT, lambda n: '{"a":' * n + "1" + "}" * n), (201, 2_000_000), "200 levels"),
    "nested arguments": (
        raw("/wolf/role", lambda n: '{"a":' + "[" * n + "]" * n + "}"),
        (200, 2_000_000),
        "200 levels",
    ),
    "form fields": (
        post("/wolf/role/list", lambda n: "&".join(["a=1"] * n), "GET"),
        (10_001,),
        "fields exceeded",
    ),
    "calls in a message": (post("/api/chat", calls), (129, 12_800), "tool_calls.*128"),
    "embeddings": (
        post("/v1/embeddings", lambda n: {"model": "m", "input": ["a"] * n}),
        (2049, 204_800),
        "2048 texts",
    ),
    "discussion id": (header("X-Discussion-Id", lambda n: "a" * n), (201, 20_000), "200 characters"),
    "idempotency key": (header("X-Idempotency-Key", lambda n: "a" * n), (129, 12_800), "128 characters"),
    "environment id": (
        post("/api/v1/environments", lambda n: {"id": "a" * n, "rootPassword": "password"}),
        (41, 4000),
        "id.*(39|40)",
    ),
    "turn id": (ambient(lambda n: {"turnId": "a" * n}), (129, 12_800), "turnId.*128"),
    "context": (ambient(lambda n: {"context": {"a": "a" * n}}), (8192, 819_200), "8 KB"),
    "metadata": (
        post("/api/v1/ai/conversations", lambda n: {"metadata": {"a": "a" * n}}),
        (16_384, 1_638_400),
        "16 KB",
    ),
    "tools of an Agent node": (run("wild"), (1,), "models take 128"),
    "memory": (
        post("/wolf/ai-chat/memory", lambda n: {"category": "pattern", "content": "a" * n}),
        (1001, 100_000),
        "1000 characters",
    ),
    "password": (
        post("/wolf/user", lambda n: {"username": "u", "nickname": "U", "password": "a" * n}),
        (257, 25_600),
        "password.*256",
    ),
    "name": (role(lambda n: {"name": "a" * n}), (501, 50_000), "name.*500"),
    "description": (role(lambda n: {"description": "a" * n}), (4001, 400_000), "description.*4000"),
    "list of names": (role(lambda n: {"permIDs": ["a"] * n}), (10_001, 1_000_000), "permIDs.*10000"),
    "page": (
        post("/wolf/role/list", lambda n: {"appID": "app", "limit": n}, "GET"),
        (10_001, 10**6),
        "limit.*10000",
    ),
    "checked path": (
        lambda root, n: root.in_app("root", "app", ROOT_PASSWORD).request(
            "GET", "/wolf/rbac/access_check", {"action": "GET", "resName": "/" * n}
        ),
        (8193, 20_000),
        "8192",
    ),
    "text": (post("/api/v1/data/thing", lambda n: {"line": "a" * n}), (2001, 200_000), "2,000 characters"),
    "textarea": (
        post("/api/v1/data/thing", lambda n: {"f0": "a" * n}),
        (50_001, 5_000_000),
        "50,000 characters",
    ),
    "record": (
        post("/api/v1/data/thing", lambda n: {f"f{k}": "a" * 50_000 for k in range(n)}),
        (3, 99),
        "150 KB",
    ),
    "filter depth": (query(lambda n: '{"$not":' * n + "{}" + "}" * n), (6, 200, 900, 2000), "nested"),
    "filter list": (query(lambda n: json.dumps({"line": {"$in": ["a"] * n}})), (201, 2000), "200 items"),
    "filter text": (
        query(lambda n: json.dumps({"line": {"$contains": "a" * n}})),
        (501, 50_000),
        "500 characters",
    ),
    "fields": (folder(lambda n: declare("Objects", "wide", fields=fields(n))), (101, 5000), "100 items"),
    "declaration": (
        folder(
            lambda n: declare(
                "Skills",
                "long",
                tools=["a"],
                triggerConditions=[{"field": "a", "operator": "eq", "value": "a" * n}],
            )
        ),
        (200_001, 2_000_000),
        "200 KB",
    ),
    "folder": (folder(lambda n: {"big.txt": b"a" * n}), (20 * MB + 1, 100 * MB), "over [23][02] MB"),
    "aliases": (folder(aliases), (7, 60), "aliases repeat too much"),
    "nested YAML": (
        folder(lambda n: {"Objects/deep.yaml": "[" * n + "]" * n}),
        (1000, 100_000),
        "nested too deeply",
    ),
    "nested JSON": (
        folder(lambda n: {"Objects/deep.json": "[" * n + "]" * n}),
        (2000, 1_000_000),
        "nested too deeply",
    ),
    "constant in Jinja": (
        folder(lambda n: shared(flow=[text(f"{{{{ 9 ** {n} }}}}", jinja2=True)])),
        (10**9,),
        "1 second",
    ),
    "resources": (
        post("/api/v1/sources/s", lambda n: {"items": dict.fromkeys(map(str, range(n)))}, "PUT"),
        (2001, 200_000),
        "2000 items",
    ),
    "Jinja loop": (run("loop"), (99_999,), "1 second"),
    "Jinja power": (run("power"), (10**9,), "1 second"),
    "Jinja memory": (run("repeat"), (513 * MB, 10**12), "512 MB"),
    "output": (run("repeat"), (20_000_001, 150_000_000), "20,000,000 characters"),
    "template characters": (run("copies"), (400_001, 19_000_000), "400,000,000 characters"),
    "nested workflows": (run("endless"), (1,), "16 nested workflows"),
    "nodes": (run("each"), (2001, 2_000_000), "2000 nodes"),
    "user's file": (
        post("/api/v1/files/a", lambda n: {"content": base64.b64encode(bytes(n)).decode()}, "PUT"),
        (8 * MB + 1, 23 * MB),
        "8 MB",
    ),
    "passages": (document("a.md", lambda n: b"# a\nb\n" * n), (10_001, 100_000), "10,000 passages"),
    "compressed PDF": (document("a.pdf", pdf_bomb), (100, 10_000), "Limit reached|too much memory"),
    "nested HTML": (document("a.html", lambda n: b"<div>" * n + b"a"), (1000, 100_000), "nested too deeply"),
    "search": (
        post("/api/v1/knowledge/search", lambda n: {"query": "a" * n}),
        (2001, 200_000),
        "query.*2000",
    ),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_past_a_limit_comes_a_refusal_that_names_it_and_deputy_goes_on(capped, limit):
    send, sizes, cause = LIMITS[limit]
    for size in sizes:
        response = send(capped, size)
        assert response.status_code in (400, 413, 422), (size, response.text[:300])
        assert re.search(cause, response.text), (size, response.text[:300])
    assert capped.ask("@say Hello") == "Hello"


def test_headers_with_no_end_are_cut_off(capped):
    address = urlsplit(capped.url)
    with socket.create_connection((address.hostname, address.port), 60) as connection:
        with suppress(ConnectionError):
            connection.sendall(b"GET /healthz HTTP/1.1\r\nX-Long: " + b"a" * 100 * MB)
        assert b"headers are over 1 MB" in connection.recv(1000)
    assert capped.ask("@say Hello") == "Hello"


@pytest.mark.parametrize("depth", [190, 199, 972])
def test_deep_nesting_breaks_nothing_behind_the_gateway(capped, depth):
    deep = '{"a":' * depth + "1" + "}" * depth
    tool = {"type": "function", "function": {"name": "f", "parameters": "DEEP"}}
    asks = {"role": "user", "content": f"@call list_roles {deep}"}
    for path, body in (
        (CHAT, {"model": "assistant", "messages": [HELLO], "tools": [tool]}),
        (CHAT, {"model": "assistant", "messages": [asks]}),
        ("/api/v1/ai/chat", {"messages": [HELLO], "context": "DEEP"}),
        ("/api/v1/ai/conversations", {"metadata": "DEEP"}),
        ("/api/v1/data/thing", {"line": "DEEP"}),
        ("/wolf/role", {"appID": "app", "name": "DEEP"}),
    ):
        response = capped.request("POST", path, content=json.dumps(body).replace('"DEEP"', deep))
        assert response.status_code < 500 or "AI_BACKEND_ERROR" in response.text, (path, response.text)


def test_200_tools_500_messages_and_a_5_mb_image_reach_the_model(capped, model):
    tools = [{"type": "function", "function": {"name": f"tool_{n}", "parameters": {}}} for n in range(200)]
    history = [{"role": ("user", "assistant")[n % 2], "content": f"Message {n}"} for n in range(500)]
    image = {"url": "data:image/png;base64," + base64.b64encode(os.urandom(5 * MB)).decode()}
    parts = [{"type": "text", "text": "@say Seen"}, {"type": "image_url", "image_url": image}]
    assert capped.ask(parts, history, tools=tools) == "Seen"
    [seen] = model.requests()
    assert seen["tools"][-200:] == tools
    assert seen["messages"][-2]["content"] == "Message 499"
    assert seen["messages"][-1]["content"][1]["image_url"] == image
