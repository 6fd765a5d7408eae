"""Every kind of file in a definitions folder but workflows. Fields are spelt as the files spell them."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from deputy.faults import Json
from deputy.workflows.findings import suggestion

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


def folded(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _address(text: str) -> str:
    address = text.strip().rstrip("/")
    if address != ITSELF and not address.lower().startswith(("http://", "https://")):
        raise ValueError(f"must start with http:// or https://, or be {ITSELF!r}")
    if address != ITSELF and (not urlsplit(address).hostname or urlsplit(address).port == 0):
        raise ValueError("must name a host")
    return address


def _by_variable(given: object) -> object:
    return {name: name for name in map(str, given)} if isinstance(given, list) else given


Folded = BeforeValidator(folded)
Name = Annotated[str, AfterValidator(str.strip)]
Subfolder = Annotated[Name, AfterValidator(lambda name: name.replace("\\", "/").strip("/"))]
Texts = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
NamedSecrets = Annotated[dict[Variable, Name], BeforeValidator(_by_variable, dict[str, str] | list[str])]
ToolSeconds = Annotated[float, Field(gt=0, le=300)]
Port = Annotated[int, Field(ge=1, le=65535)]
Estimation = Annotated[Literal["conservative", "balanced", "aggressive", "xaggressive"], Folded]


class Config(BaseModel):
    """Null means the default. Unknown keys are kept, for `deputy check` to report."""

    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True, defer_build=True)
    inert: ClassVar[tuple[str, ...]] = ()  # keys that WilmerAI's own files have, and that it ignores too

    description: str = ""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given


class LivenessCall(Config):
    toolName: str
    arguments: Json | str = {}


class Profile(Config):
    """A file in Users/. It is a set of choices, not an identity."""

    inert = (
        *("stream", "verboseLogging", "defaultParallelProcessWorkflow", "fileMemoryToolWorkflow"),
        *("discussionDirectory", "sqlLiteDirectory", "redactLogOutput", "useFileLogging"),
    )

    access: list[str] | None = None
    port: Port = 5000
    customWorkflowOverride: bool = False
    customWorkflow: Name = ""
    routingConfig: Name = ""
    categorizationWorkflow: Name = ""
    maxCategorizationAttempts: int = 1
    allowSharedWorkflows: bool = False
    endpointConfigsSubDirectory: Subfolder = ""
    presetConfigsSubDirectoryOverride: Subfolder = ""
    workflowConfigsSubDirectoryOverride: Subfolder = ""
    sharedWorkflowsSubDirectoryOverride: Subfolder = ""
    structuredOutputConfigsSubDirectory: Subfolder = ""
    chatPromptTemplateName: Name = ""
    chatCompleteAddUserAssistant: bool = False
    chatCompletionAddMissingAssistantGenerator: bool = False
    userWideWorkflowVariables: Json = {}
    separateConversationInVariables: bool = False
    conversationSeparationDelimiter: str = "\n"
    clampPromptToContextWindow: bool = False
    connectTimeoutInSeconds: Annotated[float, Field(gt=0)] = 30
    useOfflineWikiApi: bool = False
    offlineWikiApiHost: Name = "127.0.0.1"
    offlineWikiApiPort: Port = 5728
    useOfflineResearcherApi: bool = False
    offlineResearcherApiHost: Name = "127.0.0.1"
    offlineResearcherApiPort: Port = 8890
    livenessToolCall: LivenessCall | None = None
    interceptOpenWebUIToolRequests: bool = False
    discussionIdMemoryFileWorkflowSettings: Name = ""
    contextCompactorSettingsFile: Name = ""
    chatSummaryToolWorkflow: Name = ""
    recentMemoryToolWorkflow: Name = ""
    conversationMemoryToolWorkflow: Name = ""
    encryptUsingApiKey: bool = False


class CurrentProfile(Config):
    currentUser: Name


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


class Category(Config):
    workflow: Name


class Secret(BaseModel):
    """Stands for a value that the toolrunner fills in. It is an object, so no text can turn into one."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    secret: Name
    prefix: str = ""


class McpServer(Config):
    transport: Annotated[Literal["stdio", "sse", "streamable_http"], Folded]
    command: str = ""
    args: list[str] = []
    env: dict[str, str | Secret] = {}
    cwd: str = ""
    network: bool = False
    url: Name = ""
    headers: dict[str, str | Secret] = {}
    # For its methods as agents' tools:
    readOnly: Texts = []  # those that need no confirmation
    permissions: Texts = []
    timeout: ToolSeconds = 20

    @property
    def is_script(self) -> bool:
        return self.transport == "stdio" and self.command.lower().endswith(".py")

    @model_validator(mode="after")
    def _can_be_reached(self) -> "McpServer":
        if self.transport == "stdio" and not self.command:
            raise ValueError("needs a command")
        if self.transport != "stdio" and not self.url.lower().startswith(("http://", "https://")):
            raise ValueError("needs a url that starts with http:// or https://")
        return self


def unknown_keys(config: object, within: str = "") -> Iterator[tuple[str, str]]:
    """Each one's path, with a suggestion if a known key is close."""
    if isinstance(config, Config):
        for key in sorted((config.model_extra or {}).keys() - config.inert):
            yield within + key, suggestion(key, type(config).model_fields)
    if isinstance(config, Config | dict):
        for name, inner in (config if isinstance(config, dict) else vars(config)).items():
            yield from unknown_keys(inner, f"{within}{name}.")
