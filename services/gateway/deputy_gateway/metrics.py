"""Turns as their clients meet them, with the wait in the queue included."""

from prometheus_client import Gauge, Histogram

from deputy.metrics import WAITS

OPEN_STREAMS = Gauge("deputy_open_streams", "Clients that are following a turn, streamed or not")
FIRST_WORD = Histogram("deputy_first_word_seconds", "Until a streamed turn's first word", buckets=WAITS)
TURN_SECONDS = Histogram("deputy_turn_seconds", "Until a turn's end", ["outcome"], buckets=WAITS)
for _outcome in ("stop", "failed"):
    TURN_SECONDS.labels(_outcome)
