"""Every stream, consumer and bucket, declared in one place and within NATS 2.9's features."""

from dataclasses import dataclass

from nats.js import JetStreamContext
from nats.js.api import AckPolicy, ConsumerConfig, RetentionPolicy, StreamConfig

from deputy.bus.declarer import Declarer, at_start
from deputy.faults import StartupError

HOUR = 3600
ACK_SECONDS = 5
JOURNAL_SECONDS = 2 * HOUR
PAYLOADS = "payloads"
REQUESTS = "requests"
LEASES = "leases"
LEASE_SECONDS = 8


@dataclass(frozen=True)
class Queue:
    """A durable consumer, shared by the replicas of one service."""

    stream: str
    name: str
    subject: str


RUNS = Queue("RUNS", "orchestrator", "runs.>")
EXPRESS = Queue("EXPRESS", "orchestrator", "express.>")
AUDIT = Queue("EVENTS", "audit", "events.>")
MEMORY = Queue("EVENTS", "memory", "events.turn.>")
QUEUES = (RUNS, EXPRESS, AUDIT, MEMORY)
JOURNAL = "JOURNAL"
DEAD = "DEAD"
AI_EVENTS = "AI_EVENTS"
AI_EVENTS_SUBJECT = "audit.ai"

STREAMS = [
    StreamConfig("RUNS", subjects=["runs.>"], retention=RetentionPolicy.WORK_QUEUE),
    StreamConfig("EXPRESS", subjects=["express.>"], retention=RetentionPolicy.WORK_QUEUE),
    StreamConfig("EVENTS", subjects=["events.>"], retention=RetentionPolicy.INTEREST),
    # A journal outlives the record that lets a resent request find it.
    StreamConfig(JOURNAL, subjects=["journal.>"], max_age=JOURNAL_SECONDS),
    StreamConfig(DEAD, subjects=["dead.>"], max_age=14 * 24 * HOUR),
]


async def declare(jetstream: JetStreamContext) -> None:
    declarer = Declarer(jetstream)
    for stream in STREAMS:
        await declarer.stream(stream)
    # Before anything is published: an interest stream drops what no consumer is waiting for.
    for queue in QUEUES:
        config = ConsumerConfig(
            durable_name=queue.name,
            filter_subject=queue.subject,
            ack_policy=AckPolicy.EXPLICIT,
            ack_wait=ACK_SECONDS,
            max_ack_pending=100_000,
        )
        await declarer.consumer(queue.stream, config)
    await declarer.key_value(REQUESTS, ttl=HOUR)
    await declarer.key_value(LEASES, ttl=LEASE_SECONDS)
    await declarer.object_store(PAYLOADS, ttl=14 * 24 * HOUR)


async def wait_for(jetstream: JetStreamContext) -> None:
    """For a user who may declare nothing."""

    async def look() -> None:
        for stream in STREAMS:
            await jetstream.stream_info(stream.name or "")
        for queue in QUEUES:
            await jetstream.consumer_info(queue.stream, queue.name)

    try:
        await at_start(look)
    except StartupError as error:
        raise StartupError(f"{error} If a stream is not found, start a toolrunner of this version.") from None


async def declare_ai_events(jetstream: JetStreamContext, hours: int) -> None:
    """The one stream that is for other programs to read."""
    stream = StreamConfig(AI_EVENTS, subjects=[f"{AI_EVENTS_SUBJECT}.>"], max_age=hours * HOUR)
    await Declarer(jetstream).stream(stream)
