import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from faststream.nats import NatsBroker
from msgspec import Raw, Struct, json, msgpack
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.errors import Error as NatsError
from nats.js.api import RawStreamMsg
from nats.js.errors import APIError, NotFoundError
from nats.js.kv import KeyValue
from opentelemetry.trace import SpanKind

from deputy.bus import streams
from deputy.bus.batcher import Batcher
from deputy.bus.connecting import limited_user, started_broker
from deputy.bus.consumers import Consumer, stop_receiving
from deputy.bus.declarer import at_start
from deputy.bus.permissions import DECLARER, INBOXES
from deputy.bus.requests import Requests
from deputy.bus.wire import TooNew, Wire
from deputy.bus.worker import Worker
from deputy.faults import INTERNAL, Fault, Full, Json, Problem, Unavailable
from deputy.messages.base import Message, Question, new_id
from deputy.tasks import Tasks
from deputy.telemetry import span

A = TypeVar("A")
M = TypeVar("M", bound=Message)
Q = TypeVar("Q", bound=Question[Any])
log = logging.getLogger(__name__)

PATIENCE = 25.0  # outlasts a restart, and a transaction that a killed process left open
FIRST_WAIT = 2.0
_WRONG_LAST_SEQUENCE = 10071
_NO_ROOM = (10002, 10023)  # in the account, or on the server


class Conflict(Exception):
    """Someone else appended to the subject first."""


class Answer(Message, frozen=True):
    subject = "answer"

    value: Raw
    problem: Problem | None


class _Receipt(Struct):
    seq: int = 0
    error: Json | None = None


_RECEIPTS = json.Decoder(_Receipt)


