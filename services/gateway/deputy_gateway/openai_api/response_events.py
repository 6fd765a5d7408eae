"""An answer as the Responses API gives it: items that are opened, filled and closed, one at a time."""

import itertools
import time

from starlette.responses import Response

from deputy.chat import ToolCall, Usage
from deputy.faults import Json, Problem
from deputy.messages.runs import Ending
from deputy_gateway.openai_api.errors import error_body, error_response
from deputy_gateway.reply import Reply
from deputy_gateway.web import frame, json_response

_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


class _Message:
    prefix, parts, part_events, text_events = "msg", "content", "content_part", "output_text"
    item: Json = {"type": "message", "role": "assistant"}
    part: Json = {"type": "output_text", "annotations": []}
    in_events: Json = {"content_index": 0, "logprobs": []}


class _Reasoning(_Message):
    prefix, parts = "rs", "summary"
    part_events, text_events = "reasoning_summary_part", "reasoning_summary_text"
    item = {"type": "reasoning"}
    part = {"type": "summary_text"}
    in_events = {"summary_index": 0}


class ResponseReply(Reply):
    def __init__(self, run: str, settings: Json, *, streams: bool) -> None:
        super().__init__(streams=streams)
        self._run = run
        self._output: list[Json] = []  # the items that are closed
        self._response = settings | {
            "id": f"resp_{run}",
            "object": "response",
            "created_at": int(time.time()),
            "status": "in_progress",
            "error": None,
            "incomplete_details": None,
            "output": self._output,
            "store": False,
            "usage": None,
        }
        self._numbers = itertools.count()
        self._has_begun = False
        self._open: type[_Message] | None = None
        self._pieces: list[str] = []

    def words(self, text: str, *, reasoning: bool) -> bytes:
        kind, opening = _Reasoning if reasoning else _Message, b""
        if kind is not self._open:
            opening = self._begin() + self._close_item() + self._open_item(kind)
        self._pieces.append(text)
        return opening + self._in_part(kind, f"{kind.text_events}.delta", delta=text)

    def last_frames(self, ending: Ending) -> bytes:
        reason = _INCOMPLETE.get(ending.stop)
        status = "incomplete" if reason else "completed"
        frames = [self._begin(), self._close_item(status), *map(self._call, ending.client_calls)]
        self._response |= {
            "status": status,
            "incomplete_details": reason and {"reason": reason},
            "usage": _usage(ending.usage),
        }
        return b"".join(frames) + self._event(f"response.{status}", response=self._response)

    def error_frames(self, problem: Problem) -> bytes:
        """Some clients look for the cause inside `error`, and some beside it."""
        opening, cause = self._begin(), {"code": problem.code, "message": problem.message}
        self._response |= {"status": "failed", "error": cause | {"code": "server_error"}}
        error = self._event("error", **cause, param=problem.field, **error_body(problem))
        return opening + error + self._event("response.failed", response=self._response)

    def answer(self, text: str, reasoning: str, ending: Ending) -> Response:
        for words, is_reasoning in ((reasoning, True), (text, False)):
            if words:
                self.words(words, reasoning=is_reasoning)
        self.last_frames(ending)
        return json_response(self._response)

    def refusal(self, problem: Problem, *, wrote: bool) -> Response:
        return error_response(problem, wrote=wrote)

    def _begin(self) -> bytes:
        """Not before there is something to say, so that an early failure keeps its status."""
        stages, self._has_begun = () if self._has_begun else ("created", "in_progress"), True
        return b"".join(self._event(f"response.{stage}", response=self._response) for stage in stages)

    def _open_item(self, kind: type[_Message]) -> bytes:
        self._open, self._pieces = kind, []
        item = kind.item | {"id": self._id(kind.prefix), "status": "in_progress", kind.parts: []}
        added = self._in_item("output_item.added", item=item)
        return added + self._in_part(kind, f"{kind.part_events}.added", part=kind.part | {"text": ""})

    def _close_item(self, status: str = "completed") -> bytes:
        if not (kind := self._open):
            return b""
        self._open, part = None, kind.part | {"text": "".join(self._pieces)}
        return (
            self._in_part(kind, f"{kind.text_events}.done", text=part["text"])
            + self._in_part(kind, f"{kind.part_events}.done", part=part)
            + self._done(kind.item | {"id": self._id(kind.prefix), "status": status, kind.parts: [part]})
        )

    def _call(self, call: ToolCall) -> bytes:
        id, arguments = self._id("fc"), call.arguments or "{}"
        item = {"type": "function_call", "id": id, "call_id": call.id, "name": call.name}
        return (
            self._in_item("output_item.added", item=item | {"arguments": "", "status": "in_progress"})
            + self._in_item("function_call_arguments.delta", item_id=id, delta=arguments)
            + self._in_item("function_call_arguments.done", item_id=id, name=call.name, arguments=arguments)
            + self._done(item | {"arguments": arguments, "status": "completed"})
        )

    def _done(self, item: Json) -> bytes:
        event = self._in_item("output_item.done", item=item)
        self._output.append(item)
        return event

    def _id(self, prefix: str) -> str:
        return f"{prefix}_{self._run}{len(self._output)}"

    def _in_part(self, kind: type[_Message], name: str, /, **fields: object) -> bytes:
        return self._in_item(name, item_id=self._id(kind.prefix), **kind.in_events, **fields)

    def _in_item(self, name: str, /, **fields: object) -> bytes:
        return self._event(f"response.{name}", output_index=len(self._output), **fields)

    def _event(self, name: str, /, **fields: object) -> bytes:
        if not self.streams:
            return b""
        data = {"type": name, "sequence_number": next(self._numbers), **fields}
        return b"event: %b\n%b" % (name.encode(), frame(data))


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.input,
        "input_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": usage.cache_written},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage.input + usage.output,
    }
