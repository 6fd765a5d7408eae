"""The background run that takes notes from a user's earlier conversations."""

from typing import cast

from deputy.faults import Fault
from deputy.messages.memory import GetUnread, MarkRead, StoredMessage
from deputy.workflows.node import Node
from deputy.workflows.scope import Scope
from deputy_orchestrator import notices
from deputy_orchestrator.memory.asking import transcript_of
from deputy_orchestrator.memory.extracting import LOCK_SECONDS, VECTORS_AT_ONCE, extract
from deputy_orchestrator.memory.recalling import user_notes
from deputy_orchestrator.player import Player

READ_CHARACTERS = 12_000  # in one call
CALLS_AT_ONCE = 10


class Learn(Node, named=""):
    async def run(self, scope: Scope) -> None:
        player = cast(Player, scope.host)
        run, owner = player.run, player.run.order.caller.scope
        skipped, failure = [int(run.request.options)], None
        async with player.runtime.leases.lock(f"learn {owner}", run.order.run, LOCK_SECONDS) as is_free:
            for _ in range(CALLS_AT_ONCE if is_free else 0):
                if not (unread := await player.memory.ask(GetUnread(owner, tuple(skipped)))):
                    break
                try:
                    await self._read(player, scope, *unread)
                except Fault as fault:  # one conversation must not hold up the others
                    skipped, failure = [*skipped, unread[0]], fault
                    if fault.problem.code in ("AI_UNREADABLE_RESPONSE", "AI_BAD_REQUEST"):
                        await player.memory.ask(MarkRead(owner, unread[0], None))
        await player.memory.fill_vectors(user_notes(player), VECTORS_AT_ONCE)
        if failure:
            raise failure

    async def _read(self, player: Player, scope: Scope, conversation: int, rows: list[StoredMessage]) -> None:
        text, last = "", 0
        for row in rows:
            if len(text) < READ_CHARACTERS:
                message = player.run.key.open_message(row.content)
                text, last = f"{text}{transcript_of(notices.without_notices([message]))}\n", row.id
        if text.strip():
            await extract(player, scope, user_notes(player), text, (scope.shelf, ("", "")), conversation)
        await player.memory.ask(MarkRead(player.run.order.caller.scope, conversation, last))
