"""For the protocols in which a message is a list of parts."""

import base64
from collections.abc import Callable
from typing import NamedTuple

from deputy.chat import AssistantMessage, ChatMessage, Image
from deputy.faults import Json, bad_argument


class Inline(NamedTuple):
    media_type: str
    data: bytes


def inline(image: Image) -> Inline | None:
    """None for an image that the provider must fetch."""
    if not image.url.startswith("data:"):
        return None
    head, _, data = image.url.removeprefix("data:").partition(",")
    try:
        if head.endswith(";base64"):
            return Inline(head.partition(";")[0], base64.b64decode(data))
    except ValueError:
        pass
    raise bad_argument("image_url", "a data URL must hold base64")


def laid_out(message: AssistantMessage, text: Json, calls: list[Json]) -> list[Json]:
    """The reply's parts in their first order, each with what the provider attached to it."""
    texts = [text] if message.text.strip() else []
    if not message.replay:
        return texts + calls
    pieces, unplaced, parts = message.replay.pieces, iter(calls), []
    last_text = next((piece for piece in reversed(pieces) if piece.kind == "text"), None)
    for piece in pieces:
        if piece.kind == "opaque":
            parts.append(piece.data)
        elif piece.kind == "call":
            parts.append(next(unplaced) | piece.data)
        elif piece is last_text and texts:
            parts.append(text | piece.data)
    return parts


def turns(
    messages: list[ChatMessage], parts_of: Callable[[ChatMessage], list[Json]], filler: Json
) -> list[tuple[bool, list[Json]]]:
    """Alternating turns, the user's first, each marked as the model's or not. Results count as the user's."""
    found: list[tuple[bool, list[Json]]] = [(False, [])]
    for message in messages:
        is_model = isinstance(message, AssistantMessage)
        if is_model != found[-1][0]:
            found.append((is_model, []))
        found[-1][1].extend(parts_of(message))
    return [(is_model, parts or [filler]) for is_model, parts in found]
