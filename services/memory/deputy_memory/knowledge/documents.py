"""A document is a group of passages, written together. Each carries the document's labels."""

import hashlib
import time
from pathlib import PurePosixPath

import msgspec
from cachetools import TTLCache

from deputy.bus import Bus
from deputy.faults import Fault
from deputy.genai import retrieval_span
from deputy.messages import knowledge as asked
from deputy.messages.collections import Collection, Forget, Hit, Item, Search, Write
from deputy.messages.knowledge import Document, Found, Labels, Passage
from deputy.sealing import Keyring
from deputy_memory.collections.opened import Opened, may_read
from deputy_memory.collections.service import Collections
from deputy_memory.knowledge.indexes import Indexes, labels_of, passages_of, readers_for

MAX_PASSAGES = 250_000  # in one index, which is held in RAM
TOPIC_WEIGHT = 1.5
_CANDIDATES = 100  # from which a topic may lift one
_WEIGHTS = (1, 1, 0, 0)  # passages have only a title and a text
_NUDGE_SECONDS = 60


class Documents:
    def __init__(self, collections: Collections, indexes: Indexes, bus: Bus, keys: Keyring) -> None:
        self._collections = collections
        self._indexes = indexes
        self._bus = bus
        self._keys = keys
        self._nudged: TTLCache[tuple[Collection, str], bool] = TTLCache(10_000, _NUDGE_SECONDS)

    async def put(self, request: asked.PutDocument) -> Document:
        def decide(opened: Opened) -> Write:
            before = opened.in_group(request.name)
            labels = request.change.over(labels_of(next(iter(before.values()), None)))
            items = [_item(request, passage, labels, now) for passage in request.passages]
            if len(opened.items) - len(before) + len(items) > MAX_PASSAGES:
                raise Fault(413, "ERR_INDEX_FULL", f"An index holds at most {MAX_PASSAGES:,} passages.")
            model, ids = request.model or "", {item.id for item in items}
            kept = opened.vectors_of([slot for slot, item in before.items() if item.id in ids], model)
            return Write(passages, request.id, items, drop_groups=[request.name], vectors=kept, model=model)

        passages, now = await self._passages(request.environment, None, request.index), int(time.time())
        await self._collections.change(passages, request.id, decide)
        indexes = await self._indexes.find(request.environment, None, [])
        if passages not in (passages_of(request.environment, index) for index in indexes):
            await self._collections.forget(Forget(passages.scope, passages.name, "database"))
        async with self._collections.current(passages) as opened:
            stored = _documents(opened, [*opened.in_group(request.name)], request.model or "")
        if not stored:
            raise Fault(409, "ERR_DOCUMENT_DELETED", f"{request.name} was deleted while it was being added.")
        if request.model != "" and stored[0].embedded < stored[0].passages:
            await self._embed(passages)
        return stored[0]

    async def delete(self, request: asked.DeleteDocument) -> None:
        def decide(opened: Opened) -> Write:
            if not opened.in_group(request.name):
                raise Fault(404, "ERR_DOCUMENT_NOT_FOUND", f"There is no document {request.name!r}.")
            return Write(passages, request.id, drop_groups=[request.name])

        passages = await self._passages(request.environment, None, request.index)
        await self._collections.change(passages, request.id, decide)

    async def listing(self, request: asked.ListDocuments) -> list[Document]:
        passages = await self._passages(request.environment, request.holds, request.index)
        await self._nudge(passages, request.model)
        async with self._collections.current(passages) as opened:
            slots = [slot for slot, item in opened.items.items() if may_read(request.holds, item.readers)]
            return _documents(opened, slots, request.model)

    async def search(self, request: asked.SearchKnowledge) -> list[Found]:
        found = await self._indexes.find(request.environment, request.holds, request.indexes)
        collections = [passages_of(request.environment, index) for index in found]
        indexes = {collection.name: index for collection, index in zip(collections, found, strict=True)}
        search = Search(
            collections,
            _CANDIDATES if request.topics else request.limit,
            request.text,
            vector=request.vector,
            model=request.model,
            holds=request.holds,
            weights=_WEIGHTS,
        )
        with retrieval_span():
            hits, topics = await self._collections.search(search), {*request.topics}
        for collection in collections:
            await self._nudge(collection, request.model)
        best = sorted((_found(hit, indexes[hit.collection], topics) for hit in hits), key=lambda f: -f.score)
        return best[: request.limit]

    async def _passages(self, environment: str, holds: asked.Holds, index: str) -> Collection:
        return passages_of(environment, (await self._indexes.find(environment, holds, [index]))[0])

    async def _nudge(self, passages: Collection, model: str) -> None:
        """Use is what restarts embedding after a long outage, or a change of model."""
        if model and (passages, model) not in self._nudged:
            async with self._collections.current(passages) as opened:
                if opened.embedded(model) == len(opened.items):
                    return
            self._nudged[passages, model] = True
            await self._embed(passages)

    async def _embed(self, passages: Collection) -> None:
        order = asked.embedding_run(passages, await self._keys.get(passages.scope))
        await self._bus.publish(order, passages.scope.environment, id=order.run)


def _item(request: asked.PutDocument, passage: Passage, labels: Labels, now: int) -> Item:
    """Its id follows its content, so that a vector outlives a replacement only where it is still right."""
    id = hashlib.sha256(msgspec.msgpack.encode((request.name, passage))).hexdigest()[:32]
    title = " > ".join((PurePosixPath(request.name).stem, *passage.headings))
    about = {"labels": labels, "size": request.size, "headings": passage.headings, "page": passage.page}
    return Item(
        id, passage.text, now, title, group=request.name, readers=readers_for(labels.access), about=about
    )


def _documents(opened: Opened, slots: list[int], model: str) -> list[Document]:
    groups: dict[str, list[int]] = {}
    for slot in slots:
        groups.setdefault(opened.items[slot].group, []).append(slot)
    documents = []
    for name, members in sorted(groups.items()):
        labels = labels_of(item := opened.items[members[0]])
        counts = len(members), opened.embedded(model, members)
        documents.append(
            Document(name, item.about["size"], int(item.at), labels.access, labels.topics, *counts)
        )
    return documents


def _found(hit: Hit, index: Item, topics: set[str]) -> Found:
    item, page, heading = hit.item, hit.item.about["page"], " > ".join(hit.item.about["headings"])
    is_favoured = topics and not topics.isdisjoint((*labels_of(item).topics, *labels_of(index).topics))
    source = ", ".join(filter(None, (item.group, heading, page and f"page {page}")))
    score = round(max(hit.score, 0) * (TOPIC_WEIGHT if is_favoured else 1), 4)
    return Found(source, item.text, index.id, item.group, score, heading, page)
