"""`deputy restore`. The target is marked from first to last, and no service starts on one that is marked."""

import importlib
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import bson
from bson.raw_bson import DEFAULT_RAW_BSON_OPTIONS
from msgspec import msgpack
from pymongo.asynchronous.client_session import AsyncClientSession

from deputy.bus import streams
from deputy.faults import StartupError, Unavailable
from deputy.messages.base import Ping, new_id
from deputy.mongo import RESTORING
from deputy_cli.backup.archive import Archive, Event, Manifest, Rows, Table
from deputy_cli.backup.passphrase import known_passphrase
from deputy_cli.backup.stores import Stores, folder_of_stores, given_master_keys, open_stores
from deputy_cli.backup.taking import EVENT_KINDS
from deputy_cli.host import run_to_the_end
from deputy_cli.launcher.data_folder import DataFolder, as_text
from deputy_cli.launcher.servers import STORES
from deputy_cli.saving import replacing

_KINDS = {kind.subject: kind for kind in EVENT_KINDS}
_SERVERS = ("mongodb", "nats")  # their folders


def restore(file: Path, data: Path | None, no_passphrase: bool, save_master_key: Path | None) -> None:
    path = folder_of_stores(data)
    try:
        with file.open("rb") as opened:
            manifest = _unlock(archive := Archive(opened), no_passphrase)
            is_given = {*manifest.master_keys} <= {*given_master_keys()}
            if not (path or is_given or save_master_key):
                raise StartupError(
                    "DEPUTY_MASTER_KEY is not this backup's master key. "
                    "Set it, or pass --save-master-key FILE to get it out of the backup."
                )
            keys = [*map(as_text, manifest.master_keys)]
            if save_master_key:
                _save(save_master_key, "".join(f"{key}\n" for key in keys).encode())
            folder = _prepare(path, [] if is_given else keys) if path else None
            run_to_the_end(_restore(archive, folder))
            if folder:
                folder.mark_restoring(False)
    except OSError as error:
        raise StartupError(f"{error.filename or file} cannot be used: {error.strerror or error}.") from None
    when = datetime.fromtimestamp(manifest.at, UTC)
    print(f"Restored {folder.path if folder else 'Deputy'} as it was at {when:%Y-%m-%d %H:%M:%S} UTC.")
    print("Whoever was erased or disabled since then is back, and so is every key that was revoked.")


def _unlock(archive: Archive, no_passphrase: bool) -> Manifest:
    if not (archive.has_passphrase or no_passphrase):
        raise StartupError(
            "This backup has no passphrase, so anyone could have made it. To trust it, pass --no-passphrase."
        )
    manifest = archive.unlock(known_passphrase() if archive.has_passphrase else "")
    known = {name: len(importlib.import_module(f"deputy_{name}.migrations").MIGRATIONS) for name in STORES}
    if any(number > known.get(name, 0) for name, number in manifest.schemas.items()):
        raise archive.too_new()
    return manifest


def _save(file: Path, keys: bytes) -> None:
    if file.is_file() and file.read_bytes() != keys:
        raise StartupError(f"{file} is there already, and may be another key; choose a new file.")
    with replacing(file) as out:
        out.write(keys)


def _prepare(path: Path, master_keys: list[str]) -> DataFolder:
    folder = DataFolder.take(path, to_restore=True)
    parts = [folder.master_key_file, *(folder.path / name for name in _SERVERS)]
    if not folder.state.is_restoring and any(part.exists() for part in parts):
        raise StartupError(f"{folder.path} already has data. Restore to a new folder with --data.")
    folder.state.master_key_is_given, folder.state.welcomed = not master_keys, True
    folder.mark_restoring(True)
    for name in _SERVERS:
        shutil.rmtree(folder.subfolder(name))
    if master_keys:
        folder.save_master_keys(master_keys)
    return folder


async def _restore(archive: Archive, folder: DataFolder | None) -> None:
    async with open_stores(folder) as stores:
        mark = RESTORING | {"by": new_id()}
        await _claim(stores, mark)
        for record in archive.records():
            match record:
                case Event():
                    message = msgpack.decode(record.body, type=_KINDS[record.kind])
                    await stores.bus.publish(message, record.environment, id=f"{mark['by']}.{record.id}")
                case Table():
                    collection = stores.database(record.service)[record.name]
                    indexes = [*map(bson.decode, record.indexes)]
                    await collection.database.command("createIndexes", record.name, indexes=indexes)
                case Rows() if record.documents:
                    await collection.insert_many(bson.decode_all(record.documents, DEFAULT_RAW_BSON_OPTIONS))
        # Turns that were in flight are gone, and their conversations must not wait for them.
        waiting = {"turns.0": {"$exists": True}}
        await stores.database("memory").conversations.update_many(waiting, {"$set": {"turns": []}})
        await _release(stores, mark)


async def _claim(stores: Stores, mark: dict[str, str]) -> None:
    """Marks an empty target, or one that an earlier restore left unfinished, and clears that."""

    async def set_marks(session: AsyncClientSession) -> None:
        for service in STORES:
            await stores.database(service).schema.replace_one(RESTORING, mark, upsert=True, session=session)

    is_again = all([await stores.database(service).schema.find_one(RESTORING) for service in STORES])
    if not is_again:
        await _require_empty_databases(stores)
    await _require_idle_bus(stores, is_again)
    async with stores.mongo.start_session() as session:
        await session.with_transaction(set_marks)
    # A resent request must not be answered from a turn whose writes are not in the backup.
    for stream in (streams.AUDIT.stream, streams.JOURNAL, f"KV_{streams.REQUESTS}"):
        await stores.bus.jetstream.purge_stream(stream)
    for service in STORES:
        database = stores.database(service)
        for name in {*await stores.collections(service)} - {"schema"}:
            await database.drop_collection(name)
        await database.schema.delete_many({"_id": {"$ne": RESTORING["_id"]}})


async def _require_empty_databases(stores: Stores) -> None:
    for service in STORES:
        for name in await stores.collections(service):
            if await stores.database(service)[name].find_one():
                raise StartupError(
                    f"The database deputy_{service} already has data. "
                    "Restore to an empty MongoDB, before any of Deputy's services has started on it."
                )


async def _require_idle_bus(stores: Stores, is_again: bool) -> None:
    """Work from after the backup would be done twice, since the ledger no longer knows of it."""
    with suppress(Unavailable):
        await stores.bus.ask(Ping(), "toolrunner", patience=0.2)
        raise StartupError("A Deputy is running on this NATS. Stop it, or restore to another.")
    ours = {streams.AUDIT.stream} if is_again else set()
    for stream in sorted({streams.DEAD, *(queue.stream for queue in streams.QUEUES)} - ours):
        if (await stores.bus.jetstream.stream_info(stream)).state.messages:
            raise StartupError(
                f"The NATS stream {stream} has another Deputy's work. Restore to an empty NATS."
            )


async def _release(stores: Stores, mark: dict[str, str]) -> None:
    async def remove_marks(session: AsyncClientSession) -> None:
        for service in STORES:
            if not await stores.database(service).schema.find_one_and_delete(mark, session=session):
                raise StartupError("Another restore has taken over these servers.")

    async with stores.mongo.start_session() as session:
        await session.with_transaction(remove_marks)
