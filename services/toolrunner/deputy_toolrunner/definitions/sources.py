"""Keeping a source's definitions in force, each on its own merits, and putting right what has drifted."""

import asyncio
from functools import partial
from typing import Annotated

import msgspec
from pydantic import Base64Bytes, Field

from deputy.faults import Fault, Json, Unavailable, bad_argument
from deputy.identity import Tier
from deputy.sources import Synced
from deputy.tasks import Ongoing
from deputy.workflows.snapshot import MAX_BYTES, Snapshot
from deputy_toolrunner.arguments import Arguments, Name
from deputy_toolrunner.definitions import rows, source_files, store
from deputy_toolrunner.definitions.applying import author_in, authors_context, record
from deputy_toolrunner.definitions.documents import is_document
from deputy_toolrunner.definitions.sifting import Sieve, denial, privilege
from deputy_toolrunner.definitions.source_documents import Offer, SourceDocuments
from deputy_toolrunner.definitions.source_files import File, Files
from deputy_toolrunner.directory import Change
from deputy_toolrunner.ledger import Transaction
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rights import AUTHOR, is_operator
from deputy_toolrunner.tables import DECLARATIONS

PATH = "/api/v1/sources/{source}"
MAX_ITEMS = 2000
PATIENCE_SECONDS = 60
_under_way: Ongoing[Json] = Ongoing()
_FOR_AUTHORS: Json = {"hides": ("items",), "permissions": (AUTHOR,), "answers": Synced}


class Item(Arguments):
    path: str
    content: Base64Bytes
    access: list[str] | None = None  # these two label a document
    topics: list[str] = []


class Source(Arguments):
    source: Name
    items: Annotated[dict[str, Item | None], Field(max_length=MAX_ITEMS)]
    privileged: bool = False  # whether to use the operator's right to define commands and name secrets
    environment: Name | None = None  # another's, for the operator


@operation(f"POST {PATH}/check", Tier.REGULAR, logged=False, **_FOR_AUTHORS)
async def check_source(args: Source, context: Context) -> Json:
    """Say what sync_source would change, and what it would make of each item."""
    return await _once(args, context, is_dry=True)


@operation(f"PUT {PATH}", Tier.REGULAR, Effect.OWN, **_FOR_AUTHORS)
async def sync_source(args: Source, context: Context) -> Json:
    """Replace a source's definitions. An item that is null or refused keeps its last good version."""
    return await _once(args, context, is_dry=False)


async def _once(args: Source, context: Context, is_dry: bool) -> Json:
    """The gateway repeats a slow call, which must not start the work again."""
    work, key = partial(Sync(args, context).run, is_dry), (context.caller.environment, context.id)
    if not (synced := await _under_way.follow(key, work, PATIENCE_SECONDS)):
        raise Unavailable("definitions")
    return synced


class Sync:
    def __init__(self, args: Source, context: Context) -> None:
        self._args, self._id, self._ledger = args, context.id, context.ledger
        self._by_operator = is_operator(context.caller)
        self._author = author_in(args.environment, context.caller)

    async def run(self, is_dry: bool) -> Json:
        items, ledger, environment = self._args.items, self._ledger, self._author.environment
        if sum(len(item.content) for item in items.values() if item) > MAX_BYTES:
            raise bad_argument("items", f"hold over {MAX_BYTES >> 20} MB")
        context = await authors_context(ledger, self._id, self._author, self._by_operator)
        files: dict[str, File | None] = {}
        offers: dict[str, Offer | None] = {}
        for key, item in items.items():
            if not item:
                files[key] = offers[key] = None
            elif is_document(item.path):
                offers[key] = Offer(item.path, item.content, item.access, item.topics)
            else:
                files[key] = File(item.path, item.content)
        self._seen = await self._state(context.transaction)
        changes = await asyncio.to_thread(self._plan, files)
        if changes and not is_dry:
            await ledger.transact(environment, self._write)
        documents = await SourceDocuments(self._args.source, context, is_dry).sync(offers)
        synced = Synced(changes + documents.changes, self._verdicts | documents.items)
        return dict(msgspec.to_builtins(synced))

    async def _state(self, transaction: Transaction) -> tuple[Snapshot, dict[str, Files]]:
        return await store.in_force(transaction), await source_files.by_source(transaction)

    def _plan(self, offered: dict[str, File | None]) -> list[str]:
        snapshot, sources = self._seen
        kept = sources.get(self._args.source, {})
        stored = (File.declaring(id, body, id in snapshot.trusted) for id, body in snapshot.declared.items())
        declared = {file.path: file for file in stored}
        everything = snapshot.files | {path: file.content for path, file in declared.items()}
        for source, files in sources.items():
            for file in files.values():
                if source == self._args.source:
                    everything.pop(file.path, None)
                else:  # theirs, even if it has been deleted for the moment
                    everything.setdefault(file.path, file.content)
        sieve = Sieve(
            Snapshot(everything, snapshot.profiles), kept, self._by_operator and self._args.privileged
        )
        self._files, self._verdicts = sieve.sift(offered, self._by_operator), sieve.verdicts
        changes = [f"Delete {file.path}" for key, file in kept.items() if key not in self._files]
        self._writes: list[File] = []
        for key, file in self._files.items():
            now = declared.get(file.path)
            is_current = now and now.content == file.content and (now == file or not self._by_operator)
            if kept.get(key) != file:
                changes.append(f"{'Change' if key in kept else 'Create'} {file.path}")
            if not file.declared or is_current:
                continue
            if privilege(file) and not self._by_operator:
                self._verdicts[key] = denial(file)
            else:
                self._writes.append(file)
                changes += [f"Restore {file.path}"] if kept.get(key) == file else []
        return sorted(changes)

    async def _write(self, transaction: Transaction) -> None:
        snapshot, sources = self._seen
        if await self._state(transaction) != self._seen:
            raise Fault(409, "ERR_CONFLICT", "The definitions changed meanwhile. Try again.")
        directory, before = transaction.directory(), sources.get(self._args.source, {}).values()
        stored = await rows.by_id(directory)
        paths = {file.path for file in self._files.values()}
        gone = (stored.get(file.declared.id) for file in before if file.declared and file.path not in paths)
        changes = [Change(DECLARATIONS, row, None) for row in gone if row] + [
            rows.change_to(stored.get(one.id), one, trusted=file.trusted and self._by_operator)
            for file in self._writes
            if (one := file.declared)
        ]
        await directory.apply(DECLARATIONS, changes)
        own = {file.path for file in before}
        files = {path: content for path, content in snapshot.files.items() if path not in own}
        files |= {file.path: file.content for file in self._files.values() if not file.declared}
        digest = await rows.settle(transaction, directory, files, snapshot.profiles, self._by_operator)
        await source_files.save(transaction, sources | {self._args.source: self._files})
        await record(transaction, self._author, directory.changes, self._id, "sync_source", digest)
