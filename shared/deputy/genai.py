"""Spans under OpenTelemetry's GenAI names. Those are not yet stable, so they are spelt only here."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from opentelemetry.trace import Span, SpanKind, StatusCode

from deputy import telemetry
from deputy.chat import Usage
from deputy.faults import Fault

Spanning = AbstractContextManager[Span]
_PROVIDERS = {"google": "gcp.gemini", "mistral": "mistral_ai", "xai": "x_ai"}


class Interruption(Exception):
    """Leaves a span early, with nothing wrong."""


def turn_span(name: str, conversation: int | None, *, is_agent: bool) -> Spanning:
    kind = "agent" if is_agent else "workflow"
    return _span(f"invoke_{kind}", name, {f"{kind}.name": name, "conversation.id": conversation})


def tool_span(tool: str, call: str) -> Spanning:
    return _span("execute_tool", tool, {"tool.name": tool, "tool.call.id": call})


def retrieval_span() -> Spanning:
    return _span("retrieval", "", {})


def chat_span(conversation: int | None) -> Spanning:
    """Named by `record_call`, since failover decides which model answers."""
    return _span("chat", "", {"conversation.id": conversation}, SpanKind.CLIENT)


def embeddings_span() -> Spanning:
    return _span("embeddings", "", {}, SpanKind.CLIENT)


def record_call(span: Span, operation: str, provider: str, model: str, usage: Usage) -> None:
    if span.is_recording():
        span.update_name(f"{operation} {model}".strip())
        span.set_attributes(
            {
                "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
                "gen_ai.request.model": model,
                "gen_ai.usage.input_tokens": usage.input,
                "gen_ai.usage.output_tokens": usage.output,
                "gen_ai.usage.cache_read.input_tokens": usage.cached,
            }
        )


def record_reply(span: Span, model: str, stop: str) -> None:
    span.set_attributes({"gen_ai.response.model": model, "gen_ai.response.finish_reasons": [stop]})


def record_failure(span: Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)


def _span(
    operation: str, subject: str, facts: dict[str, object], kind: SpanKind = SpanKind.INTERNAL
) -> Spanning:
    if not telemetry.is_tracing():
        return telemetry.UNTRACED
    facts["operation.name"] = operation
    attributes = {f"gen_ai.{name}": str(value) for name, value in facts.items() if value is not None}
    return _noting_failure(telemetry.span(f"{operation} {subject}".strip(), kind, attributes=attributes))


@contextmanager
def _noting_failure(spanning: Spanning) -> Iterator[Span]:
    with spanning as span:
        try:
            yield span
        except Interruption:
            raise
        except Exception as error:
            record_failure(span, error.problem.code if isinstance(error, Fault) else type(error).__name__)
            raise
