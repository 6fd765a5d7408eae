"""The typed definitions in a folder, each read once, and where each profile looks for them."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property, wraps
from typing import Any, ParamSpec, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from deputy.agents.declarations import Declarations
from deputy.cache import Cache
from deputy.faults import Json
from deputy.workflows.config import Category, CurrentProfile, McpServer, Profile
from deputy.workflows.endpoints import ITSELF, ApiType, Endpoint, PromptTemplate
from deputy.workflows.findings import Invalid, findings_of, invalid
from deputy.workflows.folder import Folder
from deputy.workflows.schedule import Slot, schedule
from deputy.workflows.snapshot import Snapshot
from deputy.workflows.workflow import Workflow, read_workflow

P = ParamSpec("P")
T = TypeVar("T")

DEFAULT_WORKFLOW = "_DefaultWorkflow"
IMPLICIT_PROFILE = "default"  # for a folder with no Users/
_CURRENT = "_current-user"
_MAX_KEPT = 10_000  # a name can come from a variable


def kept(look_up: Callable[P, T]) -> Callable[P, T]:
    """Caches on the instance, so that a replaced library takes its cache with it."""

    @wraps(look_up)
    def method(*args: P.args, **kwargs: P.kwargs) -> T:
        cache, key = vars(args[0]).setdefault("_kept", {}), (look_up, *args[1:], *kwargs.items())
        if key not in cache:
            if len(cache) > _MAX_KEPT:
                cache.clear()
            cache[key] = look_up(*args, **kwargs)
        return cast(T, cache[key])

    return method


def _plainly(url: str) -> str:
    url = url.lower().rstrip("/").removesuffix("/v1")
    return url.replace("//localhost", "//127.0.0.1").replace("//0.0.0.0", "//127.0.0.1")


class Library:
    def __init__(self, snapshot: Snapshot, own_urls: Sequence[str] = ()) -> None:
        self.snapshot = snapshot
        self.own_addresses = {ITSELF, *map(_plainly, own_urls)}
        self.folder = Folder(snapshot.files)
        self.declared = Declarations(snapshot.declared)

    @property
    def all_profiles(self) -> list[str]:
        return [name.lower() for name in self.folder.names_in("Users") if name.lower() != _CURRENT]

    @cached_property
    def profiles(self) -> list[str]:
        """Those in force."""
        if self.snapshot.profiles:
            return [*dict.fromkeys(name.lower() for name in self.snapshot.profiles)]
        if current := self.folder.path_of(f"Users/{_CURRENT}"):
            return [self.read(CurrentProfile, current).currentUser.lower()]
        return self.all_profiles or ([IMPLICIT_PROFILE] if self.snapshot.files else [])

    @kept
    def shelf(self, name: str) -> "Shelf":
        if name == IMPLICIT_PROFILE and not self.all_profiles:
            return Shelf(self, name, "", Profile(allowSharedWorkflows=True))
        path = self.folder.find("profile", name, "Users")
        return Shelf(self, name, path, self.read(Profile, path))

    @cached_property
    def home(self) -> "Shelf":
        """Where agents and flows find endpoints: the first profile's."""
        return self.shelf(self.profiles[0]) if self.profiles else Shelf(self, IMPLICIT_PROFILE, "", Profile())

    def read(self, kind: type[T], path: str) -> T:
        return cast(T, self._read(kind, path))

    @kept
    def workflow(self, path: str) -> Workflow:
        return read_workflow(path, self.folder.content(path))

    @kept
    def _read(self, kind: Any, path: str) -> Any:
        content = self.folder.content(path)
        if kind != Json and isinstance(content, dict):
            content.pop("$schema", None)  # for editors
        try:
            return TypeAdapter(kind).validate_python(content)
        except ValidationError as error:
            raise Invalid(*findings_of(error, path)) from None


class Libraries(Cache[tuple[str, str], Library]):
    """By environment and digest. The empty digest stands for no definitions."""

    def __init__(
        self, fetch: Callable[[str, str], Awaitable[Snapshot]], own_urls: Sequence[str] = ()
    ) -> None:
        async def load(key: tuple[str, str]) -> Library:
            return Library(await fetch(*key) if key[1] else Snapshot({}), own_urls)

        super().__init__(load, seconds=600)


