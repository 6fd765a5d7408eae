"""Vectors for knowledge: those of passages in the background, and that of a query at once."""

import asyncio
import logging
import time
from dataclasses import dataclass
from typing import cast

from deputy.faults import Fault
from deputy.messages.collections import Collection, Read
from deputy.messages.knowledge import EmbedQuery, embedding_run
from deputy.messages.runs import Embed
from deputy.workflows.node import Node
from deputy.workflows.scope import Scope
from deputy_orchestrator.embedding import embed_with
from deputy_orchestrator.memory.access import BATCH, QUERY_SECONDS, model_of
from deputy_orchestrator.player import Player
from deputy_orchestrator.runtime import Runtime

log = logging.getLogger(__name__)

REST_SECONDS = 10  # after a query has timed out, so that not every search waits for a model that is down
SHIFT_SECONDS = 300  # then another run takes over, with retries and a time limit of its own


class EmbedPassages(Node, named=""):
    """Each batch is stored as it is made, so a later run goes on from there."""

    async def run(self, scope: Scope) -> None:
        player = cast(Player, scope.host)
        run, runtime, memory = player.run, player.runtime, player.memory
        if not runtime.embedder:
            return
        passages = Collection(run.order.caller.scope, run.request.options.decode())
        until = time.monotonic() + min(SHIFT_SECONDS, runtime.settings.run_seconds / 2)
        name = f"embed {passages.scope} {passages.name}"
        async with runtime.leases.lock(name, run.order.run, runtime.settings.run_seconds) as is_free:
            if not is_free:
                return
            while await memory.fill_vectors(passages, 4 * BATCH) and time.monotonic() < until:
                pass
        # Looking after the lock is given up also finds the work of any run that met it taken.
        if (await memory.ask(Read(passages, 1, lacking=model_of(runtime.embedder)))).items:
            order = embedding_run(passages, run.key)
            await run.bus.publish(order, passages.scope.environment, id=order.run)


@dataclass
class Queries:
    runtime: Runtime
    rests_until: float = 0

    async def embed(self, query: EmbedQuery) -> tuple[bytes, str]:
        if not (embedder := self.runtime.embedder):
            return b"", ""
        model = model_of(embedder)
        if query.text and time.monotonic() > self.rests_until:
            question = Embed(f"{query.id}e", query.caller, query.ip, model, [query.text])
            try:
                async with asyncio.timeout(QUERY_SECONDS):
                    return (await embed_with(self.runtime, question, *embedder)).vectors[0], model
            except TimeoutError:
                log.warning("Searching by keyword alone: no embedding came within %d s.", QUERY_SECONDS)
                self.rests_until = time.monotonic() + REST_SECONDS
            except Fault as fault:
                log.warning("Searching by keyword alone: %s", fault.problem.code)
        return b"", model
