"""Every stream, consumer and bucket, declared in one place and within NATS 2.9's features."""

from dataclasses import dataclass

from nats.js import JetStreamContext
from nats.js.api import AckPolicy, ConsumerConfig, RetentionPolicy, StreamConfig
from nats.js.errors import BadRequestError

HOUR = 3600
ACK_SECONDS = 5
PAYLOADS = "payloads"
REQUESTS = "requests"
LEASES = "leases"
LEASE_SECONDS = 8
_NAME_IN_USE = 10058


@dataclass(frozen=True)
class Queue:
    """A durable consumer, shared by the replicas of one service."""

    stream: str
    name: str
    subject: str


RUNS = Queue("RUNS", "orchestrator", "runs.>")
AUDIT = Queue("EVENTS", "audit", "events.>")
MEMORY = Queue("EVENTS", "memory", "events.turn.>")
JOURNAL = "JOURNAL"
DEAD = "DEAD"
AI_EVENTS_SUBJECT = "audit.ai"

_STREAMS = [
    StreamConfig("RUNS", subjects=["runs.>"], retention=RetentionPolicy.WORK_QUEUE),
    StreamConfig("EVENTS", subjects=["events.>"], retention=RetentionPolicy.INTEREST),
    # A journal outlives the record that lets a resent request find it.
    StreamConfig(JOURNAL, subjects=["journal.>"], max_age=2 * HOUR),
    StreamConfig(DEAD, subjects=["dead.>"], max_age=14 * 24 * HOUR),
]


async def declare(jetstream: JetStreamContext) -> None:
    for stream in _STREAMS:
        await _add_or_update(jetstream, stream)
    # Before anything is published: an interest stream drops what no consumer is waiting for.
    for queue in (RUNS, AUDIT, MEMORY):
        config = ConsumerConfig(
            durable_name=queue.name,
            filter_subject=queue.subject,
            ack_policy=AckPolicy.EXPLICIT,
            ack_wait=ACK_SECONDS,
            max_ack_pending=100_000,
        )
        await jetstream.add_consumer(queue.stream, config)
    await jetstream.create_key_value(bucket=REQUESTS, ttl=HOUR)
    await jetstream.create_key_value(bucket=LEASES, ttl=LEASE_SECONDS)
    await jetstream.create_object_store(PAYLOADS, ttl=14 * 24 * HOUR)


async def declare_ai_events(jetstream: JetStreamContext, hours: int) -> None:
    """The one stream that is for other programs to read."""
    await _add_or_update(
        jetstream, StreamConfig("AI_EVENTS", subjects=[f"{AI_EVENTS_SUBJECT}.>"], max_age=hours * HOUR)
    )


async def _add_or_update(jetstream: JetStreamContext, stream: StreamConfig) -> None:
    try:
        await jetstream.add_stream(stream)
    except BadRequestError as error:
        if error.err_code != _NAME_IN_USE:
            raise
        await jetstream.update_stream(stream)
