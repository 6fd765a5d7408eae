"""There is one engine: a workflow is a list of nodes, and an agent is a workflow with one node."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from deputy.messages.runs import Ending
from deputy_orchestrator.run import Run


class Node(Protocol):
    async def play(self, run: Run, path: str) -> Ending:
        """Names its steps from `path`, and repeats none that the run already has."""


@dataclass(frozen=True)
class Workflow:
    nodes: Sequence[Node]

    async def play(self, run: Run) -> Ending:
        ending = Ending()
        for position, node in enumerate(self.nodes):
            ending = await node.play(run, str(position))
            if ending.plan or ending.client_calls:  # the turn is now someone else's
                break
        return ending
