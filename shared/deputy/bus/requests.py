"""Requests and their replies. A turn makes seven, and the client's own `request` costs far more CPU."""

import asyncio
import os

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import NoRespondersError


class Requests:
    def __init__(self, connection: Client) -> None:
        self._connection = connection
        self._inbox = ""
        self._waiting: dict[str, asyncio.Future[bytes]] = {}

    async def send(
        self, subject: str, data: bytes, wait: float, headers: dict[str, str] | None = None
    ) -> bytes:
        """Raises TimeoutError after `wait` seconds."""
        if not self._inbox:  # not sooner: the sandbox may have none
            self._inbox = self._connection.new_inbox()
            await self._connection.subscribe(f"{self._inbox}.*", cb=self._receive)
        address = f"{self._inbox}.{os.urandom(8).hex()}"  # so that only who was asked can answer
        reply: asyncio.Future[bytes] = asyncio.Future()
        self._waiting[address] = reply
        timer = reply.get_loop().call_later(wait, _give_up, reply)
        try:
            await self._connection.publish(subject, data, address, headers)
            return await reply
        finally:
            timer.cancel()
            reply.cancel()
            del self._waiting[address]

    async def _receive(self, message: Msg) -> None:
        if (reply := self._waiting.get(message.subject)) and not reply.done():
            if message.headers and message.headers.get("Status") == "503":
                reply.set_exception(NoRespondersError())
            else:
                reply.set_result(message.data)


def _give_up(reply: asyncio.Future[bytes]) -> None:
    if not reply.done():
        reply.set_exception(TimeoutError())
