"""The agent loop: ask the model, run the tools it calls, and ask again."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import msgspec

from deputy.chat import AssistantMessage, ChatMessage, ToolResult
from deputy.faults import Json
from deputy.identity import Caller
from deputy.messages.runs import Ending
from deputy.messages.toolrunner import Tool
from deputy_orchestrator import notices
from deputy_orchestrator.history import pruned, repaired, with_secrets_hidden
from deputy_orchestrator.models.base import Backend, Prompt
from deputy_orchestrator.run import Run

CUT_SHORT = "ERR_CUT_SHORT: The reply was cut short, so none of its calls was run."


@dataclass(frozen=True)
class Agent:
    instructions: Callable[[Caller, str], str]
    tools: Callable[[Caller], Awaitable[list[Tool]]]
    backend: Backend
    max_rounds: int
    max_history: int

    async def play(self, run: Run, path: str) -> Ending:
        options = msgspec.json.decode(run.request.options, type=Json)
        # A client's own tool hides one of ours with the same name. That can only take powers away.
        clients = {tool["name"]: msgspec.json.encode(tool) for tool in options.pop("tools", ())}
        ours = [tool.definition for tool in await self.tools(run.order.caller) if tool.name not in clients]
        tools = [*ours, *clients.values()]
        instructions = self.instructions(run.order.caller, run.request.instructions)
        messages: list[ChatMessage] = repaired(notices.without_notices(run.request.messages))

        for round_number in range(self.max_rounds):
            name = f"{path}_{round_number}"
            reply = run.recall(name)
            if not isinstance(reply, AssistantMessage):
                prompt = Prompt(instructions, pruned(messages, self.max_history), tools, options)
                reply = await run.ask_model(name, self.backend, prompt)
            if reply.stop != "tool_calls":
                for call in reply.calls:
                    run.journal.note(call.id, ToolResult(call.id, call.name, CUT_SHORT, is_error=True))
                return Ending(reply.stop)
            if plan := await run.call_tools([call for call in reply.calls if call.name not in clients]):
                run.notify("plan", notices.confirmation(plan))
                return Ending(plan=plan)
            if for_client := tuple(call for call in reply.calls if call.name in clients):
                return Ending("tool_calls", client_calls=for_client)
            messages += [
                with_secrets_hidden(reply),
                *filter(None, (run.recall(call.id) for call in reply.calls)),
            ]
            if options.get("tool_choice") != "none":  # a forced call is forced once
                options.pop("tool_choice", None)

        run.notify("limit", notices.out_of_rounds(self.max_rounds))
        return Ending("length")
