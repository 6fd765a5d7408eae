"""Verifies the stored chain as `deputy audit verify` would its export, within a bounded time."""

import time

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from deputy.messages.audit import ChainStatus, CheckChain, Export, GetSigner
from deputy.mongo import Database
from deputy.verification import Broken, Verification
from deputy_audit.reading import Reader

NEWEST_ENTRIES = 50_000


async def check(database: Database, reader: Reader, request: CheckChain) -> ChainStatus:
    environment, deadline = request.environment, time.monotonic() + request.SECONDS
    key, stored, mine = (
        await reader.public_key(GetSigner(environment)),
        database.batches,
        {"env": environment},
    )
    oldest, newest = [
        await stored.find_one(mine, ["first", "last", "hash"], sort=[("first", way)]) for way in (1, -1)
    ]
    if not oldest or not newest:
        return ChainStatus(key, 0, None, 1, 0, None)
    recent = mine | {"last": {"$gt": newest["last"] - NEWEST_ENTRIES}}
    since = (await stored.find_one(recent, ["first"], sort=[("last", 1)]) or oldest)["first"]
    verification, problem = Verification(Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))), None
    try:
        part = await reader.export(Export(environment), since)
        while True:
            for line in part.lines.splitlines():
                verification.take(line, f"the record at entry {verification.next}")
            if not part.bookmark or time.monotonic() > deadline:
                break
            part = await reader.export(Export(environment, part.bookmark))
        if not part.bookmark:  # only the whole can show that an erasure or an expiry has no record
            start = verification.finish()
            if since == oldest["first"]:
                verification.require_expiry_before(start.first)
    except Broken as broken:
        problem = str(broken)
    checked = max(0, min(verification.next, newest["last"] + 1) - since)
    return ChainStatus(key, newest["last"] - oldest["first"] + 1, newest["hash"], since, checked, problem)
