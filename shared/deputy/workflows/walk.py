"""Follows a workflow through all that it runs, without running it, and notes what is wrong."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from deputy.faults import Json
from deputy.workflows.config import unknown_keys
from deputy.workflows.findings import Finding, Invalid, suggestion
from deputy.workflows.library import Library, Shelf
from deputy.workflows.node import Node
from deputy.workflows.survey import Use
from deputy.workflows.templates import Template, templates_in
from deputy.workflows.variables import CLOCK, CONVERSATION, category_variables
from deputy.workflows.workflow import Workflow, read_node

ANY_INPUTS = dict.fromkeys(f"agent{number}Input" for number in range(1, 100)) | category_variables({})
_BUILT_IN = {*CLOCK, *CONVERSATION, "Discussion_Id", "time_context_summary"}


class Walk:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._visited: set[tuple[str, str, str]] = set()
        self.found: set[Finding] = set()

    @contextmanager
    def at(self, file: str, field: str) -> Iterator[None]:
        try:
            yield
        except Invalid as invalid:
            self.found |= {f if f.file else Finding(file, field, f.message) for f in invalid.findings}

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
                self._use(Use(shelf, self._readable(first.file), ANY_INPUTS), [])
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
