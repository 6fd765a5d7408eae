"""A run's events as a chat completion. Tools that Deputy ran never show: clients would run them again."""

import time

from starlette.responses import Response

from deputy.chat import AssistantMessage, ToolCall, Usage
from deputy.faults import Json, Problem
from deputy.messages.runs import Ended, Ending, Said, Words
from deputy_gateway.following import Event, Restarted
from deputy_gateway.web import frame, json_response, problem_headers

INTERRUPTED = Problem(
    503, "ERR_INTERRUPTED", "The answer was interrupted, and a stream cannot take words back."
)
DONE = b"data: [DONE]\n\n"
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def error_body(problem: Problem) -> Json:
    kind = _TYPES.get(problem.status, "invalid_request_error" if problem.status < 500 else "server_error")
    return {"error": {"message": problem.message, "type": kind, "param": problem.field, "code": problem.code}}


def error_response(problem: Problem, *, wrote: bool = False) -> Response:
    final = {"x-should-retry": "false"} if wrote or problem.status == 409 else {}
    return json_response(error_body(problem), problem.status, problem_headers(problem) | final)


class _Reply:
    def __init__(self, run: str, model: str, kind: str) -> None:
        self._head = {"id": f"chatcmpl-{run}", "object": kind, "created": int(time.time()), "model": model}
        self.is_over = False


class WholeReply(_Reply):
    streams = False

    def __init__(self, run: str, model: str) -> None:
        super().__init__(run, model, "chat.completion")
        self._said: list[AssistantMessage] = []

    def frames(self, event: Event) -> bytes:
        if isinstance(event, Said) and isinstance(event.message, AssistantMessage):
            self._said.append(event.message)
        return b""

    def whole(self, ending: Ending) -> Response:
        if ending.problem:
            return error_response(ending.problem, wrote=ending.wrote)
        message: Json = {"role": "assistant", "content": "\n\n".join(m.text for m in self._said if m.text)}
        if reasoning := "".join(m.reasoning for m in self._said):
            message["reasoning_content"] = reasoning
        if ending.client_calls:
            message |= {
                "content": message["content"] or None,
                "tool_calls": [*map(_call, ending.client_calls)],
            }
        choice = {"index": 0, "message": message, "finish_reason": ending.stop}
        return json_response(self._head | {"choices": [choice], "usage": _usage(ending.usage)})


class StreamedReply(_Reply):
    streams = True

    def __init__(self, run: str, model: str, *, with_usage: bool) -> None:
        super().__init__(run, model, "chat.completion.chunk")
        self._with_usage = with_usage
        self._opened = False
        self._has_text = False
        self._is_mid_message = False

    def frames(self, event: Event) -> bytes:
        match event:
            case Words(reasoning=True):
                return self._delta({"content": "", "reasoning_content": event.text})
            case Words():
                gap = "\n\n" if self._has_text and not self._is_mid_message else ""
                self._has_text = self._is_mid_message = True
                return self._delta({"content": gap + event.text})
            case Said():
                self._is_mid_message = False
            case Restarted() if self._is_mid_message:
                return self._end(Ending(problem=INTERRUPTED))
            case Ended():
                return self._end(event.ending)
        return b""

    def whole(self, ending: Ending) -> Response | None:
        return error_response(ending.problem, wrote=ending.wrote) if ending.problem else None

    def _end(self, ending: Ending) -> bytes:
        self.is_over = True
        if ending.problem:
            return frame(error_body(ending.problem)) + DONE
        frames = [
            self._delta({"tool_calls": [{"index": index} | _call(call)]})
            for index, call in enumerate(ending.client_calls)
        ]
        frames.append(self._delta({}, ending.stop))
        if self._with_usage:
            frames.append(frame(self._head | {"choices": [], "usage": _usage(ending.usage)}))
        return b"".join(frames) + DONE

    def _delta(self, delta: Json, finish: str | None = None) -> bytes:
        opening = b""
        if not self._opened:
            self._opened = True
            opening = self._delta({"role": "assistant", "content": ""})
        return opening + frame(
            self._head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
        )


def _call(call: ToolCall) -> Json:
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": call.name, "arguments": call.arguments or "{}"},
    }


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.cached},
    }
