"""The settings files that a profile names. They are nodes in form, so that they are checked like nodes."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, ClassVar, Self

from pydantic import Field

from deputy.workflows.config import Name
from deputy.workflows.discussion import prompts
from deputy.workflows.endpoints import ESTIMATION, Estimation
from deputy.workflows.findings import Finding, Invalid, invalid
from deputy.workflows.library import Shelf
from deputy.workflows.node import Child, Link, Node
from deputy.workflows.nodes.models import ModelNode
from deputy.workflows.scope import Scope
from deputy.workflows.templates import EMPTY, Template

Count = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=1)]


class Settings(ModelNode, named=""):
    inert = ("Display_Only_Description",)
    key: ClassVar[str]  # of the profile

    addUserTurnTemplate: bool = True
    wilmerContextEstimationLevel: Estimation = "conservative"

    @classmethod
    def on(cls, shelf: Shelf) -> tuple[str, Self]:
        """With its file. If the profile names none, all is as by default."""
        if not (name := getattr(shelf.profile, cls.key)):
            return shelf.file, cls()
        try:
            file = shelf.library.folder.find("settings file", name, f"Workflows/{shelf.own_folder}")
        except Invalid as missing:
            raise Invalid(Finding(shelf.file, cls.key, missing.findings[0].message)) from None
        return file, shelf.library.read(cls, file)

    @classmethod
    def of(cls, scope: Scope) -> Self:
        return cls.on(scope.shelf)[1].resolved(scope.early_value)

    @property
    def scale(self) -> float:
        return ESTIMATION[self.wilmerContextEstimationLevel]

    def asking(self, system: Template, prompt: Template, **others: object) -> ModelNode:
        given = {key: value for key, value in others.items() if value}
        return self.model_copy(update={"systemPrompt": system, "prompt": prompt} | given)


class MemorySettings(Settings, named=""):
    key = "discussionIdMemoryFileWorkflowSettings"

    systemPrompt: Template = prompts.SYSTEM
    prompt: Template = prompts.MEMORY
    lookbackStartTurn: Count = 3
    chunkEstimatedTokenSize: Size = 1000
    maxMessagesBetweenChunks: Size = 5
    fileMemoryWorkflowName: Name = ""
    condensationLockTimeoutSeconds: Annotated[float, Field(ge=0)] = 600
    condenseMemories: bool = False
    memoriesBeforeCondensation: Count = 0
    memoryCondensationBuffer: Count = 0
    condenseMemoriesEndpointName: Name = ""
    condenseMemoriesPreset: Name = ""
    condenseMemoriesMaxResponseSizeInTokens: Count = 0
    condenseMemoriesSystemPrompt: Template = EMPTY
    condenseMemoriesPrompt: Template = EMPTY
    useVectorForQualityMemory: bool = False
    vectorMemoryChunkEstimatedTokenSize: Size = 1000
    vectorMemoryMaxMessagesBetweenChunks: Size = 5
    vectorMemoryWorkflowName: Name = ""
    vectorMemoryEndpointName: Name = ""
    vectorMemoryPreset: Name = ""
    vectorMemoryMaxResponseSizeInTokens: Size = 1024
    vectorMemoryIndexTopics: bool = False
    embeddingEndpointName: Name = ""
    embeddingBackfillBatchSize: Count = 20
    useStateDocument: bool = False
    stateDocumentWorkflowName: Name = ""
    stateDocumentMinRetentionRatio: Annotated[float, Field(ge=0, le=1)] = 0.5


class ChronicleSettings(MemorySettings, named=""):
    """The file as chronological memory uses it."""

    @property
    def condenser(self) -> ModelNode | None:
        if not (self.condenseMemories and self.memoriesBeforeCondensation):
            return None
        size = self.maxResponseSizeInTokens if "maxResponseSizeInTokens" in self.model_fields_set else 500
        return self.asking(
            self.condenseMemoriesSystemPrompt or prompts.SYSTEM,
            self.condenseMemoriesPrompt or prompts.CONDENSING,
            endpointName=self.condenseMemoriesEndpointName,
            preset=self.condenseMemoriesPreset,
            maxResponseSizeInTokens=self.condenseMemoriesMaxResponseSizeInTokens or size,
        )

    def children(self) -> list[Child]:
        return _named(self, "fileMemoryWorkflowName", 4)

    def links(self, shelf: Shelf) -> Iterator[Link]:
        if not self.fileMemoryWorkflowName:
            yield from super().links(shelf)
        if self.condenser:
            yield from _model_links(self.condenser, shelf, "condenseMemoriesEndpointName")

    def warnings(self) -> Iterator[tuple[str, str]]:
        if self.condenseMemories and not self.condenser:
            yield "condenseMemories", "It does nothing without memoriesBeforeCondensation."
        if (
            not self.fileMemoryWorkflowName
            and "[TextChunk]" not in self.systemPrompt.source + self.prompt.source
        ):
            yield "prompt", "It has no [TextChunk], so the model is not shown the messages to remember."


class FactSettings(MemorySettings, named=""):
    """The file as searchable memory uses it."""

    @property
    def extractor(self) -> ModelNode:
        return self.asking(
            prompts.SYSTEM,
            prompts.FACTS,
            endpointName=self.vectorMemoryEndpointName,
            preset=self.vectorMemoryPreset,
            maxResponseSizeInTokens=self.vectorMemoryMaxResponseSizeInTokens,
        )

    def children(self) -> list[Child]:
        document = _named(self, "stateDocumentWorkflowName", 2) if self.useStateDocument else []
        return _named(self, "vectorMemoryWorkflowName", 1) + document

    def links(self, shelf: Shelf) -> Iterator[Link]:
        if not self.vectorMemoryWorkflowName:
            yield from _model_links(self.extractor, shelf, "vectorMemoryEndpointName")
        yield from embedding_links(shelf, self.embeddingEndpointName)

    def warnings(self) -> Iterator[tuple[str, str]]:
        if self.useStateDocument and not self.stateDocumentWorkflowName:
            yield "useStateDocument", "It does nothing without stateDocumentWorkflowName."


class CompactorSettings(Settings, named=""):
    key = "contextCompactorSettingsFile"

    maxResponseSizeInTokens: int = 750
    lookbackStartTurn: Count = 5
    recentContextTokens: Count = 20_000
    oldContextTokens: Size = 20_000
    oldSectionSystemPrompt: str = prompts.SYSTEM.source
    oldSectionPrompt: str = prompts.OLD_SECTION.source
    neutralSummarySystemPrompt: str = prompts.SYSTEM.source
    neutralSummaryPrompt: str = prompts.NEUTRAL_SUMMARY.source
    oldestUpdateSystemPrompt: str = prompts.SYSTEM.source
    oldestUpdatePrompt: str = prompts.OLDEST_UPDATE.source


class Helper(Node, named=""):
    """A workflow that a profile names under `key`."""

    key: str
    workflow: str

    @staticmethod
    def on(shelf: Shelf, key: str) -> tuple[str, "Helper"]:
        if not (name := getattr(shelf.profile, key)):
            raise invalid(f"It needs the profile's {key}.", "type")
        return shelf.file, Helper(key=key, workflow=name)

    def children(self) -> list[Child]:
        return [Child(self.key, self.workflow, "", [], is_certain=False)]


def embedding_links(shelf: Shelf, name: str) -> Iterator[Link]:
    if name:
        yield "embeddingEndpointName", partial(_embeds, shelf, name)


def _embeds(shelf: Shelf, name: str) -> None:
    if shelf.api_type(shelf.endpoint(name).apiTypeConfigFileName).family != "embed":
        raise invalid(f"{name!r} makes text, not embeddings.")


def _model_links(node: ModelNode, shelf: Shelf, key: str) -> Iterator[Link]:
    return ((key, look_up) for _, look_up in ModelNode.links(node, shelf))


def _named(settings: Settings, key: str, inputs: int) -> list[Child]:
    name = getattr(settings, key)
    return [Child(key, name, "", [None] * inputs, is_certain=False)] if name else []
