"""How well search finds.

The handbook and its questions were written and labelled by a model. Each question has one right passage.
Ranking's constants are chosen on tuning.tsv; questions.tsv is for reporting.
"""

import csv
import statistics
import sys
from pathlib import Path

import httpx2
from rich.table import Table

from deputy_cli.launcher.ports import free_port
from tests.benchmarks.measuring import fresh_deputy
from tests.support.documents import add, is_embedded, search
from tests.support.people import Person
from tests.support.stack import eventually, running

HANDBOOK = Path(__file__).with_name("handbook")
MODEL = "all-MiniLM-L6-v2"
MODES = ("keyword", "semantic", "hybrid")


def bench_recall(_, console):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with (
        running(sys.executable, Path(__file__).with_name("embedding_model.py"), port),
        fresh_deputy(AI_EMBEDDING_MODEL=MODEL, AI_EMBEDDING_URL=url) as stack,
    ):
        eventually(lambda: httpx2.get(url, trust_env=False), 600)
        console.print(recall(Person.sign_in(stack.url)))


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
