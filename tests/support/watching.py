"""Reading what a Deputy says about itself."""

import asyncio
import json

import httpx2
import nats
from prometheus_client.parser import text_string_to_metric_families


def samples(stack, service):
    text = httpx2.get(f"{stack.metrics_url(service)}/metrics", timeout=30).text
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def measured(stack, service, name, **labels):
    return sum(
        s.value for s in samples(stack, service) if s.name == name and labels.items() <= s.labels.items()
    )


def log_lines(stack, service):
    return [json.loads(line) for line in (stack.data / f"logs/{service}.log").read_text().splitlines()]


def on_the_bus(stack, send):
    async def connected():
        async with await nats.connect(stack.nats_url) as connection:
            await send(connection)

    asyncio.run(connected())


def send_poison(stack):
    on_the_bus(stack, lambda bus: bus.jetstream().publish("events.audit.default", b"unreadable"))
