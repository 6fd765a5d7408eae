"""What can be known of a workflow without running it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from deputy.faults import Json
from deputy.workflows.findings import Invalid
from deputy.workflows.library import Shelf
from deputy.workflows.node import Child, Node
from deputy.workflows.nodes.images import ImageProcessor
from deputy.workflows.nodes.memory import MemoryNode
from deputy.workflows.nodes.models import ModelNode
from deputy.workflows.templates import Unknown, text_of
from deputy.workflows.workflow import Workflow


class Use(NamedTuple):
    """A workflow as one caller runs it."""

    shelf: Shelf
    workflow: Workflow
    given: Json  # its inputs: none for one that only a run can tell

    def node(self, position: int) -> Node:
        value_of = partial(self.workflow.early_value, inputs=self.given, profile=self.shelf.profile)
        return self.workflow.nodes[position].resolved(value_of)

    def of(self, child: Child) -> "Use":
        given: Json = {}
        for number, template in enumerate(child.inputs, 1):
            given[f"agent{number}Input"] = None
            with suppress(Unknown, Invalid):
                if template is not None and "{" not in (text := text_of(template.format(self._look_up))):
                    given[f"agent{number}Input"] = text
        return Use(self.shelf, self.shelf.workflow(child.name, child.folder), given)

    def _look_up(self, name: str) -> object:
        if (value := self.workflow.early_value(name, self.given, self.shelf.profile)) is None:
            raise KeyError(name)
        return value


def answering_model(shelf: Shelf, workflow: Workflow) -> ModelNode | None:
    """The node that writes the answer or, failing that, the last that writes anything."""
    return next(_models(Use(shelf, workflow, {}), set()), None)


def _models(use: Use, seen: set[Workflow]) -> Iterator[ModelNode]:
    workflow = use.workflow
    if workflow in seen:
        return
    seen.add(workflow)
    for position in sorted(range(len(workflow.nodes)), key=lambda n: (n != workflow.responder, -n)):
        node = use.node(position)
        if (
            isinstance(node, ModelNode)
            and not isinstance(node, ImageProcessor | MemoryNode)
            and "{" not in node.endpointName
        ):
            yield node
        for child in node.children():
            yield from _models(use.of(child), seen)
