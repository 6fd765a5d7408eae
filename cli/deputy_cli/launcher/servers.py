"""NATS and MongoDB, on loopback and behind generated passwords."""

import asyncio
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pymongo import AsyncMongoClient
from pymongo.errors import ConnectionFailure, OperationFailure

from deputy.bus.permissions import users
from deputy.faults import Json
from deputy.providers import KEY_VARIABLES
from deputy_cli.launcher.data_folder import DataFolder
from deputy_cli.launcher.ports import LOOPBACK
from deputy_cli.launcher.supervisor import Supervisor

STORES = ("toolrunner", "memory", "audit")
_AUTHENTICATION_FAILED = 18


def inherited() -> dict[str, str]:
    """This process's environment without Deputy's settings. Each child is then given only its own."""
    private = ("DEPUTY_", "AI_", "OPENAI_", "ANTHROPIC_", *KEY_VARIABLES)
    return {name: value for name, value in os.environ.items() if not name.startswith(private)}


async def is_listening(port: int) -> bool:
    with suppress(OSError):
        _, writer = await asyncio.open_connection(LOOPBACK, port)
        writer.close()
        return True
    return False


async def start_nats(program: Path, data: DataFolder, supervisor: Supervisor) -> None:
    port = data.port("nats")
    config = {
        "listen": f"{LOOPBACK}:{port}",
        "jetstream": {"store_dir": str(data.subfolder("nats"))},
        "authorization": {"users": users(data.nats_password)},
    }
    file = data.write_private("nats.conf", json.dumps(config, indent=2, ensure_ascii=False))
    await supervisor.start("nats", [program, "--config", file], inherited())
    await supervisor.until("NATS", lambda: is_listening(port))


async def start_mongodb(program: Path, data: DataFolder, supervisor: Supervisor) -> None:
    """Transactions need a replica set, so it is one with a single member."""
    port = data.port("mongodb")
    options = {
        "dbpath": data.subfolder("mongodb"),
        "bind_ip": LOOPBACK,
        "port": port,
        "replSet": "deputy",
        "oplogSize": 1024,
        "wiredTigerCacheSizeGB": 1,
        "keyFile": data.write_private("mongodb.key", data.state.mongo_key),
    }
    # A killed toolrunner's open transaction blocks its environment's writes until MongoDB ends it.
    parameters = ["transactionLifetimeLimitSeconds=10", "diagnosticDataCollectionEnabled=false"]
    flags = [
        *(f"--{name}={value}" for name, value in options.items()),
        *(f"--setParameter={p}" for p in parameters),
    ]
    await supervisor.start("mongodb", [program, "--nounixsocket", "--quiet", *flags], inherited())
    await supervisor.until("MongoDB", lambda: is_listening(port))
    await supervisor.until("MongoDB", lambda: set_up_mongodb(f"{LOOPBACK}:{port}", data.mongo_password))


async def set_up_mongodb(host: str, password_of: Callable[[str], str]) -> bool:
    """Takes the next step towards a primary with one user for each service. True once there."""
    members = {"_id": "deputy", "members": [{"_id": 0, "host": host}]}
    admin: Json = {"username": "admin", "password": password_of("admin"), "directConnection": True}
    try:
        async with AsyncMongoClient[Json](host, serverSelectionTimeoutMS=2000, **admin) as client:
            hello = await client.admin.command("hello")
            if "setName" not in hello:  # its port has changed
                await client.admin.command("replSetReconfig", members | {"version": 1}, force=True)
            if not hello["isWritablePrimary"]:
                return False
            known = {user["user"] for user in (await client.admin.command("usersInfo"))["users"]}
            for service in set(STORES) - known:
                roles = [{"role": "readWrite", "db": f"deputy_{service}"}]
                await client.admin.command("createUser", service, pwd=password_of(service), roles=roles)
            return True
    except ConnectionFailure:
        return False
    except OperationFailure as failure:
        if failure.code == _AUTHENTICATION_FAILED:
            await _first_start(host, members, password_of("admin"))
        return False


async def _first_start(host: str, members: Json, password: str) -> None:
    """Until it has a user, MongoDB lets a local client do just these two things."""
    async with AsyncMongoClient[Json](host, directConnection=True) as client:
        with suppress(OperationFailure, ConnectionFailure):
            if "setName" not in await client.admin.command("hello"):
                await client.admin.command("replSetInitiate", members)
            else:
                await client.admin.command("createUser", "admin", pwd=password, roles=["root"])
