"""A BM25 index that lives in memory only, since on disk it would hold the words unsealed."""

from collections.abc import Iterable, Sequence

from tantivy import Document, Filter, Index, Occur, Query, SchemaBuilder, TextAnalyzerBuilder, Tokenizer

from deputy.messages.collections import Item, Search
from deputy.words import spaced, terms

MAX_TERMS = 60
_FIELDS = ("title", "text", "entities", "phrases")
_SMALLEST_HEAP = 15_000_000


def _analyzer(*more: Filter) -> TextAnalyzerBuilder:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in (
        Filter.remove_long(80),
        Filter.lowercase(),
        *more,
        Filter.ascii_fold(),
        Filter.stemmer("english"),
    ):
        builder = builder.filter(step)
    return builder


_WORDS = _analyzer().build()
_TELLING_WORDS = _analyzer(Filter.stopword("english")).build()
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

    def search(self, search: Search, audiences: Sequence[int] | None, limit: int) -> list[tuple[int, float]]:
        """Slots with their scores, best first."""
        options = [
            (Occur.Should, Query.boost_query(_whole(field, words), weight))
            for words in _wanted(search)
            for field, weight in zip(_FIELDS, search.weights, strict=True)
        ]
        query, searcher = Query.boolean_query(options), self._index.searcher()
        if audiences is not None:
            allowed = Query.const_score_query(Query.term_set_query(_SCHEMA, "audience", audiences), 0)
            query = Query.boolean_query([(Occur.Must, query), (Occur.Must, allowed)])
        hits = searcher.search(query, limit, count=False).hits
        slots = searcher.fast_field_values("slot", [address for _, address in hits])
        return [(int(slot or 0), score) for slot, (score, _) in zip(slots, hits, strict=True)]


def _wanted(search: Search) -> list[tuple[str, ...]]:
    """Each is one word, or words that must come together. Nothing in them is query syntax."""
    words = terms(search.text[:10_000])
    loose = [*filter(None, (_TELLING_WORDS.analyze(spaced(word)) for word in words))]
    loose = loose or [_WORDS.analyze(word) for word in words]
    whole = (_WORDS.analyze(spaced(phrase[:500])) for phrase in search.phrases[:MAX_TERMS])
    return [*dict.fromkeys(tuple(found) for found in (*whole, *loose) if found)][:MAX_TERMS]


def _whole(field: str, words: tuple[str, ...]) -> Query:
    if len(words) == 1:
        return Query.term_query(_SCHEMA, field, words[0], "freq")
    return Query.phrase_query(_SCHEMA, field, [*words])
