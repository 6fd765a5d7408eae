"""One function for each feature. Given a size, it returns one piece of work, which checks its answer."""

import base64
import itertools
import random
from typing import NamedTuple

import orjson

from tests.benchmarks.text import Writer
from tests.support.definitions import agent_with, apply, declare
from tests.support.people import Person, call, code_in
from tests.support.stack import Stack

WORKLOADS = {}
QUESTION, LAST_WORD = "@tokens 100", "w99"
ROLES = call("list_roles", appID="oa-app")
CHAT = "/v1/chat/completions"
numbers = itertools.count()


class Bench(NamedTuple):
    stack: Stack
    root: Person


def workload(name, size, **fixed):
    def register(prepare):
        WORKLOADS[name.format(f"{size:,}")] = lambda bench, n: prepare(bench, n, **fixed), size
        return prepare

    return register


def posting(path, body, expected=LAST_WORD):
    data = orjson.dumps(body)
    return lambda send: send(path, data, expected)


def talk(count, language="English", question=QUESTION):
    texts = Writer(language).texts(count, 40)
    history = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    return [*history, {"role": "user", "content": question}]


def asking(question, **more):
    return {"model": "assistant", "stream": True, "messages": [{"role": "user", "content": question}]} | more


def many_agents(count, tools_each=5):
    made = declare("Objects", "ticket", fields=[{"name": "subject"}])
    for number in range(count):
        made |= agent_with(f"query_t{number}_*", name=f"agent{number}")
        for tool in range(tools_each):
            made |= declare("Queries", f"t{number}_{tool}", objectName="ticket", query={"limit": 3})
    return made


def insert(bench, table, rows):
    with bench.stack.mongo() as client:
        client.deputy_toolrunner[table].insert_many({"env": "default"} | row for row in rows)


def new_app(bench):
    bench.root.wolf("POST", "application", id=(app := f"app{next(numbers)}"), name=app)
    return app


@workload("Ambient chat, {} messages", 50)
def ambient(_, count):
    return posting("/api/v1/ai/chat", {"messages": talk(count), "stream": True})


@workload("Ollama chat, {} messages", 50, path="/api/chat")
@workload("OpenAI Responses, {} messages", 50, path="/v1/responses", field="input")
@workload("OpenAI chat, {} messages in Chinese", 50, path=CHAT, language="Chinese")
@workload("OpenAI chat, {} messages", 50, path=CHAT)
def history(_, count, path, field="messages", language="English"):
    return posting(path, {"model": "assistant", "stream": True, field: talk(count, language)})


@workload("Ollama generate, {} tagged messages", 50, path="/api/generate")
@workload("OpenAI completions, {} tagged messages", 50, path="/v1/completions")
def tagged(_, count, path):
    prompt = "".join(f"[Beg_{message['role'].title()}]{message['content']}" for message in talk(count))
    return posting(path, {"model": "assistant", "stream": True, "prompt": prompt})


@workload("OpenAI chat, {} client tools", 20)
def client_tools(_, count):
    texts = Writer("English").texts(count, 15)
    fields = {"type": "object", "properties": {name: {"type": "string"} for name in ("id", "text", "when")}}
    tools = [{"name": f"tool{n}", "description": text, "parameters": fields} for n, text in enumerate(texts)]
    return posting(CHAT, asking(QUESTION, tools=[{"type": "function", "function": tool} for tool in tools]))


@workload("OpenAI chat, an image of {} KB", 500)
def image(_, kilobytes):
    data = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.randbytes(kilobytes * 1000)).decode()
    picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
    return posting(CHAT, asking([{"type": "text", "text": QUESTION}, picture]))


@workload("OpenAI chat, an answer of {} words", 500)
def long_answer(_, words):
    return posting(CHAT, asking(f"@tokens {words}"), f"w{words - 1}")


@workload("Wolf chat with a tool, in a new conversation, {} words", 100)
def new_conversation(_, words):
    return posting("/wolf/ai-chat/chat", {"message": f"{ROLES}@tokens {words}"}, '"done"')


@workload("Wolf chat with a tool, going on in a conversation, {} words", 100)
def stored_conversation(_, words):
    idle = []

    async def work(send):
        if not idle:
            idle.append(
                orjson.loads(await send("/wolf/ai-chat/createSession", {}, "session"))["data"]["session"][
                    "id"
                ]
            )
        question = {"message": f"{ROLES}@tokens {words}", "sessionId": (session := idle.pop())}
        await send("/wolf/ai-chat/chat", question, '"done"')
        idle.append(session)

    return work


