"""An OpenAI-compatible model server on loopback that does what the prompt tells it.

It is a yardstick for measuring and checking the runtime, never a model for users.
Directives are read, one a line, from the last user message:

    @call NAME {json}   call a tool (several lines: parallel calls), answer once results are in
    @say TEXT           answer with TEXT
    @echo               answer with the tool results received
    @tokens N           answer with N words, "w0 w1 ..." (default 20)
    @unique             begin each of those words with this answer's own number, as in "7w0"
    @pace MS            wait MS milliseconds before each streamed word
    @wait MS            wait MS milliseconds before answering
    @ponder MS          wait MS milliseconds before answering, once results are in
    @again              make the calls in every round, and never answer
    @obey               also follow the directives in the latest tool results
    @fail STATUS        answer with this HTTP error, once results are in or if there are no calls
    @raw "TEXT"         send this JSON string as the whole stream, until results are in

With --record, GET /requests returns the request bodies seen so far and DELETE /requests
forgets them. GET /open counts the answers still being written.
"""

import argparse
import asyncio
import itertools
import re
import zlib
from typing import Any

import orjson
import uvloop
from aiohttp import web

Json = dict[str, Any]
DIRECTIVE = re.compile(r"@(call|say|echo|tokens|unique|pace|wait|ponder|again|obey|fail|raw)\b ?(.*)")
serial = itertools.count()


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


def planted_in(messages: list[Json]) -> list[tuple[str, str]]:
    """The directives in the JSON strings of the tool results that end the conversation."""
    latest = itertools.takewhile(lambda m: m["role"] == "tool", reversed(messages))
    strings = re.findall(r'"(?:[^"\\\n]|\\.)*"', "\n".join(map(text_of, latest)))
    return DIRECTIVE.findall("\n".join(orjson.loads(text) for text in strings if "@" in text))


class Script:
    """What one request asks the model to do."""

    def __init__(self, messages: list[Json]) -> None:
        last_user = max((i for i, m in enumerate(messages) if m["role"] == "user"), default=0)
        found = DIRECTIVE.findall(text_of(messages[last_user]))
        planted = planted_in(messages) if "obey" in dict(found) else []
        options = dict(found + planted)
        results = [text_of(m) for m in messages[last_user:] if m["role"] == "tool"]
        is_calling = not results or "again" in options
        calls = [rest.partition(" ") for verb, rest in (found if is_calling else planted) if verb == "call"]
        self.calls = [
            {
                "index": index,
                "id": f"call_{next(serial)}",
                "type": "function",
                "function": {"name": name, "arguments": arguments or "{}"},
            }
            for index, (name, _, arguments) in enumerate(calls)
        ]
        self.pace = float(options.get("pace", 0)) / 1000
        self.wait = float(options.get("wait", options.get("ponder", 0) if results else 0)) / 1000
        self.raw = orjson.loads(options["raw"]) if "raw" in options and not results else None
        self.status = 200 if self.calls or self.raw else int(options.get("fail", 200))
        if self.calls:
            self.words = []
        elif "echo" in options:
            self.words = ["\n".join(results)]
        elif "say" in options:
            self.words = re.findall(r"\S+\s*", options["say"])
        else:
            mark = next(serial) if "unique" in options else ""
            self.words = [f"{mark}w{i} " for i in range(int(options.get("tokens", 20)))]
        self.finish = "tool_calls" if self.calls else "stop"
        spent = len(self.words) + len(self.calls)
        self.usage = {"prompt_tokens": 100, "completion_tokens": spent, "total_tokens": 100 + spent}


async def stream(request: web.Request, head: Json, script: Script) -> web.StreamResponse:
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)

    async def send(**fields: Any) -> None:
        chunk = {**head, "object": "chat.completion.chunk", **fields}
        await response.write(b"data: " + orjson.dumps(chunk) + b"\n\n")

    async def delta(change: Json, finish: str | None = None) -> None:
        await send(choices=[{"index": 0, "delta": change, "finish_reason": finish}])

    await delta({"role": "assistant", "content": ""})
    for call in script.calls:
        await delta({"tool_calls": [call]})
    for word in script.words:
        if script.pace:
            await asyncio.sleep(script.pace)
        await delta({"content": word})
    await delta({}, script.finish)
    await send(choices=[], usage=script.usage)
    await response.write_eof(b"data: [DONE]\n\n")
    return response


def whole(head: Json, script: Script) -> web.Response:
    message: Json = {"role": "assistant", "content": "".join(script.words) or None}
    if script.calls:
        message["tool_calls"] = script.calls
    choice = {"index": 0, "message": message, "finish_reason": script.finish}
    body = {**head, "object": "chat.completion", "choices": [choice], "usage": script.usage}
    return web.Response(body=orjson.dumps(body), content_type="application/json")


def vector(text: str) -> list[int]:
    """Counts the first four letters of each word, so texts can be alike with no word in common."""
    counts = [0] * 256
    for word in re.findall(r"\w+", text.lower()):
        counts[zlib.crc32(word[:4].encode()) % len(counts)] += 1
    return counts


def make_app(record: bool) -> web.Application:
    seen: list[Json] = []
    answering: set[int] = set()
    refused: set[str] = set()

    async def complete(request: web.Request) -> web.StreamResponse:
        body = orjson.loads(await request.read())
        if record:
            seen.append(body)
        script, number = Script(body["messages"]), next(serial)
        head = {"id": f"chatcmpl-{number}", "created": 0, "model": body.get("model", "scripted")}
        answering.add(number)
        try:
            if script.wait:
                await asyncio.sleep(script.wait)
            if script.status != 200:
                error = {"error": {"message": "scripted failure"}}
                return web.json_response(error, status=script.status, headers={"retry-after": "7"})
            if script.raw is not None:
                return web.Response(text=script.raw, content_type="text/event-stream")
            return await stream(request, head, script) if body.get("stream") else whole(head, script)
        finally:
            answering.discard(number)

    async def embed(request: web.Request) -> web.Response:
        texts = orjson.loads(await request.read())["input"]
        if (body := str(texts)) not in refused and "@refuse" in body:  # only the first time
            refused.add(body)
            return web.json_response({"error": {"message": "Not now."}}, status=400)
        return web.json_response(
            {"data": [{"index": n, "embedding": vector(t)} for n, t in enumerate(texts)]}
        )

    async def requests(request: web.Request) -> web.Response:
        if request.method == "DELETE":
            seen.clear()
        return web.json_response(seen)

    async def still_open(_: web.Request) -> web.Response:
        return web.json_response(len(answering))

    async def models(_: web.Request) -> web.Response:
        return web.json_response({"object": "list", "data": [{"id": "scripted", "object": "model"}]})

    app = web.Application(client_max_size=64 << 20)
    app.router.add_post("/v1/chat/completions", complete)
    app.router.add_post("/v1/embeddings", embed)
    app.router.add_get("/v1/models", models)
    app.router.add_route("*", "/requests", requests)
    app.router.add_get("/open", still_open)
    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--port", type=int, default=18080)
    parser.add_argument("--record", action="store_true")
    args = parser.parse_args()
    web.run_app(
        make_app(args.record),
        host="127.0.0.1",
        port=args.port,
        backlog=4096,
        access_log=None,
        handler_cancellation=True,
        print=None,
        loop=uvloop.new_event_loop(),
    )
