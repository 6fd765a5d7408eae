"""A source's knowledge documents. Each is claimed before it is stored, so that a crash leaves no orphan."""

import hashlib
import time
from dataclasses import replace

import msgspec
from cachetools import TTLCache
from msgspec import Struct
from pydantic import ValidationError

from deputy.faults import Fault, Unavailable
from deputy.identity import Tier
from deputy.messages import knowledge as asked
from deputy.messages.base import new_id
from deputy.sources import Synced, Verdict
from deputy.workflows.findings import findings_of
from deputy_toolrunner.definitions.documents import place_of
from deputy_toolrunner.definitions.store import get_sealed, put_sealed
from deputy_toolrunner.knowledge import knowledge
from deputy_toolrunner.knowledge.reading import read
from deputy_toolrunner.ledger import Transaction
from deputy_toolrunner.operation import Context

WORK_SECONDS = 5  # after which the rest wait for the next call
_NOT_SUPER = Verdict("Denied", "Only a super user may change knowledge.")
_PENDING = Verdict("Pending", "It is waiting to be read.")
_refused: TTLCache[tuple[str, str], Verdict] = TTLCache(10_000, 900)  # so that they are not read every time


class Offer(Struct, frozen=True):
    path: str
    content: bytes
    access: list[str] | None
    topics: list[str]


class Claim(Struct, frozen=True):
    index: str
    name: str
    stamp: str = ""  # of what was offered and what the index then listed


class SourceDocuments:
    def __init__(self, source: str, context: Context, is_dry: bool) -> None:
        self._context, self._is_dry, self._blob = context, is_dry, f"source_documents.{source}"
        self._ledger, self._environment = context.ledger, context.caller.environment
        self._done = Synced([], {})
        self._listed: dict[str, dict[str, asked.Document]] = {}

    async def sync(self, offers: dict[str, Offer | None]) -> Synced:
        self._claims = await self._stored_claims(self._ledger.reader(self._environment))
        self._deadline = time.monotonic() + WORK_SECONDS
        gone = sorted(self._claims.keys() - offers.keys())
        if self._context.caller.tier < Tier.SUPER:
            return Synced([], dict.fromkeys([*gone, *(key for key in offers if offers[key])], _NOT_SUPER))
        for key in gone:
            if self._begin(key, f"Remove document {self._claims[key].index}/{self._claims[key].name}"):
                await self._remove(key)
                del self._done.items[key]
        for key, offer in offers.items():
            if offer:
                self._done.items[key] = await self._keep(key, offer)
        return self._done

    def _begin(self, key: str, change: str) -> bool:
        self._done.items[key] = _PENDING
        if is_in_time := time.monotonic() < self._deadline or not self._done.changes:
            self._done.changes.append(change)
        return is_in_time and not self._is_dry

    async def _keep(self, key: str, offer: Offer) -> Verdict:
        index, name = place_of(offer.path)
        access = [knowledge.EVERYONE] if offer.access is None else offer.access
        try:
            at = knowledge.Placed(index=index, name=name, access=access, topics=offer.topics)
        except ValidationError as error:
            return Verdict("Invalid", " ".join(map(str, findings_of(error, offer.path))))
        place, digest = Claim(at.index, at.name), _stamp(offer)
        holder = next((k for k, c in self._claims.items() if (c.index, c.name) == (at.index, at.name)), None)
        there = (await self._documents(at.index)).get(at.name)
        if holder != key and (holder or there):
            return Verdict("Conflict", f"{offer.path} is already there. Remove it first.")
        if there and self._claims[key].stamp == _stamp(digest, there):
            return Verdict("Applied")
        if verdict := _refused.get((self._environment, digest)):
            return verdict
        if not self._begin(key, f"Load document {at.index}/{at.name}"):
            return _PENDING
        try:
            passages, _ = await read(at.name, offer.content, self._ledger.settings.bwrap)
            if holder != key:
                await self._remove(key)
                await self._claim(key, place)
            await knowledge.put_index(knowledge.PutIndex(index=at.index), self._step())
            stored = await knowledge.store_document(at, len(offer.content), passages, self._step())
        except Unavailable:
            raise
        except Fault as fault:
            self._done.changes.pop()
            return _refused.setdefault((self._environment, digest), Verdict("Invalid", str(fault)))
        await self._claim(key, Claim(at.index, at.name, _stamp(digest, stored)))
        return Verdict("Applied")

    async def _remove(self, key: str) -> None:
        """With its index, if that leaves one that is empty and that nobody has labelled."""
        if not (claim := self._claims.get(key)):
            return
        if claim.name in await self._documents(claim.index):
            await knowledge.delete_document(
                knowledge.ByDocument(index=claim.index, name=claim.name), self._step()
            )
        del self._listed[claim.index]
        indexes = await self._ledger.bus.ask(asked.ListIndexes(self._environment, None))
        if asked.Index(claim.index, "", None, ()) in indexes and not await self._documents(claim.index):
            await knowledge.delete_index(knowledge.InIndex(index=claim.index), self._step())
        await self._claim(key, None)

    async def _documents(self, index: str) -> dict[str, asked.Document]:
        if index not in self._listed:
            try:
                found = await self._ledger.bus.ask(asked.ListDocuments(self._environment, None, index, ""))
            except Fault as fault:
                if fault.problem.status != 404:
                    raise
                found = []
            self._listed[index] = {document.name: document for document in found}
        return self._listed[index]

    async def _stored_claims(self, transaction: Transaction) -> dict[str, Claim]:
        return await get_sealed(transaction, self._blob, dict[str, Claim]) or {}

    async def _claim(self, key: str, claim: Claim | None) -> None:
        async def save(transaction: Transaction) -> dict[str, Claim]:
            claims = {k: c for k, c in (await self._stored_claims(transaction) | {key: claim}).items() if c}
            await put_sealed(transaction, self._blob, claims)
            return claims

        self._claims = await self._ledger.transact(self._environment, save)

    def _step(self) -> Context:
        """A call that is repeated has other steps left to take, so they cannot be numbered."""
        return replace(self._context, id=new_id())


def _stamp(offered: object, stored: asked.Document | None = None) -> str:
    about = stored and (stored.size, stored.updateTime, stored.access, stored.topics)
    return hashlib.sha256(msgspec.msgpack.encode((offered, about))).hexdigest()[:32]