@workload("An agent with a saved query, among {} agents", 100)
def among_agents(bench, count):
    apply(bench.root, many_agents(count))
    return posting(CHAT, asking(f"{call('query_t0_0')}@echo", model="agent0"), "total")


@workload("Memory search by an agent, {} past exchanges", 100)
def long_term_memory(bench, count):
    """Each turn also stores its exchange, in place of the oldest."""
    memory, name = {"longTerm": {"enabled": True, "store": "database", "maxEntries": count}}, f"keeper{count}"
    apply(bench.root, declare("Agents", name, memory=memory))
    texts = itertools.cycle(Writer("English").texts(2 * count, 30))

    def question():
        return asking(f"{next(texts)}\n{QUESTION}\n[DiscussionId]{name}[/DiscussionId]", model=name)

    for _ in range(count):
        assert LAST_WORD in bench.root.request("POST", CHAT, question()).text
    return lambda send: send(CHAT, question(), LAST_WORD)


def with_roles(bench, count):
    app = new_app(bench)
    insert(
        bench, "roles", ({"appID": app, "id": f"r{n}", "name": f"r{n}", "permIDs": []} for n in range(count))
    )
    return app


@workload("MCP call, {} rows", 10)
def mcp_call(bench, count):
    params = {"name": "list_roles", "arguments": {"appID": with_roles(bench, count), "limit": count}}
    return posting("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, "r0")


@workload("MCP list, {} declared tools", 15)
def mcp_list(bench, count):
    apply(bench.root, many_agents(1, count))
    return posting("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, f"query_t0_{count - 1}")


@workload("RBAC read, {} roles", 100)
def rbac_read(bench, count):
    path = f"/wolf/role/list?appID={with_roles(bench, count)}&limit={count}"
    return lambda send: send(path, None, '"r0"', "GET")


@workload("RBAC write, a role with {} permissions", 10)
def rbac_write(bench, count):
    app, names = new_app(bench), [f"p{n}" for n in range(count)]
    insert(bench, "permissions", ({"appID": app, "id": name, "name": name} for name in names))

    def work(send):
        role = {"appID": app, "id": (id := f"r{next(numbers)}"), "name": id, "permIDs": names}
        return send("/wolf/role", role, id)

    return work


@workload("Holding and approving a plan of {} grants", 2)
def approval(bench, count):
    async def work(send):
        ids = [f"r{next(numbers)}" for _ in range(count)]
        grants = (
            call(
                "create_resource",
                appID="oa-app",
                name=f"/{id}",
                matchType="equal",
                action="GET",
                permID="ALLOW_ALL",
            )
            for id in ids
        )
        held = orjson.loads(await send(CHAT, asking(f"{''.join(grants)}@echo", stream=False), "approve"))
        await send(CHAT, asking(f"approve {code_in(held['choices'][0]['message']['content'])}"), ids[-1])

    return work


@workload("Knowledge loading, {} KB of Markdown in Chinese", 100, language="Chinese")
@workload("Knowledge loading, {} KB of Markdown", 100, language="English")
def loading(bench, kilobytes, language):
    writer = Writer(language)
    sections = zip(writer.texts(2 * kilobytes, 3), writer.texts(2 * kilobytes, 75), strict=True)
    text, free = "".join(f"## {title}\n\n{body}\n\n" for title, body in sections), []

    async def work(send):
        index = free.pop() if free else f"/api/v1/knowledge/index{next(numbers)}"
        await send(index, {}, "name", "PUT")
        await send(f"{index}/documents/notes.md", f"{next(numbers)}\n{text}".encode(), "passages", "PUT")
        await send(f"{index}/documents/notes.md", None, "{", "DELETE")
        free.append(index)

    return work


@workload("A script call, {} KB of input", 4)
def script(bench, kilobytes):
    action = declare(
        "Actions", "count", type="script", target="count.py", params=[{"name": "text", "type": "textarea"}]
    )
    apply(bench.root, action | {"count.py": "def Invoke(text):\n    return len(text)\n"})
    return posting("/api/v1/tools/action_count", {"text": "x" * kilobytes * 1000}, f'"{kilobytes * 1000}"')
