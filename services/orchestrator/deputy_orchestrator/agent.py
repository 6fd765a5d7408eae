"""The agent loop: ask the model, run the tools it calls, and ask again."""

from dataclasses import dataclass, replace
from functools import partial

import msgspec

from deputy.chat import ChatMessage, SystemMessage, ToolResult, UserMessage
from deputy.faults import Fault, Json
from deputy.messages.agents import GetKit, Tool
from deputy.messages.runs import Ending
from deputy.workflows.agent_memory import ShortTerm
from deputy.workflows.nodes.agents import Agent
from deputy.workflows.nodes.models import Generation
from deputy.workflows.scope import Scope
from deputy.workflows.templates import EMPTY as NO_PROMPT
from deputy.workflows.transcript import entry_of, message_of
from deputy_orchestrator import notices
from deputy_orchestrator.handover import handed_over, with_own_calls
from deputy_orchestrator.history import repaired, with_secrets_hidden
from deputy_orchestrator.memory.recalling import long_term_for
from deputy_orchestrator.memory.remembering import name_of, remember
from deputy_orchestrator.memory.window import Window
from deputy_orchestrator.models.base import Backend, Draft, Prompt
from deputy_orchestrator.player import Player
from deputy_orchestrator.run import TurnOver
from deputy_orchestrator.tools import call_tools

CUT_SHORT = "ERR_CUT_SHORT: The reply was cut short, so none of its calls was run."
SUMMARY_HEADING = "A summary of the earlier part of this conversation:"
EMPTY = "The model returned no content. Check its settings."


@dataclass
class AgentLoop:
    player: Player
    scope: Scope
    agent: Agent
    tools: list[Tool]
    backend: Backend | None = None  # if not the default model

    async def play(
        self, instructions: str, messages: list[ChatMessage], options: Json, limits: ShortTerm
    ) -> str:
        """`options` are sampling settings and client tools, under OpenAI's names."""
        player, scope, long_term = self.player, self.scope, self.agent.memory.longTerm
        messages = repaired(await with_own_calls(player.run, notices.without_notices(messages)))
        window = Window(player, scope, self.agent, limits)
        asked = messages[
            : max((n + 1 for n, m in enumerate(messages) if isinstance(m, UserMessage)), default=0)
        ]
        messages, parts = await window.prepare(messages), [instructions]
        if long_term.enabled:
            said = (entry.content for entry in reversed(scope.context.conversation) if entry.role == "user")
            question = next(said, asked[-1].text if asked else "")  # not the node's own prompt
            parts += await long_term_for(player, name_of(scope), long_term, question)
        parts.append(window.summary and f"{SUMMARY_HEADING}\n{window.summary}")
        answer = await self._loop("\n\n".join(filter(None, parts)), messages, options, window)
        if long_term.enabled:
            await remember(player, scope, self.agent, asked, answer)
        return answer

    async def _loop(
        self, instructions: str, messages: list[ChatMessage], options: Json, window: Window
    ) -> str:
        player, aside = self.player, not self.scope.floor.speaks
        run, settings = player.run, player.runtime.model
        # A client's own tool hides one of ours with the same name. That can only take powers away.
        clients = {tool["name"]: msgspec.json.encode(tool) for tool in options.pop("tools", ())}
        ours = {tool.name: tool.definition for tool in self.tools if tool.name not in clients}
        tools = [*ours.values(), *clients.values()]
        rounds, given = self.agent.maxRounds or settings.max_turns, len(messages)

        for _ in range(rounds):
            prompt = Prompt(instructions, window.of(messages), tools, options)
            reply = await player.ask_model(
                self.scope, partial(self._write, prompt), not aside, unique_calls=True
            )
            calls = [call for call in reply.calls if call.name not in clients]
            if reply.stop != "tool_calls":
                for call in reply.calls:
                    run.journal.note(call.id, ToolResult(call.id, call.name, CUT_SHORT, True), aside=aside)
                if not aside:
                    player.ending = Ending(reply.stop)
                return reply.text
            await call_tools(player, self.scope, calls, offered=ours.keys(), aside=aside)
            results = (run.recall(call.id) for call in reply.calls)
            messages += [with_secrets_hidden(reply), *(r for r in results if isinstance(r, ToolResult))]
            if for_client := tuple(call for call in reply.calls if call.name in clients):
                handed = handed_over(run, for_client, messages[given:])
                raise TurnOver(Ending("tool_calls", client_calls=handed))
            if options.get("tool_choice") != "none":  # a forced call is forced once
                options.pop("tool_choice", None)

        run.notify("limit", notices.out_of_rounds(rounds))
        raise TurnOver(Ending("length"))

    async def _write(self, prompt: Prompt, draft: Draft) -> None:
        endpoints, speaks = self.player.runtime.endpoints, self.scope.floor.speaks
        if self.agent.endpointName or self.agent.structuredOutputFile:
            whole = self.agent.model_copy(
                update={"prompt": NO_PROMPT, "lastMessagesToSendInsteadOfPrompt": len(prompt.messages)}
            )
            call = Generation(
                self.scope.shelf, whole, prompt.instructions, "", [*map(entry_of, prompt.messages)]
            )
            tools, choice = [*map(msgspec.json.decode, prompt.tools)], prompt.options.get("tool_choice")
            streams = speaks and self.player.streams
            await endpoints.write(
                replace(call, tools=tools, tool_choice=choice, speaks=speaks, streams=streams), draft
            )
        else:
            await endpoints.ask_default(prompt, draft, self.backend)
        draft.flush()
        if draft.stop == "stop" and not draft.calls and not draft.text.strip():
            raise Fault(502, "AI_EMPTY_RESPONSE", EMPTY)


async def converse(player: Player, scope: Scope, agent: Agent, instructions: str, prompt: str) -> str:
    context, options = scope.context, Json()
    if agent.allowTools and scope.floor.speaks and context.tools:
        options = {"tools": context.tools} | (
            {"tool_choice": context.tool_choice} if context.tool_choice else {}
        )
    if "maxResponseSizeInTokens" in agent.model_fields_set:
        options["max_tokens"] = agent.maxResponseSizeInTokens
    shown = scope.view.entries if scope.view else context.conversation  # with timestamps, if it asks for them
    spoken = [UserMessage(prompt)] if prompt else map(message_of, shown)
    messages: list[ChatMessage] = [m for m in spoken if not isinstance(m, SystemMessage)]
    caller = player.run.order.caller
    question = GetKit(caller.credential, player.run.definitions, None, patterns=tuple(agent.tools))
    kit = await player.runtime.kit(caller, question)
    return await AgentLoop(player, scope, agent, kit.tools).play(
        instructions, messages, options, agent.memory.shortTerm
    )
