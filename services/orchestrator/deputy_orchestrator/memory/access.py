"""One run's way to the memory service and to embeddings."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from deputy.chat import Usage
from deputy.faults import Fault
from deputy.messages.base import Question, new_id
from deputy.messages.collections import Collection, Item, Read, Store, Write, labelled
from deputy_orchestrator.memory.embedder import Embedder
from deputy_orchestrator.memory.note_cache import RECALL_SECONDS
from deputy_orchestrator.run import Run
from deputy_orchestrator.runtime import Runtime

A = TypeVar("A")
log = logging.getLogger(__name__)

EMBEDDED_CHARACTERS = 4000  # of each text
BATCH = 64
POLL_SECONDS = 0.1
QUERY_SECONDS = 5  # for the default model to embed a question


@dataclass
class MemoryAccess:
    run: Run
    runtime: Runtime

    def collection(self, kind: str, label: str, part: str, store: Store = "database") -> Collection:
        secret = self.run.request.secret
        name = f"{labelled(self.run.key, kind, label, secret)}/{part}"
        return Collection(self.run.order.caller.scope, name, store, secret)

    def write_id(self, step: str) -> str:
        return f"{self.run.order.run} {step}"

    async def ask(self, question: Question[A]) -> A:
        return await self.run.bus.ask(question)

    async def ask_briefly(self, question: Question[A]) -> A:
        """For what a reply can do without."""
        return await self.run.bus.ask(question, patience=RECALL_SECONDS)

    @asynccontextmanager
    async def lease(self, collection: Collection, patience: float) -> AsyncIterator[bool]:
        name, deadline = f"tend {collection.scope} {collection.name}", time.monotonic() + patience
        while True:
            async with self.runtime.leases.lock(name, self.run.order.run, math.inf) as is_ours:
                if is_ours or time.monotonic() >= deadline:
                    yield is_ours
                    return
            await self.run.unless_stopped(partial(asyncio.sleep, POLL_SECONDS))

    async def vector(self, text: str, endpoint: Embedder | None = None) -> tuple[bytes, str]:
        if (embedder := endpoint or self.runtime.embedder) and text.strip():
            try:
                async with asyncio.timeout(None if endpoint else QUERY_SECONDS):
                    return (await self.embed([text], embedder))[0], model_of(embedder)
            except TimeoutError:
                log.warning("Searching by keyword alone: no embedding came within %d s.", QUERY_SECONDS)
            except Fault as fault:
                self.run.check_not_stopped()
                log.warning("Searching by keyword alone: %s", fault.problem.code)
        return b"", ""

    async def fill_vectors(self, collection: Collection, limit: int, endpoint: Embedder | None = None) -> int:
        if not (embedder := endpoint or self.runtime.embedder):
            return 0
        model = model_of(embedder)
        items = (await self.ask(Read(collection, limit, lacking=model))).items
        for start in range(0, len(items), BATCH):
            batch = items[start : start + BATCH]
            vectors = await self.embed([item.embedded_text for item in batch], embedder)
            await self._attach(collection, batch, vectors, model)
        return len(items)

    async def _attach(
        self, collection: Collection, items: list[Item], vectors: list[bytes], model: str
    ) -> None:
        """Not to an item whose text changed while the model was at work."""
        made = {item.embedded_text: vector for item, vector in zip(items, vectors, strict=True)}
        while True:
            now = await self.ask(Read(collection, ids=[item.id for item in items]))
            valid = {item.id: made[item.embedded_text] for item in now.items if item.embedded_text in made}
            write = Write(collection, new_id(), vectors=valid, model=model, expects=now.version)
            if not valid or await self.ask(write):
                return

    async def embed(self, texts: list[str], embedder: Embedder) -> list[bytes]:
        shelf, name = embedder
        cut = [text[:EMBEDDED_CHARACTERS] for text in texts]
        done = await self.run.unless_stopped(partial(self.runtime.endpoints.embed, shelf, name, cut))
        self.run.journal.charge(
            shelf.endpoint(name).apiTypeConfigFileName, model_of(embedder), Usage(done.tokens)
        )
        return done.vectors


def model_of(embedder: Embedder) -> str:
    shelf, name = embedder
    return shelf.endpoint(name).modelNameToSendToAPI or name
