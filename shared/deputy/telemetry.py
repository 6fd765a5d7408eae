"""Tracing. Spans are recorded only when an OTLP endpoint is set, and never carry content."""

import os
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_PROPAGATOR = TraceContextTextMapPropagator()
UNTRACED = nullcontext(trace.INVALID_SPAN)
_TRACEPARENT = re.compile("00-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}")
_PARENT = ContextVar("traceparent", default="")
_tracer: trace.Tracer | None = None


def start_tracing(service: str) -> None:
    global _tracer
    if not (os.getenv("OTEL_EXPORTER_OTLP_ENDPOINT") or os.getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")):
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=Resource.create({"service.name": f"deputy-{service}"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    _tracer = provider.get_tracer("deputy")


def span(
    name: str,
    kind: SpanKind = SpanKind.INTERNAL,
    parent: str | None = None,
    attributes: Mapping[str, str] | None = None,
) -> AbstractContextManager[Span]:
    """A child of the current span, or of `parent`, a W3C traceparent."""
    if parent is not None:
        continue_trace(parent)
    if _tracer is None:
        return UNTRACED
    context = None if parent is None else _PROPAGATOR.extract({"traceparent": parent})
    # An exception's text may quote content, so none is recorded.
    return _tracer.start_as_current_span(
        name, context, kind, attributes, record_exception=False, set_status_on_exception=False
    )


def continue_trace(parent: str) -> None:
    """Remembered until this task ends, so that it reaches logs and messages even with no exporter."""
    _PARENT.set(parent if parent and _TRACEPARENT.fullmatch(parent) else "")


def is_tracing() -> bool:
    return _tracer is not None


def traceparent() -> str:
    if _tracer is None:
        return _PARENT.get()
    carrier: dict[str, str] = {}
    _PROPAGATOR.inject(carrier)
    return carrier.get("traceparent") or _PARENT.get()


def current_ids() -> tuple[str, str]:
    """Of the trace and the span. Both are empty outside a trace."""
    found = _TRACEPARENT.fullmatch(traceparent())
    return (found[1], found[2]) if found else ("", "")
