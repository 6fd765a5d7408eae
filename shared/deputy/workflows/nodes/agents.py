"""Nodes that use Deputy's own tools, as the signed-in user and through the gate."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from deputy.faults import Fault
from deputy.workflows.agent_memory import AgentMemory
from deputy.workflows.config import Folded, Name
from deputy.workflows.library import Shelf
from deputy.workflows.node import Effectful, Link
from deputy.workflows.nodes.models import ModelNode
from deputy.workflows.scope import Scope
from deputy.workflows.templates import Nested

OnError = Annotated[Literal["raise", "return"], Folded]


class Agent(ModelNode, Effectful):
    """Lets a model call tools until it has an answer."""

    tools: list[Name] = []  # names, with * as a wildcard
    maxRounds: Annotated[int, Field(ge=1)] | None = None
    memory: AgentMemory = AgentMemory()
    maxResponseSizeInTokens: int = 4096

    def links(self, shelf: Shelf) -> Iterator[Link]:
        yield from super().links(shelf)
        yield "endpointName", partial(shelf.check_not_deputy, self.endpointName)

    async def run(self, scope: Scope) -> object:
        call = self.prepare(scope, scope.context.conversation)
        return await scope.host.converse(scope, self, call.system, call.prompt)


class Tool(Effectful):
    """Calls one tool, and outputs its result as JSON."""

    tool: Name
    arguments: Nested = {}
    onError: OnError = "raise"

    async def run(self, scope: Scope) -> object:
        result = await scope.host.call_tool(scope, self.tool, scope.render_all(self.arguments))
        if result.is_error and self.onError == "raise":
            raise Fault(424, "ERR_TOOL_FAILED", f"{self.tool} failed with {result.text}")
        return result.text
