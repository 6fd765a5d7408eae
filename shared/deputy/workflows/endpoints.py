"""The files in Endpoints/, ApiTypes/ and PromptTemplates/: a model on a server, and how to address it."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from deputy.faults import Json
from deputy.workflows.config import Config, Folded, Name, Texts

Family = Literal["chat", "text", "embed"]
Protocol = Literal[
    "openAIChatCompletion",
    "claudeMessages",
    "ollamaApiChat",
    "openAIV1Completion",
    "koboldCppGenerate",
    "ollamaApiGenerate",
    "openAIEmbeddings",
    "ollamaEmbeddings",
]
_OLDER_NAMES = {
    "openAIApiChatImageSpecific": "openAIChatCompletion",
    "ollamaApiChatImageSpecific": "ollamaApiChat",
    "koboldCppGenerateImageSpecific": "koboldCppGenerate",
}
_FAMILIES: dict[Protocol, Family] = {
    "openAIV1Completion": "text",
    "koboldCppGenerate": "text",
    "ollamaApiGenerate": "text",
    "openAIEmbeddings": "embed",
    "ollamaEmbeddings": "embed",
}
ESTIMATION = {"conservative": 1.0, "balanced": 1.25, "aggressive": 1.5, "xaggressive": 1.85}
ITSELF = "deputy"  # as an endpoint's address
Estimation = Annotated[Literal["conservative", "balanced", "aggressive", "xaggressive"], Folded]


def _address(text: str) -> str:
    address = text.strip().rstrip("/")
    if address != ITSELF and not address.lower().startswith(("http://", "https://")):
        raise ValueError(f"must start with http:// or https://, or be {ITSELF!r}")
    if address != ITSELF and (not urlsplit(address).hostname or urlsplit(address).port == 0):
        raise ValueError("must name a host")
    return address


class Endpoint(Config):
    """A model on a server."""

    inert = ("modelNameForDisplayOnly", "thinkTagText")

    endpoint: Annotated[str, AfterValidator(_address)]
    apiTypeConfigFileName: Name
    promptTemplate: Name = ""
    apiKey: Name = Field("", repr=False)
    apiKeySecret: Name = ""
    modelNameToSendToAPI: str = ""
    dontIncludeModel: bool = False
    concurrency: Annotated[int, Field(ge=0, le=1000)] = 0
    maxContextTokenSize: int | None = None
    clampPromptToContextWindow: bool | None = None
    wilmerContextEstimationLevel: Estimation = "conservative"
    addGenerationPrompt: bool = False
    presetSamplers: Json = {}
    appendPresetName: Name = ""
    addTextToStartOfSystem: bool = False
    textToAddToStartOfSystem: str = ""
    addTextToStartOfPrompt: bool = False
    textToAddToStartOfPrompt: str = ""
    addTextToStartOfCompletion: bool = False
    textToAddToStartOfCompletion: str = ""
    ensureTextAddedToAssistantWhenChatCompletion: bool = False
    removeThinking: bool = False
    startThinkTag: str = ""
    endThinkTag: str = ""
    expectOnlyClosingThinkTag: bool = False
    openingTagGracePeriod: int = 100
    trimBeginningAndEndLineBreaks: bool = False
    removeCustomTextFromResponseStartEndpointWide: bool = False
    responseStartTextToRemoveEndpointWide: Texts = []
    backupEndpointName: Name = ""
    backupPresetName: Name = ""
    allowRemoteBackup: bool = False
    backendSupportsToolTurns: bool = True

    @property
    def estimation(self) -> float:
        return ESTIMATION[self.wilmerContextEstimationLevel]

    @property
    def system_opening(self) -> str:
        return self.textToAddToStartOfSystem if self.addTextToStartOfSystem else ""

    @property
    def prompt_opening(self) -> str:
        return self.textToAddToStartOfPrompt if self.addTextToStartOfPrompt else ""

    @property
    def completion_opening(self) -> str:
        return self.textToAddToStartOfCompletion if self.addTextToStartOfCompletion else ""


class Thinking(Config):
    mode: Annotated[Literal["bool", "effort", "unsupported"], Folded] = "unsupported"
    field: str = ""
    location: str = ""


class StructuredOutput(Config):
    field: str
    style: Literal["raw", "openaiJsonSchema"] = "raw"
    strict: bool = True


class ApiType(Config):
    """How one kind of server spells its requests."""

    inert = ("nameForDisplayOnly",)

    type: Annotated[Protocol, BeforeValidator(lambda name: _OLDER_NAMES.get(str(name), name))]
    presetType: Name = ""
    streamPropertyName: str = ""
    maxNewTokensPropertyName: str = ""
    truncateLengthPropertyName: str = ""
    samplerFieldMap: dict[str, str] = {}
    supportsChatTemplateKwargs: bool = False
    thinking: Thinking | None = None
    structuredOutput: StructuredOutput | None = None

    @property
    def family(self) -> Family:
        return _FAMILIES.get(self.type, "chat")


class PromptTemplate(Config):
    """The markers that a text backend expects around each turn."""

    inert = ("promptTemplateGenSeparator",)

    promptTemplateSystemPrefix: str = ""
    promptTemplateSystemSuffix: str = ""
    promptTemplateUserPrefix: str = ""
    promptTemplateUserSuffix: str = ""
    promptTemplateAssistantPrefix: str = ""
    promptTemplateAssistantSuffix: str = ""
    promptTemplateSystemmesPrefix: str = ""
    promptTemplateSystemmesSuffix: str = ""
    promptTemplateEndToken: str = ""

    def markers(self, role: str) -> tuple[str, str]:
        stem = f"promptTemplate{role.capitalize()}"
        return getattr(self, f"{stem}Prefix", ""), getattr(self, f"{stem}Suffix", "")
