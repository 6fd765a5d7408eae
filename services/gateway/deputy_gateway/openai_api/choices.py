"""What chat and text completions share: one choice in an envelope."""

import time
from typing import ClassVar, Literal

from msgspec import Struct
from starlette.responses import Response

from deputy.chat import Usage
from deputy.faults import Json, Problem
from deputy_gateway.chats import Asking, Count
from deputy_gateway.openai_api.errors import error_body, error_response
from deputy_gateway.reply import Reply
from deputy_gateway.web import frame

DONE = b"data: [DONE]\n\n"


class StreamOptions(Struct):
    include_usage: bool | None = None


class AskingForChoice(Asking, kw_only=True):
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None
    max_tokens: Count | None = None


class ChoiceReply(Reply):
    prefix: ClassVar[str]
    objects: ClassVar[tuple[str, str]]  # whole, and streamed

    def __init__(self, run: str, model: str, asked: AskingForChoice) -> None:
        super().__init__(streams=bool(asked.stream))
        kind, now = self.objects[self.streams], int(time.time())
        self._head = {"id": f"{self.prefix}-{run}", "object": kind, "created": now, "model": model}
        self._streams_usage = bool(asked.stream_options and asked.stream_options.include_usage)

    def envelope(self, choice: Json, finish: str | None = None) -> Json:
        return self._head | {"choices": [{"index": 0, **choice, "finish_reason": finish}]}

    def closing(self, usage: Usage) -> bytes:
        return frame(self._head | {"choices": []} | counted(usage)) + DONE if self._streams_usage else DONE

    def error_frames(self, problem: Problem) -> bytes:
        return frame(error_body(problem)) + DONE

    def refusal(self, problem: Problem, *, wrote: bool) -> Response:
        return error_response(problem, wrote=wrote)


def counted(usage: Usage) -> Json:
    return {
        "usage": {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "prompt_tokens_details": {"cached_tokens": usage.cached},
        }
    }
