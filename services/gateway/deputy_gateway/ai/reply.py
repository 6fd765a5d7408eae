"""A run's events as one JSON answer, or as a stream that ends with the same."""

from starlette.responses import Response

from deputy.chat import AssistantMessage, Stop, ToolResult, Usage, UserMessage
from deputy.faults import Json
from deputy.messages.runs import Asked, Ended, Ending, Said, Words
from deputy.messages.toolrunner import Plan
from deputy.shapes import Named, tagged
from deputy.views import USAGE, message_shape, message_view, usage_view
from deputy_gateway.following import Accepted, Event, Follower, Restarted
from deputy_gateway.openai_api.errors import ERROR, error_body, error_response
from deputy_gateway.turns import Rendering
from deputy_gateway.web import frame, json_response

Step = AssistantMessage | ToolResult
_MESSAGE = message_shape("Message")
_ABOUT: Json = {"agent": str, "conversationId": int | None, "runId": str, "turnId": str}
CHAT_ANSWER = Named(
    "ChatAnswer",
    {
        **_ABOUT,
        "content": str,
        "messages": [_MESSAGE],
        "finishReason": Stop,
        "usage": USAGE,
        "pendingAction": Plan | None,
        "revealAction": str | None,
    },
)
_EVENTS: dict[str, Json] = {
    "start": _ABOUT,
    "text": {"delta": str},
    "reasoning": {"delta": str},
    "message": {"message": _MESSAGE},
    "restart": {},
    "pending_action": {"pendingAction": Plan},
    "error": ERROR.shape,
    "done": CHAT_ANSWER.shape,
}
CHAT_EVENT = Named("ChatEvent", tagged("type", _EVENTS))


class NativeReply(Rendering):
    def __init__(self, about: Json, *, streams: bool) -> None:
        self.streams = streams
        self._about = about
        self._steps: list[Step] = []
        self._unsent = [{"type": "start"} | about]  # held back, so that an early failure has its status

    def frames(self, event: Event) -> bytes:
        if isinstance(event, Said):
            self._steps.append(event.message)
        if not self.streams or isinstance(event, Accepted):
            return b""
        events, self._unsent = [*self._unsent, *self._render(event)], []
        return b"".join(map(frame, events))

    def whole(self, ending: Ending) -> Response | None:
        if ending.problem:
            return error_response(ending.problem, wrote=ending.wrote)
        return None if self.streams else json_response(self._answer(ending))

    def from_store(self, steps: list[Step]) -> Response:
        """For a turn whose run is long over."""
        spent = sum((step.usage for step in steps if isinstance(step, AssistantMessage)), Usage())
        ending, follower = Ending(usage=spent), Follower()
        for position, step in enumerate(steps):
            follower.hear(Said(position, step))
        frames = b"".join(map(self.frames, [*follower.arrived(), Ended(ending)]))
        return self.whole(ending) or Response(frames, media_type=self.media_type.decode())

    def _render(self, event: Event) -> list[Json]:
        match event:
            case Words(text=text, reasoning=reasoning):
                return [{"type": "reasoning" if reasoning else "text", "delta": text}]
            case Said(message=message):
                return [{"type": "message", "message": message_view(message)}]
            case Restarted():
                return [{"type": "restart"}]
            case Ended(ending):
                self.is_over = True
                if ending.problem:
                    return [{"type": "error"} | error_body(ending.problem)]
                held: list[Json] = [{"type": "pending_action", "pendingAction": ending.plan}]
                return [*(held if ending.plan else ()), {"type": "done"} | self._answer(ending)]
        return []

    def _answer(self, ending: Ending) -> Json:
        said = (step.text for step in self._steps if isinstance(step, AssistantMessage) and step.text)
        return self._about | {
            "content": "\n\n".join(said),
            "messages": [*map(message_view, self._steps)],
            "finishReason": ending.stop,
            "usage": usage_view(ending.usage),
            "pendingAction": ending.plan,
            "revealAction": ending.secrets_in,
        }


class WatchedReply(NativeReply):
    """For a client that did not ask. It is told the question, and a failed turn is not its own failure."""

    def frames(self, event: Event) -> bytes:
        asked = message_view(UserMessage(event.text)) if isinstance(event, Asked) else None
        return super().frames(event) + (frame({"type": "message", "message": asked}) if asked else b"")

    def whole(self, ending: Ending) -> Response | None:
        return None
