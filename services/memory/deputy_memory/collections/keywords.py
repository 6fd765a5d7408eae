"""A BM25 index that lives in memory only, since on disk it would hold the words unsealed."""

import math
import re
from collections.abc import Iterable, Sequence

from tantivy import Document, Filter, Index, Occur, Query, SchemaBuilder, TextAnalyzerBuilder, Tokenizer

from deputy.messages.collections import Item, Search
from deputy.words import HAN, spaced, terms

MAX_TERMS = 60
_FIELDS = ("title", "text", "entities", "phrases")
_SMALLEST_HEAP = 15_000_000
_COMPOUND = re.compile(r"\b[a-zA-Z0-9]+(?:[-_./:][a-zA-Z0-9]+)+", re.ASCII)  # a code, a version or a path
_CAPITALS = re.compile(r"\b(?![AI]\b)[A-Z]+\b")  # as in US, IT or vitamin D
_HAN = re.compile(f"[{HAN}]")
_CHARACTER_WEIGHT = 0.3  # one Chinese character may be a word, but more often it is part of another
# Questions are full of these. Documents are not, which would make them look telling.
_COMMON = frozenset(
    """a about am an and any are as at be been but by can could d did do does for from had has have how i
    if in into is it its ll m me my no not of on or our re s should so such t that the their them then there
    these they this those to us ve was we were what when where which who whom why will with would you your
    """.split()  # noqa: SIM905
)

Words = tuple[str, ...]  # one, or several that must come together
Wanted = list[tuple[str, Words, float]]  # each with its field and its weight

_steps = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(80)).filter(Filter.lowercase())
_WORDS = _steps.filter(Filter.ascii_fold()).filter(Filter.stemmer("english")).build()
_builder = SchemaBuilder().add_unsigned_field("slot", indexed=True, fast=True)
for _field in _FIELDS:
    _builder.add_text_field(_field, tokenizer_name="words")
_SCHEMA = _builder.add_unsigned_field("audience", indexed=True).build()


class Keywords:
    def __init__(self) -> None:
        self._index = Index(_SCHEMA)
        self._index.register_tokenizer("words", _WORDS)
        self._index.config_reader("manual")

    def update(self, dropped: Iterable[int], added: Iterable[tuple[int, int, Item]]) -> None:
        """Takes slots, and for an added item also its audience."""
        writer = self._index.writer(_SMALLEST_HEAP * 4, 1)
        for slot in dropped:
            writer.delete_documents_by_query(Query.term_query(_SCHEMA, "slot", slot))
        for slot, audience, item in added:
            document = Document()
            document.add_unsigned("slot", slot)
            document.add_unsigned("audience", audience)
            for field, texts in zip(
                _FIELDS, ([item.title], [item.text], item.entities, item.phrases), strict=True
            ):
                for text in texts:
                    document.add_text(field, spaced(text))
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()

    def count(self, field: str, word: str) -> tuple[int, int]:
        """How many items have the word, and how many there are."""
        searcher = self._index.searcher()
        return min(searcher.doc_freq(field, word), searcher.num_docs), searcher.num_docs

    def search(self, wanted: Wanted, audiences: Sequence[int] | None, limit: int) -> list[tuple[int, float]]:
        """Slots with their scores, best first."""
        options = [
            (Occur.Should, Query.boost_query(_whole(field, words), weight)) for field, words, weight in wanted
        ]
        query, searcher = Query.boolean_query(options), self._index.searcher()
        if audiences is not None:
            allowed = Query.const_score_query(Query.term_set_query(_SCHEMA, "audience", audiences), 0)
            query = Query.boolean_query([(Occur.Must, query), (Occur.Must, allowed)])
        hits = searcher.search(query, limit, count=False).hits
        slots = searcher.fast_field_values("slot", [address for _, address in hits])
        return [(int(slot or 0), score) for slot, (score, _) in zip(slots, hits, strict=True)]


def wanted_by(search: Search) -> Wanted:
    """Nothing in it is query syntax."""
    text = search.text[:10_000]
    words = terms(text)
    common = _COMMON.difference(map(str.lower, () if text.isupper() else _CAPITALS.findall(text)))
    telling = [word for word in words if word not in common] or words
    weights: dict[Words, float] = {}
    for texts, weight in (
        ([*(phrase[:500] for phrase in search.phrases[:MAX_TERMS]), *_COMPOUND.findall(text)], 1),
        (telling, 1),
        (_HAN.findall(text), _CHARACTER_WEIGHT),
    ):
        for part in dict.fromkeys(texts):
            found = _WORDS.analyze(part if texts is telling else spaced(part))
            if found and len(weights) < MAX_TERMS:
                weights.setdefault(tuple(found), weight)
    fields = [(field, share) for field, share in zip(_FIELDS, search.weights, strict=True) if share]
    return [(field, found, weight * share) for found, weight in weights.items() for field, share in fields]


def as_one(wanted: Wanted, indexes: Sequence[Keywords]) -> list[Wanted]:
    """What to ask of each so that their scores compare. Alone, a small index finds no word rare."""
    if len(indexes) < 2:
        return [wanted] * len(indexes)
    asked: list[Wanted] = [[] for _ in indexes]
    for field, words, weight in wanted:
        counts = [[index.count(field, word) for word in words] for index in indexes]
        overall = sum(map(_overall, zip(*counts, strict=True)))
        for own, of_index in zip(asked, counts, strict=True):
            if all(having for having, _ in of_index):
                own.append((field, words, weight * overall / sum(_rarity(*count) for count in of_index)))
    return asked


def full_match(wanted: Wanted, indexes: Sequence[Keywords]) -> float:
    """About what an item would score whose text had each wanted word once."""
    return sum(
        weight * _overall([index.count(field, word) for index in indexes])
        for field, words, weight in wanted
        for word in words
        if field == "text" and indexes
    )


def _overall(counts: Iterable[tuple[int, int]]) -> float:
    return _rarity(*map(sum, zip(*counts, strict=True)))


def _rarity(having: int, total: int) -> float:
    """BM25's inverse document frequency."""
    return math.log(1 + (total - having + 0.5) / (having + 0.5))


def _whole(field: str, words: Words) -> Query:
    if len(words) == 1:
        return Query.term_query(_SCHEMA, field, words[0], "freq")
    return Query.phrase_query(_SCHEMA, field, [*words])
