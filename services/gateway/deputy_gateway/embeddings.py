"""Embeddings, for every dialect."""

import struct

from starlette.requests import Request

from deputy.faults import bad_argument
from deputy.identity import Caller
from deputy.messages.base import new_id
from deputy.messages.runs import Embed, Embedded, Offer, folded
from deputy_gateway.turns import Turns
from deputy_gateway.web import client_ip

MAX_TEXTS = 2048
SECONDS = 300  # a local model may have to load first


async def embed(
    turns: Turns, request: Request, caller: Caller, model: str, texts: list[str], dimensions: int | None
) -> Embedded:
    if not 0 < len(texts) <= MAX_TEXTS:
        raise bad_argument("input", f"must have 1 to {MAX_TEXTS} texts")
    await turns.limits.admit(caller)
    with turns.backlog.asking(caller.environment):
        question = Embed(new_id(), caller, client_ip(request), model, texts, dimensions)
        return await turns.bus.ask(question, takes=SECONDS)


def floats(vector: bytes) -> tuple[float, ...]:
    return struct.unpack(f"<{len(vector) // 4}f", vector)


def embedder_in(offer: Offer, given: str) -> str | None:
    wanted = folded(given)
    return next((name for name in offer.embedders if name.lower() == wanted), None)