class Bus:
    def __init__(self, broker: NatsBroker, connection: Client, wire: Wire) -> None:
        self._broker = broker
        self._connection = connection
        self._wire = wire
        self._requests = Requests(connection)
        self._consumers: list[Consumer[Any]] = []
        self._served: list[Subscription] = []
        self._answering = Tasks()
        self.jetstream = connection.jetstream()

    @staticmethod
    async def connect(url: str, name: str, *, stores: bool = True) -> "Bus":
        """One that `stores` nothing needs no rights to JetStream, and handles only small messages."""
        broker, limited = await started_broker(url, name), limited_user(url)
        connection = await broker.connect()
        jetstream = connection.jetstream()
        if stores:
            await (streams.declare if limited in (None, DECLARER) else streams.wait_for)(jetstream)
        payloads = await at_start(lambda: jetstream.object_store(streams.PAYLOADS)) if stores else None
        return Bus(broker, connection, Wire(jetstream, payloads))

    async def bucket(self, name: str) -> KeyValue:
        return await at_start(lambda: self.jetstream.key_value(name))

    async def put(self, bucket: str, key: str, value: bytes, wait: float) -> None:
        """As a bucket's own `put`, for less CPU."""
        await self._put(f"$KV.{bucket}.{key}", value, wait)

    @property
    def connected(self) -> bool:
        return self._connection.is_connected

    @property
    def closed(self) -> bool:
        return self._connection.is_closed

    async def finish_work(self, grace: float) -> None:
        """Takes no more work, and gives what has begun `grace` seconds to finish."""
        await asyncio.gather(*(consumer.stop(grace) for consumer in self._consumers))
        await asyncio.gather(*map(stop_receiving, self._served))
        await self._answering.stop(grace)
        self._consumers, self._served = [], []

    async def close(self) -> None:
        await self.finish_work(0)
        await self._connection.close()

    # Durable messages

    async def publish(self, message: Message, address: str, *, id: str) -> None:
        """Returns once the message is stored. A repeat of `id` within two minutes is dropped."""
        await self._store(message, address, {"Nats-Msg-Id": f"{address}.{id}"})

    async def append(self, message: Message, address: str, *, after: int) -> int:
        """Stores the message only if `after` is the last position on its subject (0 for none).

        No two writers may append equal messages.
        """
        try:
            return await self._store(message, address, {"Nats-Expected-Last-Subject-Sequence": str(after)})
        except Conflict:  # perhaps with itself, if it was stored and the reply was lost
            last = await self.read(streams.JOURNAL, type(message), address)
            if last and last[0] == message:
                return last[1]
            raise

    async def read(self, stream: str, kind: type[M], at: str | int) -> tuple[M, int] | None:
        """The last message at an address, or the one at a position, with its position."""

        async def attempt(_: float) -> tuple[M, int] | None:
            try:
                if isinstance(at, str):
                    stored = await self.jetstream.get_last_msg(stream, f"{kind.subject}.{at}")
                else:
                    stored = await self.jetstream.get_msg(stream, at)
            except NotFoundError:
                return None
            message, _envelope = await self._wire.unpack(stored.data or b"", [kind])
            return message, stored.seq or 0

        return await persist(attempt, "message bus")

    async def stored(self, stream: str, last: int, first: int = 1) -> AsyncIterator[RawStreamMsg]:
        """What a stream still holds between two positions, without consuming it."""
        while first <= last:
            try:
                found = await self.jetstream.get_msg(stream, first, ">", next=True)
            except NotFoundError:
                return
            if (first := (found.seq or 0) + 1) <= last + 1:
                yield found

    async def unpack(self, data: bytes, kinds: Sequence[type[M]]) -> M:
        return (await self._wire.unpack(data, kinds))[0]

    async def work(
        self, queue: streams.Queue, kind: type[M], handle: Callable[[M, int], Awaitable[None]], capacity: int
    ) -> None:
        """Calls `handle` with each message and the number of its delivery, which starts at 1.

        That is a hint: NATS 2.9 can count from 1 again just after a worker has left.
        """
        worker = Worker(self._connection, self._wire, queue, [kind])
        await worker.start(handle, capacity)
        self._consumers.append(worker)

    async def consume(
        self, queue: streams.Queue, kinds: Sequence[type[M]], handle: Callable[[list[M]], Awaitable[None]]
    ) -> None:
        batcher = Batcher(self._connection, self._wire, queue, kinds)
        await batcher.start(handle, self._broker)
        self._consumers.append(batcher)

    async def _store(self, message: Message, address: str, headers: dict[str, str]) -> int:
        async def attempt(wait: float) -> int:
            try:
                data = await self._wire.pack(message)
                return await self._put(f"{message.subject}.{address}", data, wait, headers)
            except APIError as error:
                if error.err_code == _WRONG_LAST_SEQUENCE:
                    raise Conflict from None
                if error.err_code in _NO_ROOM:
                    raise Full from None
                raise

        return await persist(attempt, "message bus")

    async def _put(
        self, subject: str, data: bytes, wait: float, headers: dict[str, str] | None = None
    ) -> int:
        receipt = _RECEIPTS.decode(await self._requests.send(subject, data, wait, headers))
        if receipt.error:
            raise APIError.from_error(receipt.error)
        return receipt.seq

    # Questions

    async def ask(
        self, question: Question[A], address: str = "", *, patience: float = PATIENCE, takes: float = 0
    ) -> A:
        """Raises the answerer's Fault, or Unavailable if nobody answers within `patience` seconds.

        An answer that `takes` long is given that much more time before the question is put again.
        """
        subject, id = _subject(question, address), new_id()

        async def attempt(wait: float) -> Answer:
            reply = await self._requests.send(subject, await self._wire.pack(question, id), wait + takes)
            answer, envelope = await self._wire.unpack(reply, [Answer])
            await self._wire.release(envelope)
            return answer

        answer = await persist(attempt, f"{address or subject.split('.')[1]} service", patience)
        if answer.problem:
            raise Fault.of(answer.problem)
        value: A = _answer_decoder(type(question)).decode(answer.value)
        return value

    async def serve(
        self, kind: type[Q], handle: Callable[[Q], Awaitable[Any]], *, address: str = "", poll: bool = False
    ) -> None:
        """One replica answers each question. In a `poll` all are asked, and only a true answer is sent."""

        in_hand: dict[str, Msg] = {}  # each question's latest repeat

        async def answer(request: Msg) -> None:
            value, problem = None, None
            try:
                question, envelope = await self._wire.unpack(request.data, [kind])
                await self._wire.release(envelope)
                id = envelope.question or request.reply
                is_repeat, in_hand[id] = id in in_hand, request
                if is_repeat:  # doing it again would make a slow service slower, until it never caught up
                    return
                try:
                    with span(kind.subject, SpanKind.SERVER, envelope.trace):
                        value = await handle(question)
                finally:
                    request = in_hand.pop(id)
            except (Unavailable, TooNew, NatsError) as error:
                log.warning("Left %s to be asked again: %s", kind.subject, error)
                return
            except Fault as fault:
                problem = fault.problem
            except Exception:
                log.exception("%s failed", kind.subject)
                problem = INTERNAL
            if value or not poll:
                reply = Answer(Raw(msgpack.encode(value)), problem)
                await self._connection.publish(request.reply, await self._wire.pack(reply))

        async def receive(request: Msg) -> None:
            # JetStream delivers a stored message to any subject that its reader names, but with no inbox.
            if request.reply.startswith(INBOXES):
                self._answering.spawn(answer(request))

        group = "" if poll else "replicas"
        self._served.append(await self._connection.subscribe(_subject(kind, address), group, receive))

    # Notices: not stored, not traced, and heard by every listener

    async def tell(self, message: Message, address: str = "") -> None:
        try:
            await self._connection.publish(_subject(message, address), await self._wire.pack(message))
        except NatsError as error:
            log.warning("Dropped %s: %s", message.subject, error)

    async def listen(self, kind: type[M], hear: Callable[[M], None], address: str = "") -> None:
        async def receive(notice: Msg) -> None:
            try:
                message, envelope = await self._wire.unpack(notice.data, [kind])
                hear(message)
                if address:
                    await self._wire.release(envelope)
            except Exception:
                log.exception("%s failed", kind.subject)

        await self._connection.subscribe(_subject(kind, address), cb=receive)


async def persist(attempt: Callable[[float], Awaitable[A]], part: str, patience: float = PATIENCE) -> A:
    """Repeats `attempt`, telling it how long to wait for a reply, until it gets one."""
    deadline, wait = time.monotonic() + patience, FIRST_WAIT
    while (left := deadline - time.monotonic()) > 0:
        try:
            return await attempt(min(wait, left))
        except TimeoutError:
            cause, wait = "no reply", wait * 2  # the other side may be slow rather than gone
        except NatsError as error:
            cause = str(error)
            await asyncio.sleep(0.1)
    if patience >= PATIENCE:  # a shorter one only finds out whether anybody is there
        log.warning("Gave up on the %s: %s", part, cause)
    raise Unavailable(part)


def _subject(message: Message | type[Message], address: str) -> str:
    return f"{message.subject}.{address}" if address else message.subject


@cache
def _answer_decoder(kind: type[Question[Any]]) -> msgpack.Decoder[Any]:
    return msgpack.Decoder(kind.answer_type() or type(None))