class Shelf:
    """A library as one profile sees it. A name that it lacks raises Invalid."""

    def __init__(self, library: Library, name: str, file: str, profile: Profile) -> None:
        self.library = library
        self.name = name
        self.file = file
        self.profile = profile
        self._folder = library.folder
        self.endpoints = f"Endpoints/{profile.endpointConfigsSubDirectory}".rstrip("/")
        self.own_folder = profile.workflowConfigsSubDirectoryOverride or name
        self._own_name = (profile.customWorkflowOverride and profile.customWorkflow) or DEFAULT_WORKFLOW
        self._shared = profile.sharedWorkflowsSubDirectoryOverride or "_shared"
        self.shared_folder = f"Workflows/{self._shared}"

    @cached_property
    def shared_workflows(self) -> list[str]:
        """Those that clients may name."""
        if not self.profile.allowSharedWorkflows:
            return []
        found = (name.partition("/") for name in self._folder.names_in(self.shared_folder, 1))
        return sorted(
            folder
            for folder, _, name in found
            if name.lower() == DEFAULT_WORKFLOW.lower() and folder and folder[0] != "_"
        )

    def shared_workflow(self, name: str) -> Workflow:
        return self.workflow(DEFAULT_WORKFLOW, f"{self._shared}/{name}")

    @property
    def routes(self) -> bool:
        profile = self.profile
        return bool(
            profile.routingConfig and profile.categorizationWorkflow and not profile.customWorkflowOverride
        )

    @property
    def has_own_workflow(self) -> bool:
        return bool(self._folder.path_of(f"Workflows/{self.own_folder}/{self._own_name}"))

    def own_workflow(self) -> Workflow:
        """The one that runs when no shared workflow is named and no category fits."""
        return self.workflow(self._own_name)

    @kept
    def schedule(self, workflow: Workflow) -> list[Slot]:
        return schedule(workflow, self)

    @kept
    def workflow(self, name: str, folder: str = "") -> Workflow:
        return self.library.workflow(
            self._folder.find("workflow", name, f"Workflows/{folder or self.own_folder}")
        )

    @kept
    def endpoint(self, name: str) -> Endpoint:
        return self._get(Endpoint, "endpoint", name, self.endpoints)

    @kept
    def is_deputy(self, endpoint: str) -> bool:
        try:
            return bool(endpoint) and _plainly(self.endpoint(endpoint).endpoint) in self.library.own_addresses
        except Invalid:  # whatever calls it says what is wrong
            return False

    def check_not_deputy(self, endpoint: str) -> None:
        if self.is_deputy(endpoint):
            roles = "a backup, an agent's model or an embedder, or held to a schema"
            raise invalid(f"{endpoint!r} is Deputy itself, which cannot be {roles}.")

    @kept
    def api_type(self, name: str) -> ApiType:
        return self._get(ApiType, "API type", name, "ApiTypes")

    @kept
    def samplers(self, name: str) -> Json:
        """Those of the endpoint that a preset's name may really mean."""
        return self.endpoint(name).presetSamplers if self._folder.path_of(f"{self.endpoints}/{name}") else {}

    @kept
    def preset(self, name: str, kind: str) -> Json:
        own = self.profile.presetConfigsSubDirectoryOverride or self.name
        return self._get(Json, "preset", name, f"Presets/{kind}/{own}", f"Presets/{kind}")

    @kept
    def prompt_template(self, name: str = "") -> PromptTemplate:
        """With no name, the profile's."""
        if name := name or self.profile.chatPromptTemplateName:
            return self._get(PromptTemplate, "prompt template", name, "PromptTemplates")
        return PromptTemplate()

    @kept
    def schema(self, name: str) -> Json:
        own = self.profile.structuredOutputConfigsSubDirectory or self.name
        return self._get(Json, "schema", name, f"StructuredOutputs/{own}", "StructuredOutputs")

    @kept
    def mcp_server(self, name: str) -> McpServer:
        return self._get(McpServer, "MCP server", name, "MCPServers")

    @kept
    def categories(self) -> dict[str, Category]:
        return self._get(dict[str, Category], "routing file", self.profile.routingConfig, "Routing")

    def _get(self, kind: type[T], noun: str, name: str, *folders: str) -> T:
        return self.library.read(kind, self._folder.find(noun, name, *folders))
