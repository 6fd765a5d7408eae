"""Tracing. Spans are recorded only when an OTLP endpoint is set, and never carry content."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_PROPAGATOR = TraceContextTextMapPropagator()
_UNTRACED = nullcontext(trace.INVALID_SPAN)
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
    if _tracer is None:
        return _UNTRACED
    context = None if parent is None else _PROPAGATOR.extract({"traceparent": parent})
    # An exception's text may quote content, so none is recorded.
    return _tracer.start_as_current_span(
        name, context, kind, attributes, record_exception=False, set_status_on_exception=False
    )


def traceparent() -> str:
    if _tracer is None:
        return ""
    carrier: dict[str, str] = {}
    _PROPAGATOR.inject(carrier)
    return carrier.get("traceparent", "")


# OpenTelemetry's GenAI names are not yet stable, so they are spelt only here.


def agent_span(agent: str) -> AbstractContextManager[Span]:
    return _genai_span("invoke_agent", "agent.name", agent)


def tool_span(tool: str) -> AbstractContextManager[Span]:
    return _genai_span("execute_tool", "tool.name", tool)


def model_span() -> AbstractContextManager[Span]:
    """Named by `record_reply`, since failover decides which model answers."""
    return span("chat", SpanKind.CLIENT, attributes={"gen_ai.operation.name": "chat"})


def record_reply(current: Span, provider: str, model: str, input_tokens: int, output_tokens: int) -> None:
    current.update_name(f"chat {model}")
    current.set_attributes(
        {
            "gen_ai.provider.name": provider,
            "gen_ai.request.model": model,
            "gen_ai.usage.input_tokens": input_tokens,
            "gen_ai.usage.output_tokens": output_tokens,
        }
    )


def _genai_span(operation: str, attribute: str, subject: str) -> AbstractContextManager[Span]:
    attributes = {"gen_ai.operation.name": operation, f"gen_ai.{attribute}": subject}
    return span(f"{operation} {subject}", attributes=attributes)
