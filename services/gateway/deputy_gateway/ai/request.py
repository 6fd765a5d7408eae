"""A chat request's body."""

from itertools import takewhile
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from deputy.chat import AssistantMessage, UserMessage
from deputy.faults import Json, bad_argument
from deputy.messages.runs import Request
from deputy_gateway.chats import Count, Sampling
from deputy_gateway.content import Content, images_of, text_of
from deputy_gateway.intent import packed_context

Name = Annotated[str, Meta(min_length=1, max_length=100)]
ConversationId = Annotated[int, Meta(ge=1, le=2**53)]


class Message(Struct):
    role: Literal["user", "assistant"]
    content: Content
    pinned: bool = False
    importance: Annotated[float, Meta(ge=0, le=1)] | None = None

    def neutral(self) -> UserMessage | AssistantMessage:
        text = text_of(self.content)
        if self.role == "user":
            return UserMessage(text, images_of(self.content), pinned=self.pinned, importance=self.importance)
        return AssistantMessage(text, pinned=self.pinned, importance=self.importance)


class Options(Struct, forbid_unknown_fields=True):
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    maxTokens: Count | None = None
    stop: str | list[str] | None = None


class Chat(Struct, forbid_unknown_fields=True):
    messages: Annotated[list[Message], Meta(min_length=1)]
    context: Json | None = None
    agent: Name | None = None
    skill: Name | None = None
    options: Options | None = None
    conversationId: ConversationId | None = None
    turnId: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_.:-]{1,128}$(?!\n)")] | None = None
    stream: bool | None = None

    @property
    def app(self) -> str | None:
        if not isinstance(name := (self.context or {}).get("appName"), str | None):
            raise bad_argument("context.appName", "must be text")
        return name or None

    @property
    def fingerprint(self) -> bytes:
        """A retry may ask for the answer in the other form."""
        return msgspec.json.encode(msgspec.structs.replace(self, stream=None), order="sorted")

    def as_request(self, app: str | None) -> Request:
        messages, options = [message.neutral() for message in self.messages], self.options or Options()
        if not isinstance(last := messages[-1], UserMessage) or not (last.text.strip() or last.images):
            raise bad_argument("messages", "must end with a user's message that is not empty")
        if self.conversationId:  # which holds the rest
            messages = [*takewhile(lambda message: isinstance(message, UserMessage), messages[::-1])][::-1]
        sampling = Sampling(temperature=options.temperature, stop=options.stop)
        return Request(
            [*messages],
            sampling.options_with(max_tokens=options.maxTokens),
            context=packed_context((self.context or {}) | ({"appName": app} if app else {}), "context"),
            skill=self.skill,
        )
