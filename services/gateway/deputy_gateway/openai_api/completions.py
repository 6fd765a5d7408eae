"""`/v1/completions`."""

from typing import Any

from starlette.responses import Response

from deputy.faults import Json, bad_argument
from deputy.messages.runs import Ending, Request
from deputy_gateway.content import messages_in
from deputy_gateway.openai_api.choices import AskingForChoice, ChoiceReply, counted
from deputy_gateway.web import frame, json_response


class TextCompletion(AskingForChoice, kw_only=True):
    model: str = ""  # front ends for local models often send none
    prompt: str | list[Any]

    def as_request(self) -> Request:
        match self.prompt:
            case str(prompt) | [str(prompt)]:
                options = self.options_with(max_tokens=self.max_tokens)
                return Request(messages_in(prompt), options, is_prompt=True)
        raise bad_argument(
            "prompt", "must be one text, not several or tokens. In LangChain, set batch_size=1"
        )

    def reply(self, run: str, model: str) -> "TextReply":
        return TextReply(run, model, self)


class TextReply(ChoiceReply):
    """The format has no place for reasoning."""

    prefix = "cmpl"
    objects = ("text_completion", "text_completion")

    def words(self, text: str, *, reasoning: bool) -> bytes:
        return b"" if reasoning else frame(self.envelope(_choice(text)))

    def last_frames(self, ending: Ending) -> bytes:
        return frame(self.envelope(_choice(""), _finish(ending))) + self.closing(ending.usage)

    def answer(self, text: str, reasoning: str, ending: Ending) -> Response:
        return json_response(self.body(text, ending))

    def body(self, text: str, ending: Ending) -> Json:
        return self.envelope(_choice(text), _finish(ending)) | counted(ending.usage)


def _choice(text: str) -> Json:
    return {"text": text, "logprobs": None}


def _finish(ending: Ending) -> str:
    return "stop" if ending.stop == "tool_calls" else ending.stop
