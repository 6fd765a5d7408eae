"""What a model is shown: a list of messages, or one text."""

import json
from collections.abc import Iterable

from msgspec.structs import replace

from deputy.chat import Image
from deputy.faults import Json
from deputy.workflows.endpoints import Endpoint
from deputy.workflows.nodes.models import Generation, ModelNode
from deputy.workflows.transcript import Entry, after_opening, estimate, last, newest, untagged, wrapped

_MARKUP = 8  # tokens that the clamp allows around each message


def chat_turns(call: Generation) -> list[Entry]:
    """The messages that a chat backend gets."""
    node = call.node
    endpoint = call.shelf.endpoint(node.endpointName) if node.endpointName else None
    if not call.sends_history:
        turns = [Entry("user", call.prompt, recent_images(call)), *call.exchange]
    else:
        turns = _with_images_limited(_alternated(_history(call, endpoint), node), node)
    if call.system:
        turns.insert(0, Entry("system", call.system))
    if turns and turns[-1].role == "assistant" and turns[-1].is_blank:
        turns.pop()
    return _with_additions(turns, endpoint) if endpoint else turns


def text_prompt(call: Generation, endpoint: Endpoint) -> str:
    """The one text that a text backend gets, short of what the endpoint adds to its end."""
    node, template = call.node, call.shelf.prompt_template(endpoint.promptTemplate)
    system, body = wrapped([Entry("system", call.system)], template), call.prompt
    if call.sends_history:
        spoken = [entry for entry in call.conversation if entry.role != "system"]
        body = wrapped(
            _cut(last(spoken, node.lastMessagesToSendInsteadOfPrompt + 1), call, endpoint), template
        )
    if node.addUserTurnTemplate:
        body = wrapped([Entry("user", body)], template)
    if node.addOpenEndedAssistantTurnTemplate:
        body = wrapped([Entry("assistant", body)], template)
    is_nested_responder = call.is_responder and call.in_background
    is_wanted = node.addUserTurnTemplate or node.forceGenerationPromptIfEndpointAllows or is_nested_responder
    if is_wanted and endpoint.addGenerationPrompt and not node.blockGenerationPrompt:
        body = untagged(body) + template.promptTemplateAssistantPrefix + template.promptTemplateEndToken
    return (endpoint.system_opening + system + endpoint.prompt_opening + body).strip()


def recent_images(call: Generation) -> tuple[Image, ...]:
    """Those that go with a written prompt."""
    node = call.node
    if not node.acceptImages:
        return ()
    recent = last(call.conversation, node.lastMessagesToSendInsteadOfPrompt)
    return tuple(image for entry in recent for image in entry.images)[-max(0, node.maxImagesToSend) :]


def functions(tools: Iterable[Json]) -> list[Json]:
    return [{"type": "function", "function": tool} for tool in tools]


def _history(call: Generation, endpoint: Endpoint | None) -> list[Entry]:
    whole = after_opening(call.conversation)
    start = len(whole) - len(_cut(last(whole, call.node.lastMessagesToSendInsteadOfPrompt), call, endpoint))
    history = whole[_clear_of_results(whole, start) :]
    if not any(entry.role == "user" for entry in history):
        history[:0] = last([entry for entry in whole if entry.role == "user"], 1)
    return history


def _cut(entries: list[Entry], call: Generation, endpoint: Endpoint | None) -> list[Entry]:
    window, scale = (endpoint and call.node.clamp(call.shelf, endpoint)) or (None, 1)
    if limit := call.node.lastMessagesToSendInsteadOfPromptMaxTokenSize:
        entries = newest(entries, limit * scale)
    if window is None:
        return entries
    tools = json.dumps(functions(call.tools)) if call.tools else ""
    return newest(entries, window - estimate(call.system) - estimate(tools), overhead=_MARKUP)


def _clear_of_results(entries: list[Entry], start: int) -> int:
    """Servers refuse results without their call. Old ones are left out; the newest bring the call along."""
    if not 0 < start < len(entries) or entries[start].role != "tool":
        return start
    rest = [at for at in range(start, len(entries)) if entries[at].role != "tool"]
    if any(entries[at].role == "user" or entries[at].calls for at in rest):
        return rest[0]
    return next((at for at in reversed(range(start)) if entries[at].role != "tool"), 0)


def _alternated(entries: list[Entry], node: ModelNode) -> list[Entry]:
    if not (node.mergeConsecutiveAssistantMessages or node.insertUserTurnBetweenAssistantMessages):
        return entries
    turns = entries[:1]
    for entry in entries[1:]:
        before = turns[-1]
        if not (before.role == entry.role == "assistant") or before.calls:
            turns.append(entry)
        elif node.mergeConsecutiveAssistantMessages:
            turns[-1] = _added(entry, start=before.content + node.mergeConsecutiveAssistantMessagesDelimiter)
        else:
            turns += [Entry("user", node.insertedUserTurnText), entry]
    return turns


def _with_images_limited(entries: list[Entry], node: ModelNode) -> list[Entry]:
    surplus = sum(len(entry.images) for entry in entries)
    if node.acceptImages:
        surplus = surplus - node.maxImagesToSend if node.maxImagesToSend > 0 else 0
    for position, entry in enumerate(entries):
        if surplus > 0 and entry.images:
            entries[position] = replace(entry, images=entry.images[surplus:])
            surplus -= len(entry.images)
    return entries


def _with_additions(turns: list[Entry], endpoint: Endpoint) -> list[Entry]:
    if text := endpoint.system_opening:
        if (at := next((at for at, turn in enumerate(turns) if turn.is_system), None)) is None:
            turns.insert(0, Entry("system", text))
        else:
            turns[at] = _added(turns[at], start=text)
    if text := endpoint.prompt_opening:
        if (at := max((at for at, turn in enumerate(turns) if turn.role == "user"), default=None)) is None:
            turns.append(Entry("user", text))
        else:
            turns[at] = _added(turns[at], start=text)
    if text := endpoint.completion_opening:
        if turns and (
            turns[-1].role == "assistant" or not endpoint.ensureTextAddedToAssistantWhenChatCompletion
        ):
            turns[-1] = _added(turns[-1], end=text)
        else:
            turns.append(Entry("assistant", text))
    return turns


def _added(entry: Entry, *, start: str = "", end: str = "") -> Entry:
    return replace(entry, content=start + entry.content + end)
