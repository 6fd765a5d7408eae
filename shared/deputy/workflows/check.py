"""Finds everything that is wrong with a definitions folder, with no server."""

import re
from functools import partial
from typing import Any

from msgspec.structs import replace

from deputy.agents.base import Declaration
from deputy.agents.check import check_declarations
from deputy.agents.flows import Flow
from deputy.agents.kinds import KINDS as DECLARED
from deputy.agents.outside_actions import ScriptAction
from deputy.agents.personas import Agent
from deputy.faults import Json
from deputy.workflows.config import Category, McpServer, Profile, unknown_keys
from deputy.workflows.endpoints import ApiType, Endpoint, PromptTemplate
from deputy.workflows.findings import Finding, suggestion
from deputy.workflows.folder import fold
from deputy.workflows.library import Library, Shelf
from deputy.workflows.nodes.programs import check_script
from deputy.workflows.survey import Use
from deputy.workflows.variables import category_variables
from deputy.workflows.walk import ANY_INPUTS, Walk
from deputy.workflows.workflow import Workflow

KINDS: dict[str, Any] = {
    "Users": Profile,
    "Endpoints": Endpoint,
    "ApiTypes": ApiType,
    "PromptTemplates": PromptTemplate,
    "MCPServers": McpServer,
    "Routing": dict[str, Category],
    "Presets": Json,
    "StructuredOutputs": Json,
}
_FOLDERS = [*KINDS, "Workflows", "Knowledge", *(kind.folder for kind in DECLARED.values())]


def check(library: Library) -> list[Finding]:
    """An error that only a profile not in force can meet is a warning."""
    checker, others = _in_force(library), Checker(library)
    checker.every_file()
    for name in library.all_profiles:
        others.profile(name)
    found = checker.found | {replace(f, is_error=False) for f in others.found - checker.found}
    return sorted(found, key=_place)


def blocking(library: Library) -> list[Finding]:
    """The errors that a request could run into."""
    return sorted((finding for finding in _in_force(library).found if finding.is_error), key=_place)


def errors_in(library: Library, file: str, declaration: Declaration) -> list[Finding]:
    """Those that it would have in the library's folder."""
    checker = Checker(library)
    checker.declaration(file, declaration)
    return sorted((finding for finding in checker.found if finding.is_error), key=_place)


def _in_force(library: Library) -> "Checker":
    checker = Checker(library)
    with checker.at("", ""):
        for name in library.profiles:
            checker.profile(name)
        checker.declarations()
    return checker


def _place(finding: Finding) -> tuple[object, ...]:
    return not finding.is_error, finding.file, re.sub(r"\d+", lambda n: n[0].zfill(6), str(finding))


class Checker(Walk):
    """Says where to begin: at every file, at the declarations, or at a profile."""

    def __init__(self, library: Library) -> None:
        super().__init__(library)
        self._shelves: list[Shelf] = []

    def every_file(self) -> None:
        folder = self._library.folder
        kinds = {name.lower(): kind for name, kind in KINDS.items()}
        for path, *twins in folder.named.values():
            self._warn(path, "", twins and f"{twins[0]} has the same name. Keep one of them.")
            top = path.partition("/")[0].lower()
            with self.at(path, ""):
                if top == "workflows":
                    content = folder.content(path)
                    if isinstance(content, list) or not isinstance(content, dict) or "nodes" in content:
                        self._workflow_file(self._readable(path))
                elif top in kinds and "_current-user" not in path.lower():
                    self._keys(path, "", self._library.read(kinds[top], path))
                elif (
                    "/" in path
                    and top not in map(str.lower, _FOLDERS)
                    and (hint := suggestion(top, _FOLDERS))
                ):
                    self._warn(path, "", f"Nothing reads this folder.{hint}")

    def declarations(self) -> None:
        findings, sound = check_declarations(self._library.folder)
        self.found.update(findings)
        for file, declaration in sound:
            self.declaration(file, declaration)

    def declaration(self, file: str, declaration: Declaration) -> None:
        shelf = self._library.home
        if isinstance(declaration, Flow):
            workflow = Workflow(file, declaration.workflow.nodes)
            self._use(Use(shelf, workflow, dict.fromkeys(value.name for value in declaration.inputs)), [])
            for position, node in enumerate(workflow.nodes):
                unknown = unknown_keys(node, f"nodes[{position}].")
                self.found.update(Finding(file, key, "This key is unknown.") for key, _ in unknown)
        elif isinstance(declaration, ScriptAction):
            with self.at(file, "target"):
                check_script(declaration.target, shelf)
        elif isinstance(declaration, Agent) and declaration.model.endpoint:
            with self.at(file, "model.endpoint"):
                shelf.endpoint(declaration.model.endpoint)

    def _workflow_file(self, workflow: Workflow) -> None:
        """One that nothing runs yet is checked for the profile whose folder it is in."""
        for position, node in enumerate(workflow.nodes):
            self._keys(workflow.file, f"nodes[{position}].", node)
        for name, value in workflow.variables.items():
            if isinstance(value, list) and name != "access" and (hint := suggestion(name, ["access"], 0.8)):
                self._warn(workflow.file, name, f"This is only a variable, and guards nothing.{hint}")
        is_new = all(file != workflow.file for _, file, _ in self._visited)
        for shelf in self._shelves:
            if is_new and fold(workflow.file).startswith(fold(f"Workflows/{shelf.own_folder}/")):
                self._use(Use(shelf, workflow, ANY_INPUTS), [])
            elif is_new and fold(workflow.file).rpartition("/")[0] == fold(shelf.shared_folder):
                self._warn(
                    workflow.file, "", "Nothing runs it. Clients can name only a NAME/_DefaultWorkflow."
                )

    def profile(self, name: str) -> None:
        with self.at("", ""):
            shelf = self._library.shelf(name)
            profile, file = shelf.profile, shelf.file
            self._shelves.append(shelf)
            for flow in shelf.shared_workflows:
                self._entry(shelf, file, "allowSharedWorkflows", partial(shelf.shared_workflow, flow))
            if profile.customWorkflowOverride and profile.customWorkflow:
                self._entry(shelf, file, "customWorkflow", shelf.own_workflow)
            elif shelf.routes:
                with self.at(file, "routingConfig"):
                    self._routes(shelf)
            elif shelf.has_own_workflow or (file and not shelf.shared_workflows):
                self._entry(shelf, file, "", shelf.own_workflow)

    def _routes(self, shelf: Shelf) -> None:
        profile, categories = shelf.profile, shelf.categories()
        find, given = partial(shelf.workflow, profile.categorizationWorkflow), category_variables(categories)
        self._entry(shelf, shelf.file, "categorizationWorkflow", find, given)
        file = self._library.folder.find("routing file", profile.routingConfig, "Routing")
        for name, category in categories.items():
            self._entry(shelf, file, f"{name}.workflow", partial(shelf.workflow, category.workflow))
        if shelf.has_own_workflow:
            self._entry(shelf, shelf.file, "", shelf.own_workflow)
        else:
            self._warn(
                shelf.file, "", "It has no _DefaultWorkflow, so a request that fits no category fails."
            )
