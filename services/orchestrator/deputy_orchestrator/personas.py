"""Plays a declared agent. The assistant and the Builder are two of them."""

import asyncio
from datetime import datetime
from functools import lru_cache
from typing import cast

import msgspec

from deputy.agents import personas
from deputy.chat import SystemMessage
from deputy.faults import Json
from deputy.identity import Caller, Tier
from deputy.messages.agents import GetKit
from deputy.messages.runs import ASSISTANT
from deputy.workflows.agent_memory import ShortTerm
from deputy.workflows.nodes.agents import Agent
from deputy.workflows.scope import Scope
from deputy.workflows.transcript import message_of
from deputy.workflows.workflow import Workflow
from deputy_orchestrator.agent import AgentLoop
from deputy_orchestrator.memory.recalling import notes_for, user_notes
from deputy_orchestrator.player import Player, over_budget

_TIERS = {Tier.SUPER: "a super user", Tier.ADMIN: "an admin", Tier.REGULAR: "a regular user"}


class Persona(Agent, named=""):
    """It takes the client's instructions, tools and sampling settings as they come."""

    async def run(self, scope: Scope) -> object:
        player = cast(Player, scope.host)
        run, runtime, is_asked_directly = player.run, player.runtime, scope.frame.depth == 0
        request, caller = run.request, run.order.caller
        question = GetKit(caller.credential, run.definitions, self.agentName, request.context, request.skill)
        kit = await runtime.kit(caller, question)
        declared, node, sampling = _settings(kit.agent, runtime.model.max_history)
        run.about |= {"skills": kit.skills, "definitions": run.definitions}

        spoken = request.messages if is_asked_directly else [*map(message_of, scope.context.conversation)]
        messages = [message for message in spoken if not isinstance(message, SystemMessage)]
        asked = messages[-1].text if messages else ""
        scope.input["lastMessage"] = [[asked]]
        notes = await notes_for(player, user_notes(player), asked) if declared.name == ASSISTANT else ""
        system = (message.text for message in spoken if isinstance(message, SystemMessage))
        instructions = "\n\n".join(filter(None, (kit.instructions, *system, _who(caller), notes)))
        options = sampling | (msgspec.json.decode(request.options, type=Json) if is_asked_directly else {})

        timer = _guard(player, declared.guardrails)
        try:
            async with runtime.backends.using(declared.model) as backend:
                loop = AgentLoop(player, scope, node, kit.tools, backend)
                return await loop.play(instructions, messages, options, node.memory.shortTerm)
        finally:
            if timer:
                timer.cancel()


@lru_cache(maxsize=1024)
def persona(name: str, endpoint: str) -> Workflow:
    return Workflow(name, [Persona(agentName=name, endpointName=endpoint)])


@lru_cache(maxsize=1024)
def _settings(declaration: str, max_history: int) -> tuple[personas.Agent, Agent, Json]:
    """The declaration, the node that it comes to, and its sampling under OpenAI's names."""
    declared = personas.Agent.model_validate_json(declaration)
    model, memory, rounds = declared.model, declared.memory, declared.planning.maxIterations
    node = Agent(
        agentName=f"agent {declared.name}", endpointName=model.endpoint or "", memory=memory, maxRounds=rounds
    )
    if declared.name == ASSISTANT:  # which the AI_* settings govern
        window = memory.model_copy(update={"shortTerm": ShortTerm(maxMessages=max_history)})
        node = node.model_copy(update={"memory": window, "maxRounds": None})
    if model.maxTokens:
        node = node.model_copy(update={"maxResponseSizeInTokens": model.maxTokens})
    sampling = {"temperature": model.temperature, "top_p": model.topP, "max_tokens": model.maxTokens}
    return declared, node, {name: value for name, value in sampling.items() if value is not None}


def _guard(player: Player, limits: personas.Guardrails) -> asyncio.TimerHandle | None:
    if tokens := limits.maxTokensPerInvocation:
        player.token_limit = min(player.token_limit, (tokens, "maxTokensPerInvocation"))
    if seconds := limits.maxExecutionTimeSec:
        late = over_budget(f"{seconds:g} seconds", "maxExecutionTimeSec")
        return asyncio.get_running_loop().call_later(seconds, player.run.cancel, late)
    return None


def _who(caller: Caller) -> str:
    name, nickname = (msgspec.json.encode(text).decode() for text in (caller.username, caller.nickname))
    today = datetime.now().astimezone().date()
    who = f"The user is {name} (nickname {nickname}, id {caller.user}), {_TIERS[caller.tier]}."
    return f"{who} Today is {today}."
