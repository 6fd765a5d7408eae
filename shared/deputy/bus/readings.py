"""The state of the queues, as metrics. NATS is asked at each scrape, so a turn pays nothing."""

import time
from contextlib import suppress

from nats.js import JetStreamContext
from nats.js.errors import NotFoundError
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from deputy.bus import streams

_LABELS = ["stream", "queue"]


async def depths(jetstream: JetStreamContext) -> list[Metric]:
    """Of every queue, so that one whose service is down still shows."""
    waiting = GaugeMetricFamily("deputy_queue_waiting", "Messages not yet delivered", labels=_LABELS)
    in_hand = GaugeMetricFamily("deputy_queue_in_hand", "Messages delivered, and not done", labels=_LABELS)
    for queue in streams.QUEUES:
        consumer = await jetstream.consumer_info(queue.stream, queue.name)
        waiting.add_metric([queue.stream, queue.name], consumer.num_pending or 0)
        in_hand.add_metric([queue.stream, queue.name], consumer.num_ack_pending or 0)
    dead = (await jetstream.stream_info(streams.DEAD)).state.messages
    return [waiting, in_hand, GaugeMetricFamily("deputy_dead_letters", "Messages given up on", dead)]


async def ages(jetstream: JetStreamContext, *queues: streams.Queue) -> list[Metric]:
    """This reads a message, so it is for the service that consumes the queues."""
    ages = GaugeMetricFamily("deputy_queue_age_seconds", "The oldest message's wait", labels=_LABELS)
    for queue in queues:
        ages.add_metric([queue.stream, queue.name], await _age(jetstream, queue))
    return [ages]


async def _age(jetstream: JetStreamContext, queue: streams.Queue) -> float:
    """A run waits until it begins, since it may rightly last an hour. An event waits until it is stored."""
    consumer = await jetstream.consumer_info(queue.stream, queue.name)
    is_event = queue.stream == streams.AUDIT.stream
    passed = consumer.ack_floor if is_event else consumer.delivered
    if passed and (consumer.num_pending or (is_event and consumer.num_ack_pending)):
        with suppress(NotFoundError):  # it has just gone
            oldest = await jetstream.get_msg(queue.stream, passed.stream_seq + 1, queue.subject, next=True)
            return max(0, time.time() - oldest.time.timestamp()) if oldest.time else 0
    return 0
