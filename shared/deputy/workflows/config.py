"""What the files in a definitions folder share, and the small kinds. Fields are spelt as in the files."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from deputy.faults import Json
from deputy.workflows.findings import suggestion


def folded(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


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


class NullIsDefault(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given


class Config(NullIsDefault):
    """Unknown keys are kept, for `deputy check` to report."""

    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True, defer_build=True)
    inert: ClassVar[tuple[str, ...]] = ()  # keys that WilmerAI's own files have, and that it ignores too

    description: str = ""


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
