"""What an orchestrator measures."""

import time
from functools import cache

from opentelemetry.trace import Span
from prometheus_client import Counter, Gauge, Histogram

from deputy import genai
from deputy.chat import Usage
from deputy.messages.knowledge import EMBED
from deputy.messages.runs import ASSISTANT, BUILDER, CALL, LEARN, REMEMBER, TITLE
from deputy.metrics import Names

RUNNING = Gauge("deputy_running_turns", "Turns that this orchestrator has in hand")
MAX_RUNS = Gauge("deputy_max_runs", "DEPUTY_MAX_RUNS")
_TURNS = Counter("deputy_turns", "Turns finished", ["workflow", "outcome"])
_CALL_SECONDS = Histogram(
    "deputy_model_call_seconds",
    "Model calls",
    ["model", "outcome"],
    buckets=(0.1, 0.5, 1, 2, 5, 10, 30, 60, 120),
)
_TOKENS = Counter("deputy_model_tokens", "Tokens used", ["model", "direction"])
_CACHED = Counter("deputy_model_cached_tokens", "Input tokens that the provider had cached", ["model"])
_UNPRICED = Counter("deputy_model_unpriced_tokens", "Tokens whose price is not known", ["model"])
_COST = Counter("deputy_model_cost_dollars", "Estimated cost, in US dollars", ["model"])
_WORKFLOWS = Names(ASSISTANT, BUILDER, TITLE, LEARN, REMEMBER, CALL, EMBED)
_MODELS = Names()
_NO_MODEL = "(none)"  # the call failed before one was chosen


class _Series:
    """All of one model's, which begin together at zero: Prometheus misses a series' first event."""

    def __init__(self, model: str) -> None:
        self.seconds = {end: _CALL_SECONDS.labels(model, end) for end in ("ok", "failed", "cancelled")}
        self.input, self.output = _TOKENS.labels(model, "input"), _TOKENS.labels(model, "output")
        self.cached, self.unpriced, self.cost = (c.labels(model) for c in (_CACHED, _UNPRICED, _COST))


_series_of = cache(_Series)


def expect_models(*models: str | None) -> None:
    for model in filter(None, (*models, _NO_MODEL)):
        _MODELS.reserve(model)
        _series_of(model)


def count_turn(workflow: str, outcome: str) -> None:
    _TURNS.labels(_WORKFLOWS(workflow), outcome).inc()


def record_call(
    span: Span, operation: str, provider: str, model: str, usage: Usage, outcome: str, started: float
) -> None:
    genai.record_call(span, operation, provider, model, usage)
    series = _series_of(_MODELS(model or _NO_MODEL))
    series.seconds[outcome].observe(time.monotonic() - started)
    # A backend can report any figure, and a counter refuses one below zero.
    series.input.inc(max(0, usage.input))
    series.output.inc(max(0, usage.output))
    if usage.cached > 0:
        series.cached.inc(usage.cached)
    if usage.cost is None:
        series.unpriced.inc(max(0, usage.input + usage.output))
    else:
        series.cost.inc(max(0, usage.cost))
