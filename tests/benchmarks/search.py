"""How well search finds, and how fast.

The handbook and its questions were written and labelled by a model. Each question has one right passage.
Ranking's constants are chosen on tuning.tsv; questions.tsv is for reporting.
"""

import asyncio
import csv
import statistics
import sys
import tempfile
import time
from pathlib import Path

import httpx2
import numpy as np
from rich.table import Table

from deputy.bus import Bus
from deputy.identity import Scope
from deputy.messages.base import new_id
from deputy.messages.collections import Collection, Item, Read, Write
from deputy.messages.knowledge import Labels, SearchKnowledge
from deputy_cli.launcher.ports import free_port
from tests.support.documents import add, is_embedded, search
from tests.support.people import Person
from tests.support.stack import deputy_up, eventually, running

HANDBOOK = Path(__file__).with_name("handbook")
MODEL, SIZE = "all-MiniLM-L6-v2", 384
MODES = ("keyword", "semantic", "hybrid")
ENTRIES = (10_000, 100_000)
WORDS, VOCABULARY, AUDIENCES = 100, 50_000, 20
QUERIES = 200
AT_ONCE = 2500


def bench_search(seconds, cores, console):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with (
        tempfile.TemporaryDirectory() as folder,
        running(sys.executable, Path(__file__).with_name("embedding_model.py"), port),
        deputy_up(Path(folder, "deputy"), AI_EMBEDDING_MODEL=MODEL, AI_EMBEDDING_URL=url) as stack,
    ):
        eventually(lambda: httpx2.get(url, trust_env=False), 600)
        root = Person.sign_in(stack.url)
        console.print(recall(root))
        console.print(asyncio.run(times(stack, root)))


def recall(root):
    passages = sum(add(root, "handbook", f.name, f.read_bytes())["passages"] for f in HANDBOOK.glob("*.md"))
    eventually(lambda: is_embedded(root, "handbook"), 300)
    table = Table(f"Recall@5 (and @1) in {passages} passages, model-labelled", "Questions", *MODES, box=None)
    reported = _ranks(root, "questions.tsv")
    groups = {kind: [row for row in reported if row[0] == kind] for kind, _ in reported}
    for name, rows in ({"All": reported} | groups | {"The tuning set": _ranks(root, "tuning.tsv")}).items():
        shares = ([statistics.mean(row[1][mode] < top for row in rows) for top in (5, 1)] for mode in MODES)
        table.add_row(name, str(len(rows)), *(f"{five:.3f} ({one:.2f})" for five, one in shares))
    return table


def _ranks(root, file):
    def rank(row, mode):
        answer = search(root, row["question"], mode=mode, topK=5)
        assert answer["mode"] == mode, "The embedding model did not answer in time."
        found = [hit["source"] for hit in answer["hits"]]
        return found.index(row["source"]) if row["source"] in found else 5

    with (HANDBOOK / file).open() as lines:
        return [
            (row["kind"], {m: rank(row, m) for m in MODES}) for row in csv.DictReader(lines, delimiter="\t")
        ]


class Writer:
    """Made-up text whose words are as unevenly common as real ones, by Zipf's law."""

    def __init__(self, language):
        self.random = np.random.default_rng(0)
        if language == "English":
            letters, self.gap = self.random.integers(97, 123, (VOCABULARY, 6)), " "
        else:
            letters, self.gap = 0x4E00 + self._zipf(4000, (VOCABULARY, 2)), ""
        self.words = np.array(["".join(map(chr, word)) for word in letters])

    def _zipf(self, choices, shape):
        odds = 1 / np.arange(1, choices + 1)
        return self.random.choice(choices, shape, p=odds / odds.sum())

    def texts(self, count, words):
        return [self.gap.join(row) for row in self.words[self._zipf(VOCABULARY, (count, words))].tolist()]

    def vectors(self, count):
        return [row.tobytes() for row in self.random.standard_normal((count, SIZE), np.float32)]


async def times(stack, root):
    """Hybrid search is timed at the memory service, which leaves the embedding call out."""
    columns = ("Hybrid", "Half hidden", "Keyword, by HTTP", "First, after a restart", "RAM")
    table = Table("Median (95th percentile) ms", *columns, box=None)
    bus = await Bus.connect(stack.nats_url, "bench")
    half = frozenset(f"app/p{n}" for n in range(AUDIENCES // 2))
    for language in ("English", "Chinese"):
        writer, stored = Writer(language), 0
        index = root.api("PUT", f"knowledge/{language}")["name"]
        for entries in ENTRIES:
            await _fill(bus, index, writer, range(stored, stored := entries))
            queries = [*zip(writer.texts(QUERIES, 8), writer.vectors(QUERIES), strict=True)]

            def hybrid(query, holds=None, index=index):
                return bus.ask(SearchKnowledge("default", holds, [index], 5, *query, MODEL, []), patience=120)

            async def by_http(query, index=index):
                return search(root, query[0], sourceIds=[index], mode="keyword")["hits"]

            _restart_memory(stack)
            [first] = await _timed(hybrid, queries[:1])
            warm = [await _timed(ask, queries) for ask in (hybrid, lambda q: hybrid(q, half), by_http)]
            cells = (f"{statistics.median(ms):.1f} ({np.percentile(ms, 95):.1f})" for ms in warm)
            ram = f"{stack.child('memory').memory_info().rss >> 20} MB"
            table.add_row(f"{entries:,} in {language}", *cells, f"{first:,.0f}", ram)
    await bus.close()
    return table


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
