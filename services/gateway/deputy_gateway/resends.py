"""Recognises a request that was sent before, on any gateway, so that it joins its run or replaces it."""

import time

from msgspec import Struct, msgpack
from nats.js.errors import KeyNotFoundError, KeyWrongLastSequenceError
from nats.js.kv import KeyValue
from starlette.datastructures import Headers

from deputy.bus import Bus, streams
from deputy.bus.bus import persist
from deputy.faults import Fault, bad_argument
from deputy.identity import Caller
from deputy.messages.base import new_id
from deputy.sealing import Key

SDK_RETRY_SECONDS = 900  # the SDK waits ten minutes for an answer before it tries again
MAX_KEY_LENGTH = 128


class Sent(Struct, array_like=True):
    run: str
    body: str  # a digest
    at: float


class Resends:
    def __init__(self, bus: Bus, bucket: KeyValue) -> None:
        self._bus = bus
        self._bucket = bucket

    async def run_of(self, headers: Headers, body: bytes, caller: Caller, key: Key) -> tuple[str, bool]:
        """The id of the request's run, and whether that run may have begun already."""
        named, attempt = headers.get("idempotency-key"), headers.get("x-stainless-retry-count")
        if not named and attempt is None:
            return new_id(), False
        fresh = Sent(new_id(), key.digest(body), time.time())
        name = _name(caller, key, f"{bool(named)} {named or fresh.body}")

        async def look_up(wait: float) -> Sent:
            if named:
                return await self._by_name(name, fresh)
            return await self._by_body(name, fresh, attempt != "0", wait)

        known = await persist(look_up, "message bus")
        if known.body != fresh.body:
            raise Fault(422, "ERR_IDEMPOTENCY_KEY_REUSED", "This Idempotency-Key was used with another body.")
        return known.run, known.run != fresh.run

    async def replaced_by(self, run: str, headers: Headers, caller: Caller, key: Key) -> str | None:
        """The run of the last request that had this one's X-Idempotency-Key."""
        if not (named := headers.get("x-idempotency-key")):
            return None
        if len(named) > MAX_KEY_LENGTH:
            raise bad_argument("X-Idempotency-Key", f"must have at most {MAX_KEY_LENGTH} characters")
        name = _name(caller, key, f"latest {named}")

        async def swap(_: float) -> str:
            """Tried again if another request got in between."""
            try:
                last = await self._bucket.get(name)
            except KeyNotFoundError:
                await self._bucket.create(name, run.encode())
                return run
            await self._bucket.update(name, run.encode(), last.revision)
            return (last.value or b"").decode()

        return older if (older := await persist(swap, "message bus")) != run else None

    async def _by_name(self, name: str, fresh: Sent) -> Sent:
        try:
            await self._bucket.create(name, msgpack.encode(fresh))
        except KeyWrongLastSequenceError:
            return msgpack.decode((await self._bucket.get(name)).value or b"", type=Sent)  # or is tried again
        return fresh

    async def _by_body(self, name: str, fresh: Sent, is_retry: bool, wait: float) -> Sent:
        if is_retry and (known := await self._get(name)) and fresh.at - known.at < SDK_RETRY_SECONDS:
            return known
        await self._bus.put(streams.REQUESTS, name, msgpack.encode(fresh), wait)
        return fresh

    async def _get(self, name: str) -> Sent | None:
        try:
            return msgpack.decode((await self._bucket.get(name)).value or b"", type=Sent)
        except KeyNotFoundError:
            return None


def _name(caller: Caller, key: Key, label: str) -> str:
    """`key` is the user's own, which keeps apart those who share a front end's credential."""
    return f"{caller.environment}.{key.digest(f'{caller.credential.digest} {label}'.encode())}"
