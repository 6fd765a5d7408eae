"""Hybrid search, timed at the memory service, which leaves the embedding call out."""

import asyncio
import statistics
import time

import httpx2

from deputy.bus import Bus
from deputy.identity import Scope
from deputy.messages.base import new_id
from deputy.messages.collections import Collection, Item, Read, Write
from deputy.messages.knowledge import Labels, SearchKnowledge
from tests.benchmarks.measuring import fresh_deputy, set_apart
from tests.benchmarks.table import tenfold
from tests.benchmarks.text import Writer
from tests.support.people import Person
from tests.support.stack import eventually

MODEL = "made-up"
ENTRIES = (10_000, 100_000)
WORDS, AUDIENCES = 100, 20
QUERIES = 200
AT_ONCE = 2500
UNITS = ("ms", "first ms", "MB")


def search_rows(_):
    for language in ("English", "Chinese"):
        with fresh_deputy() as stack:
            set_apart(stack.process.pid)
            yield tenfold(
                f"Knowledge search, 10,000 passages in {language}", *asyncio.run(_figures(stack, language))
            )


async def _figures(stack, language):
    """Rights hide half of the passages."""
    bus, writer, stored, figures = await Bus.connect(stack.nats_url, "bench"), Writer(language), 0, []
    holds = frozenset(f"app/p{n}" for n in range(AUDIENCES // 2))
    index, idle = Person.sign_in(stack.url).api("PUT", f"knowledge/{language}")["name"], _megabytes(stack)

    def hybrid(query):
        return bus.ask(SearchKnowledge("default", holds, [index], 5, *query, MODEL, []), patience=120)

    for entries in ENTRIES:
        await _fill(bus, index, writer, range(stored, stored := entries))
        queries = [*zip(writer.texts(QUERIES, 8), writer.vectors(QUERIES), strict=True)]
        _restart_memory(stack)
        first, *later = await _timed(hybrid, queries)
        figures.append(
            dict(zip(UNITS, (statistics.median(later), first, _megabytes(stack) - idle), strict=True))
        )
    await bus.close()
    return figures


def _megabytes(stack):
    return stack.child("memory").memory_info().rss / 1e6


async def _fill(bus, index, writer, numbers):
    """Straight into the store: the model would take an hour over these, and their meaning does not matter."""
    indexes = (await bus.ask(Read(Collection(Scope("default"), "knowledge/indexes")))).items
    name = next(item.about["passages"] for item in indexes if item.id == index)
    about = {"labels": Labels(), "size": 0, "headings": (), "page": None}
    for start in numbers[::AT_ONCE]:
        texts = zip(writer.texts(AT_ONCE, WORDS), writer.texts(AT_ONCE, 4), strict=True)
        items = [
            Item(
                str(n), text, 0, title, group=f"{n // 50}.md", readers=(f"app/p{n % AUDIENCES}",), about=about
            )
            for n, (text, title) in enumerate(texts, start)
        ]
        vectors = dict(zip((item.id for item in items), writer.vectors(AT_ONCE), strict=True))
        passages = Collection(Scope("default"), f"knowledge/{name}")
        await bus.ask(Write(passages, new_id(), items, vectors=vectors, model=MODEL), takes=60)


def _restart_memory(stack):
    (old := stack.child("memory")).terminate()
    eventually(lambda: stack.child("memory") not in (None, old), 60)
    eventually(lambda: httpx2.get(f"{stack.metrics_url('memory')}/readyz", trust_env=False).is_success, 60)


async def _timed(ask, queries):
    spent = []
    for query in queries:
        began = time.perf_counter()
        assert len(await ask(query)) == 5
        spent.append((time.perf_counter() - began) * 1000)
    return spent
