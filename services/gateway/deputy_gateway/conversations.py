"""What every dialect can do with a conversation that Deputy holds."""

import re
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from deputy.chat import ChatMessage, ToolResult
from deputy.faults import Fault
from deputy.identity import Caller
from deputy.messages import memory, runs
from deputy.messages.base import new_id
from deputy.sealing import Key
from deputy_gateway.turns import Rendering, Turns
from deputy_gateway.web import client_ip

TITLE_LENGTH = 80
TITLE_MESSAGES = 12
_TAGS = re.compile(r"<(\w+)[^<>]*>.*?</\1>|</?\w+[^<>]*>", re.DOTALL)
_QUOTES = "\"'`“”‘’「」『』《》 "


@dataclass
class Held:
    """One of the caller's conversations. Anyone else's is not found."""

    turns: Turns
    request: Request
    caller: Caller
    key: Key
    id: int

    async def get(self) -> memory.Conversation:
        return await self.turns.bus.ask(memory.GetConversation(self.caller.scope, self.id))

    async def watch(self, run: str, rendering: Rendering) -> Response:
        """A worker speaks to any watcher, so the run must be known to be the caller's."""
        order = self.order(run, runs.Request(), conversation=self.id, resent=True, only_watches=True)
        return await self.turns.begin(self.request, order, rendering)

    async def stop(self) -> int:
        active = (await self.get()).turns
        for run in active:
            await self.turns.bus.tell(runs.StopRun(run, self.caller.scope))
        return len(active)

    async def messages(
        self, skip: int, limit: int
    ) -> tuple[list[tuple[memory.StoredMessage, ChatMessage]], int]:
        rows, total = await self.turns.bus.ask(memory.ListMessages(self.caller.scope, self.id, skip, limit))
        return [(row, self.key.open_message(row.content)) for row in rows], total

    async def rename(self, title: str) -> None:
        await self.turns.bus.ask(memory.ChangeConversation(self.caller.scope, self.id, self.key.seal(title)))

    async def auto_rename(self) -> str:
        stored, _ = await self.messages(0, TITLE_MESSAGES)
        if not (spoken := [m for _, m in stored if m.text and not isinstance(m, ToolResult)]):
            raise Fault(400, "ERR_NO_MESSAGES_FOR_TITLE", "The conversation has no messages yet.")
        order = self.order(new_id(), runs.Request([*spoken]), runs.TITLE)
        text, ending = await self.turns.answer(self.request, order)
        if ending.problem and ending.problem.code != "AI_EMPTY_RESPONSE":
            raise Fault(500, "ERR_TITLE_GENERATION_FAILED", ending.problem.message)
        if not (title := " ".join(_TAGS.sub("", text[:4000]).split()).strip(_QUOTES)[:TITLE_LENGTH]):
            raise Fault(500, "ERR_TITLE_GENERATION_EMPTY", "The model gave no title.")
        await self.rename(title)
        return title

    def order(
        self, run: str, asked: runs.Request, workflow: str = runs.ASSISTANT, **how: Any
    ) -> runs.RunRequested:
        return runs.RunRequested(
            run, workflow, self.caller, client_ip(self.request), self.key.seal(asked), **how
        )
