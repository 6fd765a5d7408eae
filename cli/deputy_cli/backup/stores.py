"""Reaches the servers of a data folder, or outside ones, and words their failures."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from pymongo import AsyncMongoClient
from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import ConfigurationError, ConnectionFailure, OperationFailure, PyMongoError

from deputy.bus import Bus
from deputy.faults import Json, StartupError
from deputy.mongo import REFUSED
from deputy.settings import DatabaseSettings, ToolrunnerSettings
from deputy_cli.host import as_host, folder_meant, servers_of
from deputy_cli.launcher.data_folder import DataFolder

_SNAPSHOT_TOO_OLD = 239


@dataclass
class Stores:
    mongo: AsyncMongoClient[Json]
    bus: Bus

    def database(self, service: str) -> AsyncDatabase[Json]:
        return self.mongo[f"deputy_{service}"]

    async def collections(self, service: str) -> list[str]:
        return sorted(await self.database(service).list_collection_names())


def folder_of_stores(data: Path | None) -> Path | None:
    if not data and bool(os.getenv("DEPUTY_MONGO_URL")) != bool(os.getenv("DEPUTY_NATS_URL")):
        raise StartupError(
            "Set both DEPUTY_MONGO_URL and DEPUTY_NATS_URL, since the log's newest entries are on the bus; "
            "or pass --data."
        )
    return folder_meant(data)


def given_master_keys() -> list[bytes]:
    try:
        return ToolrunnerSettings.load().master_keys()
    except OSError as error:
        raise StartupError(f"DEPUTY_MASTER_KEY_FILE cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise StartupError(f"DEPUTY_MASTER_KEY_FILE cannot be used: {error}.") from None


@asynccontextmanager
async def open_stores(folder: DataFolder | None) -> AsyncIterator[Stores]:
    async with servers_of(folder, with_mongodb=True) as nats_url:
        url = folder.mongo_url("admin") if folder else DatabaseSettings.load().mongo_url.get_secret_value()
        tls = {} if folder else DatabaseSettings.load().tls_options
        try:
            client = AsyncMongoClient[Json](
                url, w="majority", readPreference="primary", serverSelectionTimeoutMS=10_000, **tls
            )
        except (ConfigurationError, ValueError):
            raise StartupError("DEPUTY_MONGO_URL cannot be used: it is not a valid MongoDB URL.") from None
        try:
            async with client, as_host(nats_url) as bus:
                yield Stores(client, bus)
        except PyMongoError as error:
            raise StartupError(_cause(error)) from None


def _cause(error: PyMongoError) -> str:
    if isinstance(error, ConnectionFailure):
        return "MongoDB does not answer."
    code, details = (error.code, error.details or {}) if isinstance(error, OperationFailure) else (None, {})
    if code in REFUSED:
        return (
            "The credentials in DEPUTY_MONGO_URL must open deputy_toolrunner, deputy_memory and deputy_audit."
        )
    if code == _SNAPSHOT_TOO_OLD:
        return (
            "The backup took longer than MongoDB keeps its history. "
            "Raise its minSnapshotHistoryWindowInSeconds, and try again."
        )
    return f"MongoDB failed: {details.get('errmsg') or type(error).__name__}."
