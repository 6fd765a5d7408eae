"""The shape of a workflow: which nodes wait for which, and what they run. None of their text is in it."""

from pathlib import PurePosixPath

from msgspec import Struct

from deputy.workflows.library import DEFAULT_WORKFLOW, Shelf
from deputy.workflows.nodes.agents import Tool
from deputy.workflows.workflow import Workflow


class OutlineBranch(Struct, frozen=True):
    part: int  # the position of the workflow that it runs
    when: str  # the value that chooses it, if one does


class OutlineNode(Struct, frozen=True):
    type: str
    title: str
    after: list[int]  # the nodes that it waits for, less those that they wait for
    responds: bool
    runs: list[OutlineBranch]


class Outline(Struct, frozen=True):
    name: str
    nodes: list[OutlineNode]


class Outliner:
    """Collects a workflow, first, and those that it leads to, each once."""

    def __init__(self, shelf: Shelf) -> None:
        self.parts: list[Outline] = []
        self._shelf = shelf
        self._positions: dict[Workflow, int] = {}

    def add_model(self, shared: str) -> None:
        """A shared workflow, or with no name, whatever the profile runs."""
        if shared:
            self.add(self._shelf.shared_workflow(shared))
        elif self._shelf.routes:
            self._add_routing()
        else:
            self.add(self._shelf.own_workflow())

    def add(self, workflow: Workflow) -> int:
        if workflow in self._positions:
            return self._positions[workflow]
        self._positions[workflow] = len(self.parts)
        self.parts.append(outline := Outline(_name(workflow), []))
        before: list[set[int]] = []  # for each node, all that must have ended
        for position, (node, slot) in enumerate(
            zip(workflow.nodes, self._shelf.schedule(workflow), strict=True)
        ):
            implied = set[int]().union(*(before[other] for other in slot.waits_for))
            before.append(implied | slot.waits_for)
            runs = [
                OutlineBranch(
                    self.add(self._shelf.workflow(child.name, child.folder)), child.field.partition(".")[2]
                )
                for child in node.children()
            ]
            title = node.title or node.agentName or (node.tool if isinstance(node, Tool) else "")
            after, responds = sorted(slot.waits_for - implied), position == workflow.responder
            outline.nodes.append(OutlineNode(type(node).__name__, title, after, responds, runs))
        return self._positions[workflow]

    def _add_routing(self) -> None:
        shelf = self._shelf
        self.parts.append(outline := Outline(shelf.name, []))
        sorter = OutlineBranch(self.add(shelf.workflow(shelf.profile.categorizationWorkflow)), "")
        routes = [
            OutlineBranch(self.add(shelf.workflow(one.workflow)), name)
            for name, one in shelf.categories().items()
        ]
        if shelf.has_own_workflow:
            routes.append(OutlineBranch(self.add(shelf.own_workflow()), "default"))
        outline.nodes.append(OutlineNode("Categorization", "", [], False, [sorter]))
        outline.nodes.append(OutlineNode("Routing", "", [0], True, routes))


def _name(workflow: Workflow) -> str:
    path = PurePosixPath(workflow.file)
    return path.parent.name if path.stem.lower() == DEFAULT_WORKFLOW.lower() else path.stem
