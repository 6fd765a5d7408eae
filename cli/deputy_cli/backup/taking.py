"""`deputy backup`: the three databases at one moment, and the events that were on the bus just then."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

import bson
from cryptography.exceptions import InvalidTag
from msgspec import msgpack
from nats.js.api import AckPolicy, ConsumerConfig
from pymongo.asynchronous.client_session import AsyncClientSession

from deputy.bus import streams
from deputy.bus.wire import TooNew, Unreadable
from deputy.faults import StartupError
from deputy.identity import Scope
from deputy.messages.audit import Audited
from deputy.messages.memory import TurnEnded
from deputy.mongo import RESTORING, UNFINISHED_RESTORE
from deputy.sealing import Key
from deputy.settings import key_from
from deputy.tasks import Tasks
from deputy_cli.backup.archive import Event, Manifest, Record, Rows, Table, writing
from deputy_cli.backup.passphrase import new_passphrase
from deputy_cli.backup.stores import Stores, folder_of_stores, given_master_keys, open_stores
from deputy_cli.host import run_to_the_end
from deputy_cli.launcher.data_folder import DataFolder
from deputy_cli.launcher.servers import STORES
from deputy_cli.saving import replacing

EVENT_KINDS: list[type[Audited | TurnEnded]] = [Audited, TurnEnded]
HISTORY_SECONDS = 300  # MongoDB's default
HOLD_SECONDS = 600  # how long events stay on the bus for a backup that was killed
LULL_SECONDS = 2
_EVENTS = streams.AUDIT.stream
Write = Callable[[Record], None]


def backup(file: Path, data: Path | None, no_passphrase: bool) -> None:
    folder = DataFolder.existing(path) if (path := folder_of_stores(data)) else None
    passphrase = "" if no_passphrase else new_passphrase()
    with replacing(file) as out:
        dead = run_to_the_end(_back_up(folder, out, passphrase))
    print(f"Backed up {folder.path if folder else 'Deputy'} to {file} ({file.stat().st_size:,} bytes).")
    if no_passphrase:
        print("It has no passphrase: whoever reads it has the master key and all the data.")
    if dead:
        print(f"Dead letters are not in it, and there are {dead:,}: see `deputy dead-letters list`.")


async def _back_up(folder: DataFolder | None, out: BinaryIO, passphrase: str) -> int:
    """Gives the number of dead letters."""
    with writing(out, passphrase) as write:
        async with open_stores(folder) as stores, AsyncExitStack() as stack:
            if folder:
                await stack.enter_async_context(_history_kept(stores))
            async with _events_held(stores):
                session, last_event = await _choose_moment(stores)
                await stack.enter_async_context(session)
                write(await _manifest(stores, session, _master_keys(folder)))
                await _copy_events(stores, last_event, write)
            for service in STORES:
                await _copy_database(stores, service, session, write)
            return (await stores.bus.jetstream.stream_info(streams.DEAD)).state.messages


@asynccontextmanager
async def _history_kept(stores: Stores) -> AsyncIterator[None]:
    """Widens the window bit by bit, so that a backup that is killed leaves it little wider."""

    async def keep(since: float) -> None:
        seconds = HISTORY_SECONDS + int(time.monotonic() - since)
        await stores.mongo.admin.command("setParameter", minSnapshotHistoryWindowInSeconds=seconds)

    began, upkeep = time.monotonic(), Tasks()
    upkeep.repeat(lambda: keep(began), 5)
    try:
        yield
    finally:
        await upkeep.stop()
        await keep(time.monotonic())


@asynccontextmanager
async def _events_held(stores: Stores) -> AsyncIterator[None]:
    """The stream keeps an event until every consumer has had it, and this one takes none."""
    config = ConsumerConfig(ack_policy=AckPolicy.EXPLICIT, inactive_threshold=HOLD_SECONDS)
    holder = await stores.bus.jetstream.add_consumer(_EVENTS, config)
    try:
        yield
    finally:  # this raises if it has lapsed, when events may have been missed
        await stores.bus.jetstream.delete_consumer(_EVENTS, holder.name)


async def _choose_moment(stores: Stores) -> tuple[AsyncClientSession, int]:
    """A snapshot, and the last event before it. An earlier write's event is up to that, or in the outbox.

    It looks for a lull, since an event that comes while the snapshot is taken may be of a later write.
    """

    async def last_event() -> int:
        return (await stores.bus.jetstream.stream_info(_EVENTS)).state.last_seq

    deadline, before = time.monotonic() + LULL_SECONDS, await last_event()
    while True:
        session = stores.mongo.start_session(snapshot=True)
        await stores.database(STORES[0]).schema.find_one(session=session)
        if (after := await last_event()) == before or time.monotonic() > deadline:
            return session, after
        before = after
        await session.end_session()


def _master_keys(folder: DataFolder | None) -> list[bytes]:
    if not folder or folder.state.master_key_is_given:
        return given_master_keys()
    try:
        return [*map(key_from, [old] if (old := folder.state.master_key) else folder.master_keys())]
    except (OSError, ValueError):
        raise StartupError(f"{folder.master_key_file} is missing or damaged.") from None


async def _manifest(stores: Stores, session: AsyncClientSession, masters: list[bytes]) -> Manifest:
    schemas = {}
    for service in STORES:
        schema = stores.database(service).schema
        if await schema.find_one(RESTORING, session=session):
            raise StartupError(UNFINISHED_RESTORE)
        if not (row := await schema.find_one({"_id": "version"}, session=session)):
            raise StartupError(f"There is nothing to back up: MongoDB has no database deputy_{service}.")
        schemas[service] = row["version"]
    keys, used = stores.database("toolrunner").keys, set()
    for fingerprint in {None, *await keys.distinct("master", session=session)}:
        if row := await keys.find_one({"master": fingerprint, "wrapped": {"$exists": True}}, session=session):
            used.add(_wrapper(row["wrapped"], Scope(row["env"], int(row["user"])), masters))
    return Manifest(version("deputy"), int(time.time()), schemas, [key for key in masters if key in used])


def _wrapper(wrapped: bytes, scope: Scope, masters: list[bytes]) -> bytes:
    for master in masters:
        with suppress(InvalidTag):
            Key(master, msgpack.encode(scope)).open(wrapped, bytes)
            return master
    raise StartupError(
        "The backup needs the master key that this data was sealed with. "
        "Give it as the toolrunner has it, in DEPUTY_MASTER_KEY or DEPUTY_MASTER_KEY_FILE."
    )


async def _copy_events(stores: Stores, last: int, write: Write) -> None:
    async for stored in stores.bus.stored(_EVENTS, last):
        try:
            message = await stores.bus.unpack(stored.data or b"", EVENT_KINDS)
        except Unreadable:
            continue  # it is on its way to dead letters
        except TooNew:
            raise StartupError("The running Deputy is newer than this command; use its own.") from None
        event = message.event if isinstance(message, TurnEnded) else message
        write(Event(message.subject, event.environment, event.id, msgpack.encode(message)))


async def _copy_database(stores: Stores, service: str, session: AsyncClientSession, write: Write) -> None:
    for name in await stores.collections(service):
        collection = stores.database(service)[name]
        write(Table(service, name, [bson.encode(index) async for index in await collection.list_indexes()]))
        async for documents in collection.find_raw_batches(session=session):
            write(Rows(documents))  # type: ignore[arg-type]
