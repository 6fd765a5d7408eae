"""A run's events as one answer. Tools that Deputy ran never show: clients would run them again."""

from abc import abstractmethod

from starlette.responses import Response

from deputy.faults import Problem
from deputy.messages.runs import Ended, Ending, Said, Words
from deputy_gateway.following import Event, Restarted
from deputy_gateway.turns import Rendering

INTERRUPTED = Problem(
    503, "ERR_INTERRUPTED", "The answer was interrupted, and a stream cannot take words back."
)


class Reply(Rendering):
    def __init__(self, *, streams: bool) -> None:
        self.streams = streams
        self._text: list[str] = []  # these two are kept only if it does not stream
        self._reasoning: list[str] = []
        self._has_text = False
        self._is_mid_message = False

    @abstractmethod
    def words(self, text: str, *, reasoning: bool) -> bytes: ...

    @abstractmethod
    def last_frames(self, ending: Ending) -> bytes: ...

    @abstractmethod
    def error_frames(self, problem: Problem) -> bytes: ...

    @abstractmethod
    def answer(self, text: str, reasoning: str, ending: Ending) -> Response: ...

    @abstractmethod
    def refusal(self, problem: Problem, *, wrote: bool) -> Response: ...

    def frames(self, event: Event) -> bytes:
        match event:
            case Words(text=text, reasoning=reasoning):
                if not reasoning:
                    text = f"\n\n{text}" if self._has_text and not self._is_mid_message else text
                    self._has_text = self._is_mid_message = True
                if self.streams:
                    return self.words(text, reasoning=reasoning)
                (self._reasoning if reasoning else self._text).append(text)
            case Said():
                self._is_mid_message = False
            case Restarted() if self._is_mid_message:
                self.is_over = True
                return self.error_frames(INTERRUPTED)
            case Ended(ending) if self.streams:
                self.is_over = True
                return self.error_frames(ending.problem) if ending.problem else self.last_frames(ending)
        return b""

    def whole(self, ending: Ending) -> Response | None:
        if ending.problem:
            return self.refusal(ending.problem, wrote=ending.wrote)
        return None if self.streams else self.answer("".join(self._text), "".join(self._reasoning), ending)
