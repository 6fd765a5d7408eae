"""OpenAI's chat and text completions."""

from deputy.faults import Json
from deputy.workflows.nodes.models import Generation
from deputy.workflows.transcript import Entry
from deputy_orchestrator.endpoints.assembly import chat_turns, functions, text_prompt
from deputy_orchestrator.endpoints.wires.base import Reader, Wire, model_of
from deputy_orchestrator.models.base import Draft
from deputy_orchestrator.models.chat_chunks import ChunkReader
from deputy_orchestrator.models.chat_completions import UNSIGNED
from deputy_orchestrator.models.fitting import fitted_id


class _OpenAI(Wire):
    def reader(self, draft: Draft) -> Reader:
        return ChunkReader(draft, reads_cost=self.quirks.reports_cost)


class OpenAIChat(_OpenAI):
    path = "/v1/chat/completions"

    def body(self, call: Generation, settings: Json) -> Json:
        body = {**model_of(self.endpoint), "messages": [*map(self._message, chat_turns(call))], **settings}
        if call.tools:
            body["tools"] = functions(call.tools)
            if call.tool_choice:
                body["tool_choice"] = call.tool_choice
        return body

    def _message(self, entry: Entry) -> Json:
        message: Json = {"role": "system" if entry.is_system else entry.role, "content": entry.content}
        if entry.images:
            images = ({"type": "image_url", "image_url": {"url": image.url}} for image in entry.images)
            message["content"] = [{"type": "text", "text": entry.content}, *images]
        if entry.name:
            message["name"] = entry.name
        if entry.call_id:
            message["tool_call_id"] = fitted_id(entry.call_id, self.quirks)
        if entry.calls:
            calls = [call.as_json() | {"id": fitted_id(call.id, self.quirks)} for call in entry.calls]
            message["tool_calls"] = calls
            # These refuse a call that comes back without its reasoning, which history does not hold.
            if self.quirks.needs_reasoning:
                message["reasoning_content"] = " "
            if self.quirks.needs_signature:
                calls[0]["extra_content"] = UNSIGNED
        return message


class OpenAIText(_OpenAI):
    path = "/v1/completions"

    def body(self, call: Generation, settings: Json) -> Json:
        prompt = text_prompt(call, self.endpoint) + self.endpoint.completion_opening
        return {"model": self.endpoint.modelNameToSendToAPI, "prompt": prompt, **settings}
