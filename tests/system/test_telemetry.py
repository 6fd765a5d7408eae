import json
import threading
from collections import defaultdict
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from google.protobuf.json_format import MessageToDict
from msgspec import msgpack
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from deputy.messages.audit import Audited, Entry, QueryUsage
from deputy.metrics import MAX_NAMES, OTHER
from deputy_cli.defaults import SERVICES
from tests.support.definitions import agent_with, apply, declare, shared
from tests.support.people import Person, call, code_in
from tests.support.stack import deputy_up, eventually
from tests.support.watching import log_lines, measured, on_the_bus, samples, send_poison

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


@pytest.fixture(scope="module")
def collector():
    class Collect(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["content-length"])))
            for part in sent.resource_spans:
                service = next(
                    a.value.string_value for a in part.resource.attributes if a.key == "service.name"
                )
                server.spans += [(service, span) for scope in part.scope_spans for span in scope.spans]
            self.send_response_only(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Collect) as server:
        server.spans = []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def watched(tmp_path_factory, _model, collector):
    """A Deputy whose counts are this file's alone."""
    settings = _model.settings | {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
        "OTEL_BSP_SCHEDULE_DELAY": "100",
        "AI_PRICE": "1,2",
        "AI_EMBEDDING_MODEL": "vectors",
        "DEPUTY_LEARN": "false",
        "DEPUTY_MAX_RUNS": "2",
    }
    with deputy_up(tmp_path_factory.mktemp("watched") / "data", "--sample-data", **settings) as stack:
        yield stack


@pytest.fixture(scope="module")
def owner(watched):
    return Person.sign_in(watched.url)


def spans_of(collector, trace, *names):
    """The attributes of each, by name, once they have all come."""

    def found():
        spans = {span.name: span for _, span in collector.spans if span.trace_id.hex() == trace}
        return spans.keys() >= {*names} and [spans[name] for name in names]

    return [
        {a.key: MessageToDict(a.value).popitem()[1] for a in span.attributes} for span in eventually(found)
    ]


def within(trace):
    return {"traceparent": f"00-{trace}-00f067aa0ba902b7-01"}


def test_one_trace_crosses_every_service_and_holds_no_content(owner, collector):
    message = call("list_roles", appID="oa-app") + call("list_roles", private=1) + "@say private"
    owner.request("POST", "/wolf/ai-chat/chat", {"message": message}, within(TRACE))
    involved = {f"deputy-{name}" for name in SERVICES if name != "sandbox"}
    eventually(lambda: {name for name, span in collector.spans if span.trace_id.hex() == TRACE} == involved)
    agent, chat, tool = spans_of(
        collector, TRACE, "invoke_agent assistant", "chat scripted", "execute_tool list_roles"
    )
    assert agent["gen_ai.agent.name"] == "assistant"
    assert agent["gen_ai.conversation.id"] == chat["gen_ai.conversation.id"]
    assert (chat["gen_ai.provider.name"], chat["gen_ai.response.model"]) == ("openai", "scripted")
    assert chat["gen_ai.response.finish_reasons"] == {"values": [{"stringValue": "stop"}]}
    assert int(chat["gen_ai.usage.output_tokens"]) > 0
    assert tool["gen_ai.tool.call.id"].startswith("call_")
    assert "private" not in str(collector.spans)


def test_workflows_searches_and_failures_have_their_spans(owner, collector):
    apply(owner, shared(plain=[{"type": "Standard", "prompt": "@fail 400"}]))
    chat = {"model": "plain", "messages": [{"role": "user", "content": "Hello"}]}
    owner.request("POST", "/v1/chat/completions", chat, within(trace := "1" * 32))
    owner.request("POST", "/api/v1/knowledge/search", {"query": "private"}, within(trace))
    workflow, failed, embeddings, retrieval = spans_of(
        collector, trace, "invoke_workflow default:plain", "chat scripted", "embeddings vectors", "retrieval"
    )
    assert workflow["gen_ai.workflow.name"] == "default:plain"
    assert workflow["error.type"] == failed["error.type"]
    assert embeddings["gen_ai.request.model"] == "vectors"
    assert retrieval["gen_ai.operation.name"] == "retrieval"


def test_a_plan_is_counted_when_held_while_waiting_and_when_decided(watched, owner):
    def plans():
        names = ("plans_held_total", "plans_waiting", "plan_decision_seconds_count", "plans_decided_total")
        return [measured(watched, "toolrunner", f"deputy_{name}") for name in names]

    owner.wolf("POST", "role", appID="oa-app", id="spare", name="Spare")
    code = code_in(owner.ask(call("delete_role", appID="oa-app", id="spare")))
    assert plans() == [1, 1, 0, 0]
    owner.ask(f"approve {code}")
    assert plans() == [1, 0, 1, 1]


def test_cost_is_the_tokens_at_their_price(watched, owner):
    owner.ask("@say Hello")
    read, written = (
        measured(watched, "orchestrator", "deputy_model_tokens_total", model="scripted", direction=direction)
        for direction in ("input", "output")
    )
    cost = measured(watched, "orchestrator", "deputy_model_cost_dollars_total", model="scripted")
    assert 0 < cost == pytest.approx((read + 2 * written) / 1e6)


