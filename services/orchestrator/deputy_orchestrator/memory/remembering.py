"""The background run that keeps an agent's exchanges, and how a turn queues it."""

import time
from collections.abc import Callable
from functools import partial
from typing import cast

import msgspec
from msgspec import Struct

from deputy.chat import ChatMessage
from deputy.faults import Json
from deputy.messages.collections import (
    USER_NOTES,
    Collection,
    Item,
    Read,
    Write,
)
from deputy.messages.runs import REMEMBER, Request, RunRequested
from deputy.redaction import without_secrets
from deputy.workflows.agent_memory import AgentMemory
from deputy.workflows.node import Node
from deputy.workflows.nodes.agents import Agent
from deputy.workflows.scope import Scope
from deputy_orchestrator.memory.extracting import LOCK_SECONDS, VECTORS_AT_ONCE, extract
from deputy_orchestrator.memory.recalling import agent_collection
from deputy_orchestrator.player import Player

EXCHANGE_CHARACTERS = 700  # of each side


class Exchange(Struct):
    """One turn of an agent that has long-term memory."""

    agent: str
    memory: Json
    profile: str
    model: tuple[str, str]
    item: Item


class Remember(Node, named=""):
    """Stores an agent's exchange, and every so often reflects on the latest ones."""

    async def run(self, scope: Scope) -> None:
        player = cast(Player, scope.host)
        memory, exchange = player.memory, msgspec.json.decode(player.run.request.options, type=Exchange)
        settings = AgentMemory.model_validate(exchange.memory)
        of_agent = partial(agent_collection, player, exchange.agent, settings.longTerm)
        exchanges, keep = of_agent("exchanges"), settings.longTerm.maxEntries
        await memory.ask(Write(exchanges, memory.write_id("exchange"), [exchange.item], keep=keep))
        try:
            if interval := settings.reflectionInterval:
                name = f"reflect {exchanges.scope} {exchanges.name}"
                async with player.runtime.leases.slot(name, 1, LOCK_SECONDS):
                    stored = await memory.ask(Read(exchanges, 2 * interval))
                    fresh = [item for item in stored.items if item.at > float(stored.state or 0)]
                    if len(fresh) >= min(interval, keep):
                        await self._reflect(player, scope, exchange, fresh, of_agent)
        finally:  # a model that cannot reflect must not keep exchanges from being embedded
            if settings.longTerm.store == "vector":
                await memory.fill_vectors(exchanges, VECTORS_AT_ONCE)

    async def _reflect(
        self,
        player: Player,
        scope: Scope,
        latest: Exchange,
        fresh: list[Item],
        of_agent: Callable[[str], Collection],
    ) -> None:
        memory, text = player.memory, "\n".join(item.text for item in fresh)
        shelf = scope.shelf.library.shelf(latest.profile) if latest.model[0] else scope.shelf
        await extract(player, scope, of_agent(USER_NOTES), text, (shelf, latest.model), None)
        await memory.ask(
            Write(of_agent("exchanges"), memory.write_id("reflected"), state=b"%a" % fresh[-1].at)
        )
        await memory.fill_vectors(of_agent(USER_NOTES), VECTORS_AT_ONCE)


async def remember(
    player: Player, scope: Scope, agent: Agent, history: list[ChatMessage], answer: str
) -> None:
    """Queues the exchange. One that is asked again, or edited, replaces what it was."""
    run, discussion = player.run, scope.context.discussion
    if run.order.conversation is None and not discussion:
        return
    # As the user said it: `history` may be the node's own prompt, or carry timestamps.
    spoken = [entry for entry in scope.context.conversation if not entry.is_system]
    end = max((n for n, entry in enumerate(spoken, 1) if entry.role == "user"), default=0)
    *earlier, question = [entry.content for entry in spoken[:end]] or [m.text for m in history] or [""]
    sides = (
        without_secrets(side[: 4 * EXCHANGE_CHARACTERS])[:EXCHANGE_CHARACTERS] for side in (question, answer)
    )
    # With nothing before it, it is as likely from a client that sends no history as it is an edit.
    turn = [discussion, len(earlier), *(earlier[-2:] or [question])] if discussion else [run.order.run]
    about = {"conversation": run.order.conversation, "run": run.order.run}
    item = Item(
        run.key.digest(msgspec.json.encode([scope.path, *turn])),
        "User: {}\nAssistant: {}".format(*sides),
        time.time(),
        about=about,
    )
    settings = agent.memory.model_dump(exclude_unset=True)
    exchange = Exchange(name_of(scope), settings, scope.shelf.name, (agent.endpointName, agent.preset), item)
    request = run.key.seal(Request(options=msgspec.json.encode(exchange), secret=run.request.secret))
    caller = msgspec.structs.replace(run.order.caller, definitions=run.definitions)
    order = RunRequested(
        f"{run.order.run}m{scope.path}",
        REMEMBER,
        caller,
        run.order.ip,
        request,
        has_secret=bool(run.request.secret),
    )
    await run.bus.publish(order, caller.environment, id=order.run)


def name_of(scope: Scope) -> str:
    """What an agent's long-term memory is filed under."""
    return scope.node.agentName or scope.workflow.file.rpartition(".")[0].lower()
