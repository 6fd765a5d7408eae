"""Anthropic's Messages API."""

from msgspec.structs import replace

from deputy.faults import Json
from deputy.workflows.nodes.models import Generation
from deputy.workflows.transcript import Entry
from deputy_orchestrator.endpoints.assembly import chat_turns
from deputy_orchestrator.endpoints.wires.base import LineReader, Reader, Wire, arguments_of, model_of
from deputy_orchestrator.models.base import Draft
from deputy_orchestrator.models.claude import EventReader, choice_of, image_block, text_block, tool_of
from deputy_orchestrator.models.fitting import fitted_id

_TAKEN = ("max_tokens", "temperature", "top_p", "top_k", "stream", "stop_sequences", "metadata", "thinking")


class Claude(Wire):
    path = "/v1/messages"

    def headers(self, key: str) -> dict[str, str]:
        return {"x-api-key": key, "anthropic-version": "2023-06-01"}

    def body(self, call: Generation, settings: Json) -> Json:
        turns = chat_turns(call)
        body = model_of(self.endpoint) | {key: settings[key] for key in _TAKEN if key in settings}
        body["messages"] = self._messages([turn for turn in turns if not turn.is_system])
        if system := "\n\n".join(turn.content for turn in turns if turn.is_system):
            body["system"] = system
        if call.tools and call.tool_choice != "none":
            body["tools"] = [*map(tool_of, call.tools)]
            if call.tool_choice:
                body["tool_choice"] = choice_of(call.tool_choice, parallel=True)
        return body

    def reader(self, draft: Draft) -> Reader:
        return _Reader(draft)

    def _messages(self, turns: list[Entry]) -> list[Json]:
        messages: list[Json] = []
        for position, turn in enumerate(turns):
            if turn.role == "assistant" and position == len(turns) - 1:  # it may not end in whitespace
                turn = replace(turn, content=turn.content.rstrip())
            role = "assistant" if turn.role == "assistant" else "user"
            if role == "user" and position and turns[position - 1].role == "tool":
                messages[-1]["content"] += self._blocks(turn)
            elif turn.images or turn.calls or turn.role == "tool":
                messages.append({"role": role, "content": self._blocks(turn)})
            else:
                messages.append({"role": role, "content": turn.content})
        return messages

    def _blocks(self, turn: Entry) -> list[Json]:
        if turn.role == "tool":
            id = fitted_id(turn.call_id, self.quirks)
            return [{"type": "tool_result", "tool_use_id": id, "content": turn.content}]
        calls = [
            {"type": "tool_use", "id": fitted_id(c.id, self.quirks), "name": c.name, "input": arguments_of(c)}
            for c in turn.calls
        ]
        text = [text_block(turn.content)] if turn.content.strip() else []
        return [*map(image_block, turn.images), *text, *calls]


class _Reader(LineReader):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._events = EventReader(draft)

    def on_event(self, event: Json) -> None:
        self._events.read(event)

    def on_whole(self, reply: Json) -> None:
        self._events.read_whole(reply)
