"""An answer as Ollama gives it: one JSON object a line, and nothing else."""

import time
from abc import abstractmethod
from datetime import UTC, datetime

import msgspec
from starlette.responses import Response

from deputy.faults import Json, Problem
from deputy.messages.runs import Ended, Ending
from deputy.nesting import shallow
from deputy.shapes import Named
from deputy_gateway.following import Event
from deputy_gateway.openai_api.completions import TextCompletion
from deputy_gateway.reply import Reply
from deputy_gateway.web import json_line, json_response, problem_details, problem_headers

BROKEN_CALL = Problem(
    502, "AI_BACKEND_ERROR", "The model called a tool with arguments that are no JSON object."
)
OLLAMA_ERROR = Named("OllamaError", {"error": str, "resetAt?": str})


def ollama_error(problem: Problem) -> Response:
    body = {"error": problem.message} | problem_details(problem)
    return json_response(body, problem.status, problem_headers(problem))


class Lines(Reply):
    media_type = b"application/x-ndjson"

    def __init__(self, run: str, model: str, *, streams: bool, thinks: bool) -> None:
        super().__init__(streams=streams)
        self._run = run
        self._model = model
        self._thinks = thinks
        self._began = time.monotonic_ns()
        self._first_word = 0

    @abstractmethod
    def said(self, text: str, more: Json) -> Json: ...

    def keep_alive(self) -> bytes:
        return json_line(self._object())

    def frames(self, event: Event) -> bytes:
        return super().frames(Ended(_checked(event.ending)) if isinstance(event, Ended) else event)

    def whole(self, ending: Ending) -> Response | None:
        return super().whole(_checked(ending))

    def words(self, text: str, *, reasoning: bool) -> bytes:
        self._first_word = self._first_word or time.monotonic_ns()
        return json_line(self._object(thinking=text) if reasoning else self._object(text))

    def last_frames(self, ending: Ending) -> bytes:
        calls = json_line(self._object(calls=_calls(ending))) if ending.client_calls else b""
        return calls + json_line(self._object() | self._totals(ending))

    def error_frames(self, problem: Problem) -> bytes:
        return json_line({"error": problem.message})

    def answer(self, text: str, reasoning: str, ending: Ending) -> Response:
        return json_response(self.body(text, reasoning, ending))

    def body(self, text: str, reasoning: str, ending: Ending) -> Json:
        return self._object(text, reasoning, _calls(ending)) | self._totals(ending)

    def refusal(self, problem: Problem, *, wrote: bool) -> Response:
        return ollama_error(problem)

    def acknowledge(self, reason: str) -> Response:
        return Response(
            json_line(self._object() | {"done": True, "done_reason": reason}), media_type="application/json"
        )

    def _object(self, text: str = "", thinking: str = "", calls: list[Json] | None = None) -> Json:
        more: Json = {"thinking": thinking} if thinking and self._thinks else {}
        said = self.said(text, more | {"tool_calls": calls} if calls else more)
        now = datetime.now(UTC)
        return {"model": self._model, "created_at": now, **said, "done": False, "request_id": self._run}

    def _totals(self, ending: Ending) -> Json:
        """Clients divide by the durations, so none is 0."""
        now, first_word = time.monotonic_ns(), self._first_word or self._began
        return {
            "done": True,
            "done_reason": "length" if ending.stop == "length" else "stop",
            "total_duration": now - self._began,
            "load_duration": 1,
            "prompt_eval_count": ending.usage.input,
            "prompt_eval_duration": (self._first_word or now) - self._began,
            "eval_count": ending.usage.output,
            "eval_duration": max(now - first_word, 1),
        }


class ChatLines(Lines):
    def said(self, text: str, more: Json) -> Json:
        return {"message": {"role": "assistant", "content": text} | more}

    def error_frames(self, problem: Problem) -> bytes:
        """Open WebUI reads only `message`, and would show a failed answer as a whole one."""
        return json_line({"error": problem.message} | self.said(f"\n\nError: {problem.message}", {}))


class GenerateLines(Lines):
    def said(self, text: str, more: Json) -> Json:
        return {"response": text} | more

    def body(self, text: str, reasoning: str, ending: Ending) -> Json:
        """With OpenAI's fields as well, where clients of WilmerAI may look for them."""
        completion = TextCompletion(prompt="").reply(self._run, self._model).body(text, ending)
        return completion | super().body(text, reasoning, ending)


def _calls(ending: Ending) -> list[Json]:
    return [
        {
            "id": call.id,
            "function": {
                "index": index,
                "name": call.name,
                "arguments": msgspec.json.decode(shallow(call.arguments or "{}"), type=Json),
            },
        }
        for index, call in enumerate(ending.client_calls)
    ]


def _checked(ending: Ending) -> Ending:
    """Arguments are an object here, so broken ones cannot be passed on."""
    try:
        _calls(ending)
    except (msgspec.DecodeError, RecursionError):
        return Ending(problem=BROKEN_CALL)
    return ending
