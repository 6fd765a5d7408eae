"""What a request means beyond its words: its context, its discussion, a decision, or a side task."""

import re

import msgspec
from msgspec.structs import replace
from starlette.datastructures import Headers

from deputy.chat import SystemMessage, UserMessage
from deputy.codes import read_decision
from deputy.faults import Json, bad_argument
from deputy.messages.runs import Request
from deputy.nesting import shallow
from deputy_gateway.content import Messages

CONTEXT_HEADER = "X-Deputy-Context"
MAX_CONTEXT_BYTES = 8 << 10
_OPENING, _CLOSING = "[DiscussionId]", "[/DiscussionId]"
_EXCERPTS = "### Task:\nRespond to the user query using the provided context"
_ID = re.compile(r"(?!\.\.?$)[^/\\:\x00-\x1f\x7f]{1,200}")


def with_intent(request: Request, headers: Headers, side_tasks: list[re.Pattern[str]]) -> Request:
    messages, tagged = _without_tags(request.messages)
    last = next((m for m in reversed(messages) if not isinstance(m, SystemMessage)), None)
    question = last.text if isinstance(last, UserMessage) else ""
    instructions = messages[0].text if isinstance(messages[0], SystemMessage) else ""
    if _header(headers, "X-OpenWebUI-Task") or any(
        pattern.match(text) for pattern in side_tasks for text in (question, instructions) if text
    ):
        return replace(request, messages=messages, is_side_task=True)
    discussion = _header(headers, "X-Discussion-Id") or tagged
    if discussion is not None and not _ID.fullmatch(discussion):
        rule = "It must have 1 to 200 characters, with no /, \\ or :, and not be . or .."
        raise bad_argument(None, f"The discussion id {discussion[:200]!r} cannot be used. {rule}")
    decision = read_decision(_as_typed(question))
    return replace(request, messages=messages, resumes=decision, discussion=discussion or "")


def with_context(request: Request, headers: Headers) -> Request:
    if not (given := _header(headers, CONTEXT_HEADER)):
        return request
    try:
        context = msgspec.json.decode(shallow(given), type=Json)
    except (msgspec.DecodeError, RecursionError) as error:
        raise bad_argument(CONTEXT_HEADER, f"must be one JSON object ({error})") from None
    return replace(request, context=packed_context(context, CONTEXT_HEADER))


def packed_context(context: Json, field: str) -> bytes:
    if len(packed := msgspec.json.encode(context, order="sorted")) > MAX_CONTEXT_BYTES:
        raise bad_argument(field, f"must be at most {MAX_CONTEXT_BYTES >> 10} KB")
    return packed


def _as_typed(question: str) -> str:
    """In a chat that has a document, Open WebUI puts excerpts before each new message."""
    return question.rpartition("</context>")[2] if question.startswith(_EXCERPTS) else question


def _without_tags(messages: Messages) -> tuple[Messages, str | None]:
    """Also gives the first id that a person wrote: a model or a tool must not choose the discussion."""
    cleaned, found = messages.copy(), None
    for position, message in enumerate(messages):
        if _CLOSING not in message.text:
            continue
        kept = message.text.split(_OPENING)  # a pattern would take quadratic time over unclosed tags
        for number, piece in enumerate(kept[1:], 1):
            id, closing, rest = piece.partition(_CLOSING)
            is_tag = closing and "\n" not in id
            kept[number] = rest if is_tag else _OPENING + piece
            if is_tag and found is None and isinstance(message, SystemMessage | UserMessage):
                found = id.strip()
        cleaned[position] = replace(message, text="".join(kept))
    return cleaned, found


def _header(headers: Headers, name: str) -> str:
    """A front end that is too old to fill in a {{TEMPLATE}} sends it as it stands."""
    try:
        value = headers.get(name, "").encode("latin-1").decode().strip()
    except UnicodeDecodeError:
        raise bad_argument(name, "is not valid UTF-8") from None
    return "" if value.startswith("{{") else value
