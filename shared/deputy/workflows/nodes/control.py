"""Nodes that run other workflows, or decide whether this one goes on."""

import asyncio
from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
from pydantic import Field

from deputy.tasks import in_order
from deputy.workflows.config import Config, Folded, Name
from deputy.workflows.findings import invalid, suggestion
from deputy.workflows.node import Child, Effectful, Node
from deputy.workflows.nodes.text import unfenced
from deputy.workflows.schedule import has_effects
from deputy.workflows.scope import Scope
from deputy.workflows.templates import EMPTY, Template


class Overrides(Config):
    """Prompts for the child's first node that has any."""

    firstNodeSystemPromptOverride: Template = EMPTY
    firstNodePromptOverride: Template = EMPTY
    systemPromptOverride: Template = EMPTY
    promptOverride: Template = EMPTY

    def rendered(self, scope: Scope) -> dict[str, Template]:
        """Still templates, since the child fills in its own variables."""
        given = {
            "systemPrompt": self.firstNodeSystemPromptOverride or self.systemPromptOverride,
            "prompt": self.firstNodePromptOverride or self.promptOverride,
        }
        return {key: Template(parts, key) for key, value in given.items() if (parts := scope.parts(value))}


class Parent(Node, named=""):
    workflowUserFolderOverride: Name = ""
    scoped_variables: list[Template] = []

    def child(self, field: str, name: str, *, own_inputs: int = 0, is_certain: bool = True) -> Child:
        inputs = [*[None] * own_inputs, *self.scoped_variables]
        return Child(field, name, self.workflowUserFolderOverride, inputs, is_certain)

    async def hand_over(self, scope: Scope, name: str, overrides: Overrides | None) -> object:
        workflow = scope.shelf.workflow(name, self.workflowUserFolderOverride)
        inputs, prompts = (
            scope.render_all(self.scoped_variables),
            overrides.rendered(scope) if overrides else None,
        )
        return await scope.play(workflow, inputs, responds=True, overrides=prompts)


class CustomWorkflow(Parent, Overrides):
    """Runs another workflow."""

    workflowName: Name

    def children(self) -> list[Child]:
        return [self.child("workflowName", self.workflowName)]

    async def run(self, scope: Scope) -> object:
        return await self.hand_over(scope, self.workflowName, self)


class ConditionalCustomWorkflow(Parent):
    """Runs the workflow that a value chooses."""

    conditionalKey: Template = EMPTY
    conditionalWorkflows: dict[str, Name] = {}
    routeOverrides: dict[str, Overrides] = {}
    UseDefaultContentInsteadOfWorkflow: Template | None = None

    def children(self) -> list[Child]:
        routes = self.conditionalWorkflows.items()
        return [self.child(f"conditionalWorkflows.{key}", name, is_certain=False) for key, name in routes]

    def warnings(self) -> Iterator[tuple[str, str]]:
        keys = {key.strip().lower() for key in self.conditionalWorkflows}
        for key in self.routeOverrides:
            if not keys & {key.strip().lower(), "default"}:
                yield f"routeOverrides.{key}", f"No route has this value.{suggestion(key, keys)}"

    async def run(self, scope: Scope) -> object:
        value = scope.render(self.conditionalKey).strip().lower()
        routes = {key.strip().lower(): name for key, name in self.conditionalWorkflows.items()}
        if value not in routes and self.UseDefaultContentInsteadOfWorkflow is not None:
            return scope.render(self.UseDefaultContentInsteadOfWorkflow)
        if not (name := routes.get(value) or routes.get("default")):
            raise invalid(f"No route fits {value[:100]!r}, and there is no default.", "conditionalWorkflows")
        overrides = next((o for key, o in self.routeOverrides.items() if key.strip().lower() == value), None)
        return await self.hand_over(scope, name, overrides)


class ForEach(Parent):
    """Runs a workflow for each item, which is its first input."""

    items: Template
    splitOn: Annotated[str, Field(min_length=1)] | None = None  # without it, `items` is a JSON array
    workflowName: Name
    concurrency: Annotated[int, Field(ge=1, le=100)] = 4
    outputFormat: Annotated[Literal["text", "json"], Folded] = "text"
    delimiter: str = "\n\n"

    def children(self) -> list[Child]:
        return [self.child("workflowName", self.workflowName, own_inputs=1, is_certain=False)]

    async def run(self, scope: Scope) -> object:
        workflow = scope.shelf.workflow(self.workflowName, self.workflowUserFolderOverride)
        items, inputs = self._items(scope.render(self.items)), scope.render_all(self.scoped_variables)
        scope.host.afford(len(items))
        slots = asyncio.Semaphore(1 if has_effects(workflow, scope.shelf) else self.concurrency)

        async def play(item: str) -> object:
            await slots.acquire()  # in order, so each item gets the same step name in every replay
            output = await scope.play(workflow, [item, *inputs])
            slots.release()  # not after a failure: no later item may start
            return output

        outputs = await in_order([asyncio.create_task(play(item)) for item in items])
        if self.outputFormat == "json":
            return msgspec.json.encode(outputs).decode()
        return self.delimiter.join(str(output) for output in outputs)

    def _items(self, text: str) -> list[str]:
        if self.splitOn:
            return [item for piece in text.split(self.splitOn) if (item := piece.strip())]
        try:
            items = msgspec.json.decode(unfenced(text), type=list[object])
        except (msgspec.DecodeError, RecursionError) as error:
            raise invalid(f"It is not a JSON array ({error}). Set splitOn for plain text.", "items") from None
        return [item if isinstance(item, str) else msgspec.json.encode(item).decode() for item in items]


class WorkflowLock(Effectful):
    """Ends the run here if another of the same user's is past this point."""

    workflowLockId: Name

    async def run(self, scope: Scope) -> None:
        await scope.frame.cleanup.enter_async_context(scope.host.lock(scope, self.workflowLockId))
