"""Nodes that call a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from deputy.faults import Json
from deputy.workflows.config import Name, Texts
from deputy.workflows.discussion.timestamps import stamped
from deputy.workflows.endpoints import ApiType, Endpoint
from deputy.workflows.findings import invalid
from deputy.workflows.library import Shelf
from deputy.workflows.node import Link, Node
from deputy.workflows.scope import Scope
from deputy.workflows.templates import EMPTY, Template
from deputy.workflows.transcript import Entry
from deputy.workflows.variables import Clamp, View

_HEADROOM = 512  # tokens that the clamp leaves for a server's own markup


class ModelNode(Node, named=""):
    """With no endpoint, it calls the default model."""

    endpointName: Name = ""
    preset: Name = ""
    maxResponseSizeInTokens: int = 400
    systemPrompt: Template = EMPTY
    prompt: Template = EMPTY
    clampPromptToContextWindow: bool | None = None
    lastMessagesToSendInsteadOfPrompt: int = 5
    lastMessagesToSendInsteadOfPromptMaxTokenSize: int | None = None
    mergeConsecutiveAssistantMessages: bool = False
    mergeConsecutiveAssistantMessagesDelimiter: str = "\n"
    insertUserTurnBetweenAssistantMessages: bool = False
    insertedUserTurnText: str = "Continue."
    addUserTurnTemplate: bool = False
    addOpenEndedAssistantTurnTemplate: bool = False
    forceGenerationPromptIfEndpointAllows: bool = False
    blockGenerationPrompt: bool = False
    acceptImages: bool = False
    maxImagesToSend: int = 0
    allowTools: bool = False
    appendNativeToolExchange: bool = False
    lowercaseToolCallFunctionNames: bool = False
    structuredOutputFile: Name = ""
    removeCustomTextFromResponseStart: bool = False
    responseStartTextToRemove: Texts = []
    useGroupChatTimestampLogic: bool = False
    addDiscussionIdTimestampsForLLM: bool = False
    useRelativeTimestamps: bool = False

    def backend(self, shelf: Shelf) -> tuple[Endpoint, ApiType] | None:
        if not self.endpointName:
            return None
        endpoint = shelf.endpoint(self.endpointName)
        return endpoint, shelf.api_type(endpoint.apiTypeConfigFileName)

    def may_call_deputy(self, shelf: Shelf) -> bool:
        if "{" in self.endpointName:
            return any(map(shelf.is_deputy, shelf.library.folder.names_in(shelf.endpoints)))
        return shelf.is_deputy(self.endpointName)

    def clamp(self, shelf: Shelf, endpoint: Endpoint) -> Clamp | None:
        choices = (part.clampPromptToContextWindow for part in (self, endpoint, shelf.profile))
        if not next(choice for choice in choices if choice is not None):
            return None
        if not endpoint.maxContextTokenSize:
            return Clamp(None, endpoint.estimation)
        room = endpoint.maxContextTokenSize - self.maxResponseSizeInTokens
        return Clamp(int(room * endpoint.estimation) - _HEADROOM, endpoint.estimation)

    def prepare(self, scope: Scope, conversation: list[Entry]) -> "Generation":
        shelf, exchange, is_chat = scope.shelf, list[Entry](), True
        if self.addDiscussionIdTimestampsForLLM and (thread := scope.context.thread):
            conversation = stamped(thread, conversation, relative=self.useRelativeTimestamps)
        scope.view = view = View(conversation, self, shelf.profile)
        if backend := self.backend(shelf):
            endpoint, api = backend
            view.clamp, is_chat = self.clamp(shelf, endpoint), api.family == "chat"
            if not is_chat:
                view.templates = shelf.prompt_template(), shelf.prompt_template(endpoint.promptTemplate)
        takes_turns = is_chat and (not backend or backend[0].backendSupportsToolTurns)
        if self.appendNativeToolExchange and self.prompt and takes_turns:
            view.entries, exchange = _split_exchange(conversation)
        has_tools, context = self.allowTools and is_chat, scope.context
        return Generation(
            shelf,
            self,
            scope.render(self.systemPrompt),
            scope.render(self.prompt),
            view.entries,
            exchange,
            context.tools if has_tools else (),
            context.tool_choice if has_tools else None,
            is_responder=scope.is_responder,
            in_background=scope.frame.depth > 0,
        )

    def links(self, shelf: Shelf) -> Iterator[Link]:
        if self.structuredOutputFile:
            yield "structuredOutputFile", partial(shelf.schema, self.structuredOutputFile)
            yield "endpointName", partial(shelf.check_not_deputy, self.endpointName)
        if self.endpointName and "{" not in self.endpointName:
            yield "endpointName", partial(_follow, shelf, self.endpointName, self.preset, ())


@dataclass
class Generation:
    """One model call, rendered but not yet spelt out for any server."""

    shelf: Shelf
    node: ModelNode
    system: str
    prompt: str
    conversation: list[Entry]
    exchange: Sequence[Entry] = ()  # a live tool call and its results, to go after the prompt
    tools: Sequence[Json] = ()  # {name, description, parameters}
    tool_choice: str | Json | None = None  # as OpenAI spells it
    is_responder: bool = False  # of its own workflow
    in_background: bool = False  # that workflow is not the outermost
    speaks: bool = False  # its words are the client's answer
    streams: bool = False  # and the client reads them as they come

    @property
    def sends_history(self) -> bool:
        return not (self.prompt or self.node.prompt)

    def told(self, more: str) -> "Generation":
        return replace(self, system=f"{self.system}\n\n{more}" if self.system else more)


class Standard(ModelNode):
    """Asks a model."""

    async def run(self, scope: Scope) -> object:
        call = self.prepare(scope, scope.context.conversation)
        call.speaks = scope.floor.speaks
        reply = await scope.host.generate(scope, call)
        if not reply.calls:
            return reply.text
        calls = [call.as_json() for call in reply.calls]
        return {"content": reply.text, "tool_calls": calls, "finish_reason": reply.stop}


def _split_exchange(conversation: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Parts a closing tool call and its results from what came before."""
    end = len(conversation)
    while end and _is_filler(conversation[end - 1]):
        end -= 1
    start = end
    while start and conversation[start - 1].role == "tool":
        start -= 1
    if 0 < start < end and conversation[start - 1].calls:
        return conversation[: start - 1], conversation[start - 1 : end]
    return conversation, []


def _is_filler(entry: Entry) -> bool:
    return entry.role == "assistant" and not entry.calls and entry.content.strip() in ("", "Assistant:")


def _follow(shelf: Shelf, name: str, preset: str, tried: tuple[str, ...]) -> None:
    """Looks up all that a call to this endpoint, and to its backups, would."""
    if name.casefold() in tried:
        raise invalid(f"Its backups go round in a circle: {' > '.join((*tried, name))}.")
    endpoint = shelf.endpoint(name)
    if tried:
        shelf.check_not_deputy(name)
    api = shelf.api_type(endpoint.apiTypeConfigFileName)
    if api.family == "embed":
        raise invalid(f"{name!r} makes embeddings, not text.")
    if api.family == "text":
        shelf.prompt_template(endpoint.promptTemplate)
    if preset and "{" not in preset and not shelf.samplers(preset):
        shelf.preset(preset, api.presetType)
    if endpoint.appendPresetName:
        shelf.preset(endpoint.appendPresetName, api.presetType)
    if backup := endpoint.backupEndpointName:
        _follow(shelf, backup, endpoint.backupPresetName or preset, (*tried, name.casefold()))
