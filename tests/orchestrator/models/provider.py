"""A provider on loopback that speaks all four protocols, and a way to ask it through a backend."""

import asyncio
import json
from functools import partial
from itertools import count

from aiohttp import web
from msgspec import msgpack

from deputy.chat import AssistantMessage, ToolResult, UserMessage
from deputy_orchestrator.models import connect
from deputy_orchestrator.models.base import Draft, Prompt
from tests.orchestrator.models.wire import PROTOCOLS, Refused, Reply

CHAT, RESPONSES, MESSAGES, GEMINI = APIS = tuple(PROTOCOLS)
MODELS = {
    CHAT: ("openai", "qwen3"),
    RESPONSES: ("openai", "gpt-5"),
    MESSAGES: ("anthropic", "claude-sonnet-4-5"),
    GEMINI: ("google", "gemini-3-flash-preview"),
}
SCHEMA = {"type": "object", "properties": {"city_name": {"type": "string"}}, "required": ["city_name"]}
QUESTION = UserMessage("What is the weather?")
OSLO, ROME = ("weather", {"city_name": "Oslo"}), ("weather", {"city_name": "Rome"})
PAUSE, DROP, HANG = "let the client catch up", "drop the connection", "send nothing more"
_rounds = count()


def tool(name):
    return json.dumps({"name": name, "description": "Looks it up.", "parameters": SCHEMA}).encode()


TOOLS = [tool("weather")]


def results(reply):
    return [ToolResult(call.id, call.name, "sunny") for call in reply.calls]


def refusal(status, headers=None, message="No.", **more):
    return web.json_response({"error": {"message": message, **more}}, status=status, headers=headers)


async def ask(backend, messages=(QUESTION,), tools=(), thinking=True, draft=None, **options):
    """The reply as it is after a trip through storage. Its call ids are as long as a nested node's."""
    prompt = Prompt("Be brief.", list(messages), tools, options, thinking)
    draft = draft or Draft(lambda *_: None)
    await backend.write(prompt, draft)
    reply = draft.finished(f"call_{'f' * 24}_{'outer.inner/' * 4}{next(_rounds)}")
    return msgpack.decode(msgpack.encode(reply), type=AssistantMessage)


class Provider:
    def __init__(self):
        self.script = []  # each a Reply, a list of events, or an HTTP response
        self.requests = []
        self.hung_up = asyncio.Event()
        self.backends = []
        self.url = None
        self.app = web.Application()
        for protocol in PROTOCOLS.values():
            self.app.router.add_post(protocol.path, partial(self._answer, protocol))

    @property
    def sent(self):
        return self.requests[-1]

    def will(self, *answers):
        self.script += answers

    def backend(self, api, model=None, provider=None, **options):
        usual_provider, usual_model = MODELS[api]
        options = {"url": self.url + ("/v1beta" if api == GEMINI else "/v1"), "key": "key"} | options
        self.backends.append(connect(provider or usual_provider, model or usual_model, api=api, **options))
        return self.backends[-1]

    async def _answer(self, protocol, request):
        self.requests.append(body := await request.json() | dict(request.match_info))
        key = request.headers.get("x-goog-api-key") or request.headers["authorization"].removeprefix(
            "Bearer "
        )
        if key != "key":
            return refusal(401, message=f"Incorrect API key: {key}")
        try:
            protocol.check(body)
        except Refused as refused:
            return refusal(400, message=str(refused))
        answer = self.script.pop(0) if self.script else Reply("Sunny.")
        if isinstance(answer, web.Response):
            return answer
        return await self._stream(request, protocol.events(answer) if isinstance(answer, Reply) else answer)

    async def _stream(self, request, events):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        for event in events:
            if event == PAUSE:
                await asyncio.sleep(0.05)
                continue
            if event == DROP:
                request.transport.abort()
                break
            if event == HANG:
                try:
                    await asyncio.Future()
                finally:
                    self.hung_up.set()
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            await response.write(
                event if isinstance(event, bytes) else f"{name}data: {json.dumps(event)}\n\n".encode()
            )
        return response
