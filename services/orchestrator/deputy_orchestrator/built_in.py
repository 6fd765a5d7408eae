"""The workflows that need no workflow file."""

from typing import cast

import msgspec

from deputy.agents.personas import Agent
from deputy.faults import Fault, Json
from deputy.messages.knowledge import EMBED
from deputy.messages.runs import ASSISTANT, BUILDER, CALL, LEARN, REMEMBER, TITLE
from deputy.messages.toolrunner import FlowOutcome, NoteFlow
from deputy.workflows.library import Library
from deputy.workflows.node import Node
from deputy.workflows.scope import Scope
from deputy.workflows.workflow import Workflow
from deputy_orchestrator.memory.knowledge import EmbedPassages
from deputy_orchestrator.memory.learning import Learn
from deputy_orchestrator.memory.remembering import Remember
from deputy_orchestrator.personas import persona
from deputy_orchestrator.player import Player
from deputy_orchestrator.run import TurnOver
from deputy_orchestrator.titles import Title
from deputy_orchestrator.tools import FLOW, call_tool


class Call(Node, named=""):
    """One tool call through the gate. It answers with `{text, isError}`."""

    async def run(self, scope: Scope) -> str:
        player = cast(Player, scope.host)
        asked = msgspec.json.decode(player.run.request.options, type=Json)
        arguments, is_withheld = msgspec.json.encode(asked["arguments"]).decode(), "withheld" in asked

        async def note(outcome: FlowOutcome) -> None:
            if (run := player.run).after_plan and asked["tool"].startswith(FLOW):
                await run.bus.ask(NoteFlow(run.origin, run.after_plan, outcome))

        try:
            result = await call_tool(player, scope, asked["tool"], arguments, is_withheld=is_withheld)
        except TurnOver as over:
            if plan := over.ending.plan:
                await note(FlowOutcome("pending_approval", pendingActionId=plan.id))
            elif over.ending.stop == "length":
                await note(FlowOutcome("failed", "An agent in the flow reached its limit of model calls."))
            raise
        except Fault as fault:
            await note(FlowOutcome("failed", f"{fault.problem.code}: {fault}"))
            raise
        await note(FlowOutcome("failed" if result.is_error else "done", result.text))
        return msgspec.json.encode({"text": result.text, "isError": result.is_error}).decode()


_OWN = {
    TITLE: Workflow(TITLE, [Title()]),
    EMBED: Workflow(EMBED, [EmbedPassages()]),
    LEARN: Workflow(LEARN, [Learn()]),
    REMEMBER: Workflow(REMEMBER, [Remember()]),
    CALL: Workflow(CALL, [Call()]),
}


def built_in(name: str, library: Library) -> Workflow | None:
    """One of Deputy's own, or an agent, which hides a profile of the same name."""
    if agent := library.declared.get(Agent, name):
        return persona(name, agent.model.endpoint or "")
    return persona(name, "") if name in (ASSISTANT, BUILDER) else _OWN.get(name)
