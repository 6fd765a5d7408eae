"""Ollama's own chat and generate."""

import msgspec

from deputy.chat import Usage
from deputy.faults import Json
from deputy.workflows.nodes.models import Generation
from deputy.workflows.transcript import Entry
from deputy_orchestrator.endpoints.assembly import chat_turns, functions, text_prompt
from deputy_orchestrator.endpoints.wires.base import LineReader, Reader, Wire, arguments_of, bare
from deputy_orchestrator.models.base import Draft, DraftCall


class _Ollama(Wire):
    def reader(self, draft: Draft) -> Reader:
        return _Reader(draft)

    def _shared(self, settings: Json) -> Json:
        options = {key: value for key, value in settings.items() if key != "stream"}
        think = {"think": options.pop("think")} if "think" in options else {}
        return {"model": self.endpoint.modelNameToSendToAPI, "options": options, **think}


class OllamaChat(_Ollama):
    path = "/api/chat"

    def body(self, call: Generation, settings: Json) -> Json:
        body = self._shared(settings) | {"messages": [*map(_message, chat_turns(call))]}
        if call.tools and call.tool_choice != "none":
            body["tools"] = functions(call.tools)
        return body if call.streams else body | {"stream": False}


class OllamaGenerate(_Ollama):
    path = "/api/generate"

    def body(self, call: Generation, settings: Json) -> Json:
        prompt = text_prompt(call, self.endpoint)
        return self._shared(settings) | {"prompt": prompt, "raw": True, "stream": call.streams}


def _message(entry: Entry) -> Json:
    message: Json = entry.as_json() | {"role": "system" if entry.is_system else entry.role}
    if entry.images:
        message["images"] = [*map(bare, entry.images)]
    for call, shown in zip(entry.calls, message.get("tool_calls", ()), strict=True):
        shown["function"]["arguments"] = arguments_of(call)
    return message


class _Reader(LineReader):
    def on_event(self, event: Json) -> None:
        draft, message = self.draft, event.get("message") or {}
        draft.think(message.get("thinking") or event.get("thinking") or "")
        draft.write(message.get("content") or event.get("response") or "")
        for call in message.get("tool_calls") or ():
            arguments = call["function"].get("arguments") or {}
            text = arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
            draft.calls.append(DraftCall(call["function"]["name"], [text]))
        if event.get("done"):
            draft.stop = "length" if event.get("done_reason") == "length" else "stop"
            if "eval_count" in event:
                draft.usage = Usage(int(event.get("prompt_eval_count", 0)), int(event["eval_count"]))

    def on_whole(self, reply: Json) -> None:
        self.on_event(reply | {"done": "message" in reply or "response" in reply})
