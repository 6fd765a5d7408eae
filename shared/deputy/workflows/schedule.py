"""Which nodes must wait for which, for the result to be that of running them in order."""

from typing import TYPE_CHECKING, NamedTuple

from deputy.workflows.node import Node
from deputy.workflows.workflow import Workflow

if TYPE_CHECKING:
    from deputy.workflows.library import Shelf


class Slot(NamedTuple):
    reads: set[int]
    waits_for: set[int]


def has_effects(workflow: Workflow, shelf: "Shelf") -> bool:
    return any(_is_ordered(node, shelf, set()) for node in workflow.nodes)


def schedule(workflow: Workflow, shelf: "Shelf") -> list[Slot]:
    slots: list[Slot] = []
    barrier: set[int] = set()
    for position, node in enumerate(workflow.nodes):
        reads = workflow.reads(position, shelf.profile.userWideWorkflowVariables)
        is_ordered = _is_ordered(node, shelf, set())
        slots.append(Slot(reads, set(range(position)) if is_ordered else reads | barrier))
        if is_ordered or position == workflow.responder:  # nothing later competes with the answer
            barrier = {position}
    return slots


def _is_ordered(node: Node, shelf: "Shelf", seen: set[Workflow]) -> bool:
    if node.has_effects or node.may_call_deputy(shelf):
        return True
    children = {shelf.workflow(child.name, child.folder) for child in node.children()} - seen
    seen |= children
    return any(_is_ordered(n, shelf, seen) for child in children for n in child.nodes)
