"""A recording server on loopback that speaks every protocol an endpoint can."""

import asyncio
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from aiohttp import web

INPUT_TOKENS, OUTPUT_TOKENS = 70, 7


class Seen(NamedTuple):
    path: str
    body: dict
    headers: dict
    port: int  # the client's, which tells connections apart


@dataclass
class Reply:
    text: str = ""
    calls: tuple = ()  # names with arguments
    reasoning: str = ""
    is_cut: bool = False  # by the token limit
    breaks_after: int | None = None  # events
    gate: threading.Event | None = None  # it waits for this first

    @property
    def pieces(self):
        return re.findall(r".{1,4}", self.text, re.DOTALL)


def _openai(reply, is_chat):
    calls = [
        {"id": f"theirs{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for n, (name, given) in enumerate(reply.calls)
    ]
    finish = "length" if reply.is_cut else "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    thought = {"reasoning_content": reply.reasoning} if reply.reasoning else {}
    message = {
        "role": "assistant",
        "content": reply.text,
        **thought,
        **({"tool_calls": calls} if calls else {}),
    }
    deltas = [thought, *({"content": piece} for piece in reply.pieces)]
    deltas += [{"tool_calls": [call | {"index": n}]} for n, call in enumerate(calls)]
    choices = [{"delta": delta} for delta in deltas] if is_chat else [{"text": p} for p in reply.pieces]
    events = [{"choices": [{"index": 0, "finish_reason": None} | choice]} for choice in choices]
    events.append(
        {"choices": [{"index": 0, "delta": {}, "text": "", "finish_reason": finish}], "usage": usage}
    )
    choice = {"message": message} if is_chat else {"text": reply.text}
    whole = {"choices": [choice | {"index": 0, "finish_reason": finish}], "usage": usage}
    return whole, [*(f"data: {json.dumps(event)}\n\n" for event in events), "data: [DONE]\n\n"]


def _claude(reply):
    blocks, events = [], [{"type": "message_start", "message": {"usage": {"input_tokens": INPUT_TOKENS}}}]

    def add(block, emptied, deltas):
        at = {"index": len(blocks)}
        blocks.append(block)
        events.append({"type": "content_block_start", "content_block": block | emptied} | at)
        events.extend({"type": "content_block_delta", "delta": delta} | at for delta in deltas)
        events.append({"type": "content_block_stop"} | at)

    if reply.reasoning:
        thought = {"thinking": reply.reasoning}
        add(
            {"type": "thinking", "signature": "s"} | thought,
            {"thinking": ""},
            [{"type": "thinking_delta"} | thought],
        )
    if reply.text:
        add(
            {"type": "text", "text": reply.text},
            {"text": ""},
            [{"type": "text_delta", "text": p} for p in reply.pieces],
        )
    for n, (name, given) in enumerate(reply.calls):
        delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
        add({"type": "tool_use", "id": f"theirs{n}", "name": name, "input": given}, {"input": {}}, [delta])
    stop = {"stop_reason": "max_tokens" if reply.is_cut else "tool_use" if reply.calls else "end_turn"}
    usage = {"output_tokens": OUTPUT_TOKENS}
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    whole = {"content": blocks, "usage": usage | {"input_tokens": INPUT_TOKENS}} | stop
    return whole, [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]


def _ollama(reply, is_chat):
    def said(text="", **more):
        more = {key: value for key, value in more.items() if value}
        return (
            {"message": {"role": "assistant", "content": text, **more}}
            if is_chat
            else {"response": text, **more}
        )

    calls = [{"function": {"name": name, "arguments": given}} for name, given in reply.calls]
    end = {"done": True, "done_reason": "length" if reply.is_cut else "stop"}
    end |= {"prompt_eval_count": INPUT_TOKENS, "eval_count": OUTPUT_TOKENS}
    parts = [said(thinking=reply.reasoning), *map(said, reply.pieces), said(tool_calls=calls)]
    events = [*(part | {"done": False} for part in parts), said() | end]
    return said(reply.text, thinking=reply.reasoning, tool_calls=calls) | end, [
        f"{json.dumps(e)}\n" for e in events
    ]


def _kobold(reply):
    end = {"finish_reason": "length" if reply.is_cut else "stop"}
    events = [*({"token": piece, "finish_reason": None} for piece in reply.pieces), {"token": ""} | end]
    result = {"text": reply.text, "prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS} | end
    return {"results": [result]}, [f"event: message\ndata: {json.dumps(event)}\n\n" for event in events]


_SPELLINGS = {
    "/v1/chat/completions": lambda reply: _openai(reply, True),
    "/v1/completions": lambda reply: _openai(reply, False),
    "/v1/messages": _claude,
    "/api/chat": lambda reply: _ollama(reply, True),
    "/api/generate": lambda reply: _ollama(reply, False),
    "/api/v1/generate": _kobold,
    "/api/extra/generate/stream": _kobold,
}


class Backend:
    """It answers from its script, then with `usual`. An answer is text, a Reply, a status or raw JSON."""

    url = None

    def __init__(self):
        self.forget()

    def forget(self):
        self.seen, self.script, self.usual = [], [], lambda seen: "Fine."

    def will(self, *answers):
        self.script += answers

    @property
    def sent(self):
        return self.seen[-1].body

    async def answer(self, request):
        body = await request.json() if request.can_read_body else dict(request.query)
        headers = {name.lower(): value for name, value in request.headers.items()}
        self.seen.append(
            seen := Seen(request.path, body, headers, request.transport.get_extra_info("peername")[1])
        )
        answer = self.script.pop(0) if self.script else self.usual(seen)
        if isinstance(answer, int):
            complaint = f"No, {headers.get('authorization', 'stranger')}."
            return web.json_response({"error": {"message": complaint}}, status=answer)
        if isinstance(answer, dict | list):
            return web.json_response(answer)
        reply = Reply(answer) if isinstance(answer, str) else answer
        while reply.gate and not reply.gate.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        whole, events = _SPELLINGS[request.path](reply)
        is_ollama = request.path in ("/api/chat", "/api/generate")
        if not (body.get("stream", is_ollama) or request.path.endswith("/stream")):
            return web.json_response(whole)
        kind = "application/x-ndjson" if is_ollama else "text/event-stream"
        response = web.StreamResponse(headers={"content-type": kind})
        await response.prepare(request)
        await response.write("".join(events[: reply.breaks_after]).encode())
        if reply.breaks_after is not None:
            await asyncio.sleep(0.05)  # so that the client reads what was sent
            request.transport.abort()
        return response


@contextmanager
def recording_backend():
    backend, loop, app = Backend(), asyncio.new_event_loop(), web.Application(client_max_size=64 << 20)
    app.router.add_route("*", "/{path:.*}", backend.answer)
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None)
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def run(work):
        asyncio.run_coroutine_threadsafe(work, loop).result()

    async def start():
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()

    run(start())
    backend.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield backend
    finally:
        run(runner.cleanup())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
