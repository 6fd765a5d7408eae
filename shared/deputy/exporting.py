"""A service's part of a user's export, in portions that any replica can go on from."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from typing import Any

import msgspec

from deputy.faults import Json
from deputy.messages.privacy import Place, Portion, Position
from deputy.mongo import Collection

PORTION_BYTES = 600 << 10
Records = AsyncGenerator[tuple[Position, Json], None]
Section = Callable[[Any], Records]  # those that follow a position, each with its own


async def portion(sections: Sequence[Section], place: Place) -> Portion:
    lines = bytearray()
    for number, section in enumerate(sections[place.section :], place.section):
        async with aclosing(section(place.after if number == place.section else None)) as records:
            async for position, record in records:
                lines += msgspec.json.encode(record) + b"\n"
                if len(lines) > PORTION_BYTES:
                    return Portion(bytes(lines), Place(number, position))
    return Portion(bytes(lines), None)


async def rows_after(
    collection: Collection, where: Json, field: str, after: Position, batch: int = 50
) -> AsyncGenerator[Json, None]:
    """In the order of `field`, which no two of them share."""
    while rows := await collection.find(
        where if after is None else where | {field: {"$gt": after}}, sort=[(field, 1)], limit=batch
    ).to_list(None):
        for row in rows:
            yield row
        after = rows[-1][field]
