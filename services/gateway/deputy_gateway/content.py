"""A message's text and images, in every spelling that clients use."""

import base64
import re
from typing import Literal

import filetype  # type: ignore[import-untyped]
from msgspec import Struct

from deputy.chat import AssistantMessage, ChatMessage, Image, SystemMessage, UserMessage
from deputy.faults import bad_argument

Messages = list[ChatMessage | SystemMessage]
_ROLE_TAG = re.compile(r"\[Beg_(Sys|SysMes|User|Assistant)]")


class Source(Struct):
    """Anthropic's way to give an image."""

    media_type: str = ""
    data: str = ""
    url: str = ""


class Part(Struct):
    type: Literal["text", "input_text", "output_text", "refusal", "image_url", "input_image", "image"]
    text: str = ""
    refusal: str = ""
    image_url: Image | str | None = None
    detail: str | None = None
    source: Source | None = None

    @property
    def image(self) -> Image:
        if given := self.image_url:
            return Image(given, self.detail) if isinstance(given, str) else given
        if (source := self.source) and source.media_type and source.data:
            return Image(f"data:{source.media_type};base64,{source.data}")
        if source and source.url:
            return Image(source.url)
        raise bad_argument(None, f"A part of type {self.type} needs an image_url, or a source with its data.")


Content = str | list[Part] | None


def text_of(content: Content) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, (part.text or part.refusal for part in content)))
    return content or ""


def images_of(content: Content, beside: list[str] | None = None) -> tuple[Image, ...]:
    if not beside and not isinstance(content, list):
        return ()
    parts = content if isinstance(content, list) else ()
    return (*(part.image for part in parts if "image" in part.type), *map(_from_base64, beside or ()))


def _from_base64(given: str) -> Image:
    """Ollama's clients send no media type, and most backends need one."""
    if given.startswith(("data:", "http://", "https://")):
        return Image(given)
    try:
        data = base64.b64decode(given)
    except ValueError:
        raise bad_argument("images", "one is not valid base64") from None
    if not (kind := filetype.image_match(data)):
        raise bad_argument("images", "one is not in a known format, such as PNG, JPEG, GIF or WebP")
    return Image(f"data:{kind.mime};base64,{base64.b64encode(data).decode()}")


def messages_in(prompt: str, system: str = "") -> Messages:
    """A prompt with no role tags is one user message. Text before the first tag is instructions."""
    is_tagged = _ROLE_TAG.search(prompt) or _ROLE_TAG.search(system)
    opening, *tagged = _ROLE_TAG.split(f"{system}\n{prompt}" if is_tagged else system)
    messages: Messages = [SystemMessage(opening.strip())]
    has_system = False
    for tag, text in zip(tagged[::2], map(str.strip, tagged[1::2]), strict=True):
        if tag.startswith("Sys"):
            messages.append(SystemMessage(text, aside=has_system or tag == "SysMes"))
            has_system |= tag == "Sys"
        else:
            messages.append(UserMessage(text) if tag == "User" else AssistantMessage(text))
    if not is_tagged:
        messages.append(UserMessage(prompt))
    return [message for message in messages if message.text.strip()]
