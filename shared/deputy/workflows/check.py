"""Finds everything that is wrong with a definitions folder, with no server."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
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
from deputy.workflows.config import (
    ApiType,
    Category,
    Endpoint,
    McpServer,
    Profile,
    PromptTemplate,
    unknown_keys,
)
from deputy.workflows.findings import Finding, Invalid, suggestion
from deputy.workflows.folder import fold
from deputy.workflows.library import Library, Shelf
from deputy.workflows.node import Node
from deputy.workflows.nodes.programs import check_script
from deputy.workflows.survey import Use
from deputy.workflows.templates import Template, templates_in
from deputy.workflows.variables import CLOCK, CONVERSATION, category_variables
from deputy.workflows.workflow import Workflow, read_node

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
_ANY_INPUTS = dict.fromkeys(f"agent{number}Input" for number in range(1, 100)) | category_variables({})
_BUILT_IN = {*CLOCK, *CONVERSATION, "Discussion_Id", "time_context_summary"}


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


class Checker:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._visited: set[tuple[str, str, str]] = set()
        self._shelves: list[Shelf] = []
        self.found: set[Finding] = set()

    @contextmanager
    def at(self, file: str, field: str) -> Iterator[None]:
        try:
            yield
        except Invalid as invalid:
            self.found |= {f if f.file else Finding(file, field, f.message) for f in invalid.findings}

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
                self._use(Use(shelf, workflow, _ANY_INPUTS), [])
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

    def _entry(
        self, shelf: Shelf, file: str, field: str, find: Callable[[], Workflow], given: Json | None = None
    ) -> None:
        with self.at(file, field), self._even_if_broken(shelf):
            self._use(Use(shelf, find(), given or {}), [])

    @contextmanager
    def _even_if_broken(self, shelf: Shelf) -> Iterator[None]:
        """One bad node must not hide what is wrong with the others."""
        try:
            yield
        except Invalid as invalid:
            first = invalid.findings[0]
            if first.field.startswith("nodes[") and (shelf.name, first.file, "") not in self._visited:
                self._visited.add((shelf.name, first.file, ""))
                self._use(Use(shelf, self._readable(first.file), _ANY_INPUTS), [])
            raise

    def _readable(self, file: str) -> Workflow:
        """With a stand-in for each node that cannot be read."""
        content = self._library.folder.content(file)
        variables = content if isinstance(content, dict) else {"nodes": content}
        if not isinstance(variables.get("nodes"), list):
            return self._library.workflow(file)
        nodes = [Node() for _ in variables["nodes"]]
        for position, given in enumerate(variables["nodes"]):
            with self.at(file, ""):
                nodes[position] = read_node(file, position, given)
        return Workflow(file, nodes, variables)

    def _use(self, use: Use, callers: list[tuple[str, bool]]) -> None:
        """`callers` are the files on the way here, each with whether it is certain to call the next."""
        file, key = use.workflow.file, (use.shelf.name, use.workflow.file, json.dumps(use.given))
        if key in self._visited:
            return
        self._visited.add(key)
        for position in range(len(use.workflow.nodes)):
            node, place = use.node(position), f"nodes[{position}]"
            self._node(use, position, node, (file, f"{place}."), callers)
            with self.at(file, place):
                for source, aide in node.aides(use.shelf):
                    self._keys(source, "", aide)
                    self._node(use, position, aide, (source, ""), callers)

    def _node(
        self, use: Use, position: int, node: Node, where: tuple[str, str], callers: list[tuple[str, bool]]
    ) -> None:
        """`where` is the file that it is written in, and what its fields' names begin with."""
        file, place = where
        for field, warning in node.warnings():
            self._warn(file, place + field, warning)
        for field, look_up in node.links(use.shelf):
            with self.at(file, place + field):
                look_up()
        self._variables(use, position, node, file, place)
        for child in node.children():
            way = [*callers, (use.workflow.file, child.is_certain)]
            with self.at(file, place + child.field), self._even_if_broken(use.shelf):
                if not self._loops(used := use.of(child), way, place + child.field):
                    self._use(used, way)

    def _loops(self, use: Use, way: list[tuple[str, bool]], field: str) -> bool:
        files = [file for file, _ in way]
        if use.workflow.file not in files:
            return False
        start = files.index(use.workflow.file)
        if all(is_certain for _, is_certain in way[start:]):
            cycle = " > ".join([*files[start:], use.workflow.file])
            self.found.add(Finding(files[-1], field, f"These run each other for ever: {cycle}."))
        return True

    def _variables(self, use: Use, position: int, node: Node, file: str, place: str) -> None:
        authored = use.shelf.profile.userWideWorkflowVariables | use.workflow.variables
        known = {*_BUILT_IN, *authored, *use.given, *(f"agent{n + 1}Output" for n in range(position))}
        for template in templates_in(node):
            field = place + template.field
            with self.at(file, field):
                unknown = [name for name in template.names(jinja=node.jinja2) if name not in known]
                if unknown and "Override" in template.field:  # the child fills in what it knows
                    unknown = [name for name in unknown if not _known_below(name, node, use.shelf)]
                if unknown:
                    self._warn(file, field, _unknown(unknown[0], known, jinja=node.jinja2))
                elif not node.jinja2:
                    template.check_syntax()
        for key, written in node.early.items():
            for name in Template([written]).names(jinja=False):
                if name not in authored and name not in use.given:
                    message = f"{name!r} is not an input or a variable of the file's own, as it must be here."
                    self._warn(file, place + key, message + suggestion(name, [*authored, *use.given]))

    def _keys(self, file: str, within: str, config: object) -> None:
        for path, hint in unknown_keys(config, within):
            self._warn(file, path, f"This key is unknown, and does nothing.{hint}")

    def _warn(self, file: str, field: str, message: object) -> None:
        if message:
            self.found.add(Finding(file, field, str(message), is_error=False))


def _known_below(name: str, node: Node, shelf: Shelf) -> bool:
    children = (shelf.workflow(child.name, child.folder) for child in node.children())
    with suppress(Invalid):  # a child that cannot be read has its own finding
        return bool(re.fullmatch(r"agent\d+(In|Out)put", name)) or any(name in c.variables for c in children)
    return True


def _unknown(name: str, known: set[str], *, jinja: bool) -> str:
    effect = "it is empty" if jinja else "the whole text is used as written"
    if name.startswith("agent") and name.endswith("Output"):
        hint = " A node sees only the outputs of earlier ones."
    else:
        hint = suggestion(name, known) or ("" if jinja else " Write {{ and }} for literal braces.")
    return f"{name[:60]!r} is not a variable here, so {effect}.{hint}"