def test_a_turn_that_finds_no_room_shows_as_backlog_and_a_stopped_one_is_no_failure(watched, owner):
    def calls(outcome):
        return measured(watched, "orchestrator", "deputy_model_call_seconds_count", outcome=outcome)

    failed, words = calls("failed"), measured(watched, "gateway", "deputy_first_word_seconds_count")
    chat = {"model": "assistant", "stream": True, "messages": [{"role": "user", "content": "@pace 60000"}]}
    with ExitStack() as streams:
        for _ in range(3):
            connection = streams.enter_context(closing(HTTPConnection("127.0.0.1", watched.port)))
            connection.request("POST", "/v1/chat/completions", json.dumps(chat), owner.headers)
        eventually(lambda: measured(watched, "gateway", "deputy_open_streams") == 3)
        eventually(lambda: measured(watched, "orchestrator", "deputy_running_turns") == 2)
        eventually(lambda: measured(watched, "gateway", "deputy_queue_waiting", stream="RUNS") == 1)
        assert measured(watched, "orchestrator", "deputy_queue_age_seconds", stream="RUNS") > 0
    eventually(lambda: calls("cancelled") >= 2 and not measured(watched, "gateway", "deputy_open_streams"))
    eventually(lambda: not measured(watched, "orchestrator", "deputy_queue_age_seconds"))
    assert calls("failed") == failed
    owner.chat("@say Hello there")
    assert measured(watched, "gateway", "deputy_first_word_seconds_count") > words


def test_a_dead_letter_is_counted_and_an_error_is_logged_without_the_text_it_quotes(watched):
    send_poison(watched)
    eventually(lambda: measured(watched, "gateway", "deputy_dead_letters") == 1)
    question = msgpack.encode([QueryUsage.subject, 1, "", {"by": ["planted-marker"]}])
    on_the_bus(watched, lambda bus: bus.request(QueryUsage.subject, question, 20))
    _, line = [line for line in log_lines(watched, "audit") if line["level"] == "error"]
    assert "ValidationError" in line["traceback"]
    assert measured(watched, "audit", "deputy_errors_logged_total") == 2
    assert "planted" not in watched.logs


def test_with_the_database_away_events_age_and_a_scrape_is_still_answered(watched):
    def age():
        return measured(watched, "audit", "deputy_queue_age_seconds")

    entry = Entry(log="oa-app", user=1, username="root", nickname="", action="GET", resource="/", status=200)
    event = msgpack.encode([Audited.subject, 1, "", Audited("default", "late", [entry])])
    (database := watched.child("mongod")).suspend()
    try:
        on_the_bus(watched, lambda bus: bus.jetstream().publish("events.audit.default", event))
        names = {sample.name for sample in samples(watched, "toolrunner")}
        assert names & {"deputy_bus_connected", "deputy_plans_waiting"} == {"deputy_bus_connected"}
        assert age() > 1
    finally:
        database.resume()
    eventually(lambda: age() == 0)


def test_no_client_or_tenant_can_make_labels_grow_without_bound(watched, owner):
    names = [f"made{number}" for number in range(MAX_NAMES + 5)]
    definitions = declare("Objects", "ticket", fields=[{"name": "subject"}])
    for name in names:
        definitions |= agent_with(f"query_{name}", name=name, model={"model": name})
        definitions |= declare("Queries", name, objectName="ticket", query={})
    apply(owner, definitions)
    for name in names:
        owner.ask(call(f"query_{name}") + call(f"invented_{name}"), model=name)
    owner.request("GET", "/invented")
    owner.request("POST", "/v1/chat/completions", {"model": "invented", "messages": []})
    owner.use_tool("list_users")

    values = defaultdict(set)
    for service in SERVICES:
        for sample in samples(watched, service):
            for label, value in sample.labels.items():
                values[label].add(value)
    for label, built_in in {"workflow": "assistant", "model": "scripted", "operation": "list_users"}.items():
        assert {OTHER, built_in} <= values[label]
        assert MAX_NAMES - 5 < sum("made" in value for value in values[label]) <= MAX_NAMES
    assert "invented" not in str(values)
    assert not values.keys() & {"user", "username", "run", "environment", "conversation"}


def test_a_log_line_has_its_run_and_the_clients_trace_with_no_exporter(root, stack):
    def lines():
        return [line for line in log_lines(stack, "orchestrator") if line.get("trace_id") == trace]

    root.ask("@say <tool_call>", extra_headers=within(trace := "2" * 32))
    [line] = eventually(lines)
    assert (line["span_id"], line["run_id"]) == ("00f067aa0ba902b7", root.log("ai-chat")[0]["runID"])


def test_each_service_has_probes_and_metrics_on_a_port_of_its_own(root, stack):
    root.use_tool("list_applications")
    for service in SERVICES:
        assert [httpx2.get(stack.metrics_url(service) + p).text for p in ("/healthz", "/readyz")] == [
            "ok",
            "ok",
        ]
    for service, sample in {
        "gateway": 'deputy_http_request_seconds_count{route="/v1/chat/completions",status="200"}',
        "orchestrator": 'deputy_model_tokens_total{direction="input",model="scripted"}',
        "toolrunner": 'deputy_operations_total{by="model",operation="list_applications",status="200"}',
    }.items():
        assert sample in httpx2.get(f"{stack.metrics_url(service)}/metrics").text
    assert root.request("GET", "/metrics").status_code == 404
