import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from deputy_cli.main import SERVICES
from tests.support.people import Person, call
from tests.support.stack import deputy_up, eventually

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


@pytest.fixture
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


def test_one_trace_crosses_every_service_and_holds_no_content(tmp_path, model, collector):
    otlp = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"}
    with deputy_up(
        tmp_path / "data", "--sample-data", OTEL_BSP_SCHEDULE_DELAY="100", **otlp, **model.settings
    ) as stack:
        parent = {"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"}
        Person.sign_in(stack.url).ask(
            call("list_roles", appID="oa-app") + "@say private", extra_headers=parent
        )

        def traced():
            return [(service, span) for service, span in collector.spans if span.trace_id.hex() == TRACE]

        involved = {f"deputy-{name}" for name in SERVICES if name != "sandbox"}
        eventually(lambda: {service for service, _ in traced()} == involved)
    names = {span.name for _, span in traced()}
    assert {"invoke_agent assistant", "chat scripted", "execute_tool list_roles"} <= names
    assert "private" not in str(collector.spans)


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
