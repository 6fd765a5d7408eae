"""KoboldCpp's generate."""

from deputy.chat import Usage
from deputy.faults import Json
from deputy.workflows.nodes.models import Generation
from deputy_orchestrator.endpoints.assembly import recent_images, text_prompt
from deputy_orchestrator.endpoints.wires.base import LineReader, Reader, Wire, bare
from deputy_orchestrator.models.base import Draft
from deputy_orchestrator.models.failures import stream_error


class Kobold(Wire):
    path = "/api/v1/generate"
    stream_path = "/api/extra/generate/stream"

    def body(self, call: Generation, settings: Json) -> Json:
        body = {"prompt": text_prompt(call, self.endpoint) + self.endpoint.completion_opening, **settings}
        body.pop("images", None)  # presets hold an empty list
        if images := recent_images(call):
            body["images"] = [*map(bare, images)]
        return body

    def reader(self, draft: Draft) -> Reader:
        return _Reader(draft)


class _Reader(LineReader):
    def on_event(self, event: Json) -> None:
        self.draft.write(event.get("token") or "")
        self._end(event.get("finish_reason"))

    def on_whole(self, reply: Json) -> None:
        result = reply["results"][0]
        self.draft.write(result["text"])
        self._end(result.get("finish_reason") or "stop")
        if "completion_tokens" in result:
            self.draft.usage = Usage(int(result.get("prompt_tokens", 0)), int(result["completion_tokens"]))

    def finish(self) -> None:
        """Older versions give no reason, and just end the stream."""
        super().finish()
        self.draft.stop = self.draft.stop or ("stop" if self.draft.text else None)

    def _end(self, reason: str | None) -> None:
        if reason == "error":
            raise stream_error(reason)
        if reason in ("stop", "length"):
            self.draft.stop = "length" if reason == "length" else "stop"
