"""Messages that failed too often: list them, queue them again, or drop them. No content is shown."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from nats.js.api import RawStreamMsg
from nats.js.errors import NotFoundError

from deputy.bus import Bus, streams
from deputy.bus.consumers import ATTEMPTS, ERROR, ONLY_FOR
from deputy.bus.wire import TooNew, Unreadable
from deputy.faults import StartupError
from deputy.messages.base import time_of
from deputy.messages.runs import ExpressRunRequested, RunRequested
from deputy_cli.host import as_host, folder_meant, run_to_the_end, servers_of
from deputy_cli.launcher.data_folder import DataFolder

_ROW = "{:<6} {:<19}  {:<12}  {:<36}  {:<20}  {:<8}  {}"
SHREDDED = "its body was shredded, since it held the secret of an API key; its client must send it again"
TOO_OLD = (
    "it is a run whose journal has expired, so a change that it had made could be made again; "
    "pass --force to replay it all the same"
)


def show(data: Path | None) -> None:
    async def work() -> None:
        async with _letters(data, None) as (_, letters):
            count = 0
            async for letter in letters:
                if (count := count + 1) == 1:
                    print(_row("ID", "Time (UTC)", "Queue", "Subject", "Error", "Attempts", ""))
                headers, when = letter.headers or {}, f"{letter.time:%Y-%m-%d %H:%M:%S}"
                facts = headers.get(ERROR, "?"), headers.get(ATTEMPTS, "?"), "" if letter.data else "shredded"
                print(_row(letter.seq, when, *_origin(letter), *facts))
            if not count:
                print("There are no dead letters.")

    run_to_the_end(work())


def replay(data: Path | None, ids: list[int], every: bool, force: bool) -> None:
    async def work() -> None:
        done, left = 0, 0
        async with _letters(data, _chosen(ids, every)) as (bus, letters):
            async for letter in letters:
                if reason := await _obstacle(bus, letter, force):
                    print(f"{letter.seq} cannot be replayed: {reason}.")
                    left += 1
                    continue
                queue, subject = _origin(letter)
                headers = {ONLY_FOR: queue, "Nats-Msg-Id": f"replay.{letter.seq}.{letter.time:%s%f}"}
                await bus.jetstream.publish(subject, letter.data or b"", headers=headers)
                await _delete(bus, letter)
                done += 1
        print(f"Replayed {done:,}.")
        if left:
            raise StartupError(f"{left:,} could not be replayed.")

    run_to_the_end(work())


def drop(data: Path | None, ids: list[int], every: bool) -> None:
    async def work() -> None:
        async with _letters(data, _chosen(ids, every)) as (bus, letters):
            done = 0
            async for letter in letters:
                await _delete(bus, letter)
                done += 1
        print(f"Dropped {done:,}.")

    run_to_the_end(work())


def _chosen(ids: list[int], every: bool) -> list[int] | None:
    if bool(ids) == every:
        raise StartupError("Give the ids that `deputy dead-letters list` shows, or else --all.")
    return ids or None


@asynccontextmanager
async def _letters(
    data: Path | None, ids: list[int] | None
) -> AsyncIterator[tuple[Bus, AsyncIterator[RawStreamMsg]]]:
    """Only those that are there now: one that is replayed may come back at once."""

    async def letters() -> AsyncIterator[RawStreamMsg]:
        last = (await bus.jetstream.stream_info(streams.DEAD)).state.last_seq
        if unknown := [id for id in ids or () if not 0 < id <= last]:
            raise StartupError(f"There is no dead letter {unknown[0]}.")
        for first, final in [(id, id) for id in dict.fromkeys(ids)] if ids else [(1, last)]:
            letter = None
            async for letter in bus.stored(streams.DEAD, final, first):
                yield letter
            if ids and not letter:
                print(f"{first} was replayed or dropped before, or has expired.")

    folder = DataFolder.existing(path) if (path := folder_meant(data)) else None
    async with servers_of(folder) as url, as_host(url) as bus:
        yield bus, letters()


def _origin(letter: RawStreamMsg) -> tuple[str, str]:
    _, queue, subject = (letter.subject or "").split(".", 2)
    return queue, subject


def _row(*cells: object) -> str:
    return _ROW.format(*cells).rstrip()


async def _obstacle(bus: Bus, letter: RawStreamMsg, force: bool) -> str | None:
    if not letter.data:
        return SHREDDED
    with suppress(Unreadable, TooNew):
        order = await bus.unpack(letter.data, [RunRequested, ExpressRunRequested])
        if not force and time.time() - time_of(order.run) > streams.JOURNAL_SECONDS:
            return TOO_OLD
    return None


async def _delete(bus: Bus, letter: RawStreamMsg) -> None:
    with suppress(NotFoundError):
        await bus.jetstream.delete_msg(streams.DEAD, letter.seq or 0)
