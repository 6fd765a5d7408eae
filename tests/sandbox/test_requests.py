"""WebFetch, CurlCommand and MCP over HTTP, against servers on loopback."""

import gzip
import json
import ssl
import threading
from datetime import UTC, datetime, timedelta

import pytest
import uvicorn
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from deputy_cli.launcher.ports import free_port
from tests.sandbox.kit import SAID, Site, serving
from tests.sandbox.mcp_server import server as mcp_server
from tests.support.stack import eventually

REFUSED = "ERR_ADDRESS_REFUSED"


def fetch(url, **keys):
    return {"type": "WebFetch", "url": url, **keys}


def curl(url, *args, **keys):
    return {"type": "CurlCommand", "args": ["-L", *args, url], **keys}


either = pytest.mark.parametrize("node", [fetch, curl])


@either
def test_a_written_host_is_reached_and_data_stays_a_value_in_its_url(play, site, node):
    said = "a b&admin=1#é[1-2]"
    assert play(node(f"{{base}}/x/{SAID}?q={SAID}"), said=said, variables={"base": site.url}) == "fine"
    assert site.requests[0].query == {"q": said}
    assert site.requests[0].path == "/x/a%20b%26admin%3D1%23%C3%A9%5B1-2%5D"
    assert play.again("../admin").startswith(REFUSED)


@either
def test_a_private_host_from_data_is_refused_unless_the_author_lists_it(play, site, other_site, node):
    port = str(site.server_port)
    for url, said in (
        (SAID, site.url),
        (f"http://127.0.0.1:{SAID}/", port),
        (f"{SAID}://{site.host}/", "http"),
        (f"{other_site.url}{SAID}", f"@{site.host}/"),
        (f"http://local{SAID}", f"host:{port}"),
    ):
        assert play(node(url), said=said).startswith(REFUSED)
    assert play(node("{{ chat_user_prompt_last_one }}", jinja2=True), said=site.url).startswith(REFUSED)
    assert play(node(site.url, allowedHosts=[other_site.host])).endswith("it is not in allowedHosts.")
    assert play(node(site.url, blockPrivateAddresses=True)).endswith("blockPrivateAddresses is set.")
    assert play(node(f"http://{SAID}", allowedHosts=[SAID]), said=site.host).startswith(REFUSED)
    assert site.requests == other_site.requests == []
    assert play(node(SAID, allowedHosts=[site.host]), said=site.url) == "fine"


@either
def test_each_redirect_is_vetted(play, site, other_site, node):
    assert play(node(f"{site.url}/redirect?to={SAID}"), said="/next") == "fine"
    assert play.again(other_site.url).startswith(REFUSED)
    assert other_site.requests == []


@either
def test_credentials_do_not_follow_a_redirect_to_another_origin(play, site, other_site, node):
    url, both = f"{site.url}/redirect?to={other_site.url}", [site.host, other_site.host]
    assert play(node(url, headers={"Authorization": "Bearer k"}, allowedHosts=both)) == "fine"
    play(node(url, headers={"X-Api-Key": "k"}, allowedHosts=both))
    assert [site.requests[0].headers["authorization"], site.requests[1].headers["x-api-key"]] == [
        "Bearer k",
        "k",
    ]
    assert not any({"Authorization", "X-Api-Key"} & {*seen.headers} for seen in other_site.requests)


@either
def test_a_proxy_is_vetted_and_so_is_what_lies_behind_it(play, site, other_site, node):
    assert play(node(f"{other_site.url}/a", proxy=site.url)) == "fine"
    assert site.requests.pop().target == f"{other_site.url}/a"
    assert play(node(other_site.url, proxy=SAID), said=site.url).startswith(REFUSED)
    assert play(node(SAID, proxy=site.url), said=other_site.url).startswith(REFUSED)
    assert site.requests == other_site.requests == []


@either
def test_size_and_time_are_limited_and_a_header_is_one_line(play, site, node):
    assert "1,000 bytes" in play(node(site.page("/long", "x" * 1001), maxResponseBytes=1000))
    assert play(node(f"{site.url}/held", timeout=0.2)).startswith("ERR_TIMED_OUT")
    assert "must be one line" in play(node(site.url, headers={"X-Note": SAID}), said="a\r\nX-Admin: 1")
    assert play.again("café") == "fine"


@either
def test_the_trace_and_the_log_leave_out_what_the_author_wrote(play, operator, site, node):
    url = f"http://me:hunter2@{site.host}/hunter2?key=hunter2&q={SAID}"
    assert play(node(url, headers={"X-Key": "hunter2"}), said="pears") == "fine"
    assert site.requests[0].headers["authorization"] == "Basic bWU6aHVudGVyMg=="
    assert play.trace[0]["input"]["target"] == site.url
    assert "pears" in str(play.trace)
    logged = eventually(lambda: [e for e in operator.log("ai-agent") if site.url in str(e)])
    assert "hunter2" not in str([play.trace, logged])


def test_a_certificate_is_checked_against_the_name_and_the_bundle(play, tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem = builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
    (tmp_path / "pem").write_bytes(pem + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    site, tls = Site(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "pem")
    site.socket, url = tls.wrap_socket(site.socket, server_side=True), f"https://localhost:{site.server_port}"
    with serving(site):
        assert "CERTIFICATE_VERIFY_FAILED" in play(fetch(url))
        assert play(fetch(url, caBundle="ca.pem"), files={"ca.pem": pem}) == "fine"
        assert site.requests[0].headers["host"] == f"localhost:{site.server_port}"
        assert "mismatch" in play(fetch(f"https://{site.host}", caBundle="ca.pem"), files={"ca.pem": pem})
        assert play(fetch(url, verify=False)) == play(curl(url, "--insecure")) == "fine"
        assert "status 60" in play(curl(url))


def test_output_formats(play, site):
    page = "<head><title>T</title></head><body><script>x</script><p> One &amp; </p><b>café</b>"
    url = site.page("/page", page.encode("latin-1"), Content_Type="text/html; charset=iso-8859-1")
    assert play(fetch(url, outputFormat="html-stripped")) == "One &\ncafé"
    url = site.page("/data", gzip.compress('\ufeff{"a":\n1}'.encode()), Content_Encoding="gzip")
    assert play(fetch(url, outputFormat="json")) == '{"a": 1}'
    assert "did not answer with JSON" in play(fetch(site.url, outputFormat="json"))
    done = json.loads(play(curl(site.url, outputFormat="full")))
    assert done == {"stdout": "fine", "stderr": "", "returncode": 0}


def test_a_failure_ends_the_run_or_is_returned(play, site):
    url = site.page("/gone", "no such thing", 404)
    assert play(fetch(url)) == f"ERR_REQUEST_FAILED: {site.url} answered HTTP 404."
    assert play(fetch(url, onError="return")) == "no such thing"
    full = json.loads(play(fetch(url, onError="return", outputFormat="full")))
    assert (full["status_code"], full["body"], "error" in full) == (404, "no such thing", True)
    assert play(fetch(SAID, onError="return"), said="file:///x").startswith("The URL is not valid.")
    assert "curl ended with status 22" in play(curl(url, "--fail"))


def test_bodies_larger_than_a_bus_message_go_both_ways(play, site):
    said, reply = '"quoted"\n' * 200_000, "é" * 1_000_000
    assert play(fetch(site.page("/big", reply), method="post", jsonBody={"text": SAID}), said=said) == reply
    assert json.loads(site.requests[0].body) == {"text": said}


def test_data_is_only_text_to_curl_which_sees_no_files(play, site, tmp_path):
    (private := tmp_path / "private").write_text("contents")
    assert play(curl(site.url, "-d", SAID), said="- a list") == "fine"
    assert site.requests.pop().body == "- a list"
    assert play.again(f"@{private}").startswith(REFUSED)
    assert play(curl(SAID), said="--version").startswith(REFUSED)
    assert play.again(f"file://{private}").endswith("only http and https addresses.")
    assert "must be one line" in play(curl(site.url, "-H", f"X-Note: {SAID}"), said="a\nX-Admin: 1")
    assert "status 37" in play(curl(SAID, allowSchemeInjection=True), said=f"file://{private}")
    play(curl(site.url, "-o", str(tmp_path / "written"), onError="return"))
    assert [path.name for path in tmp_path.iterdir()] == ["private"]


@pytest.mark.parametrize(("transport", "path"), [("streamable_http", "mcp"), ("sse", "sse")])
def test_an_mcp_tool_is_called_over_http(play, transport, path):
    app, port = getattr(mcp_server, f"{transport}_app")(), free_port()
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None, timeout_graceful_shutdown=1))
    threading.Thread(target=server.run).start()
    files = {"MCPServers/sums": {"transport": transport, "url": f"http://127.0.0.1:{port}/{path}"}}
    call = {"type": "MCPToolCall", "server": "sums"}
    try:
        eventually(lambda: server.started)
        add = {"tool": "add", "arguments": {"numbers": [1, 2], "label": SAID}}
        assert play(call | add, said="total", files=files) == '{"total": 3}'
        assert play(call | {"tool": "fail"}, files=files).startswith("ERR_TOOL_FAILED: fail failed with")
        assert play(call | {"tool": "fail", "onError": "return"}, files=files).endswith("out of paper")
    finally:
        server.should_exit = True


def test_a_retry_makes_the_request_that_could_not_begin_and_no_other(play, site):
    def post(url, **more):
        return {"type": "WebFetch", "method": "POST", "url": url} | more

    late, retry = f"http://127.0.0.1:{(port := free_port())}", {"Idempotency-Key": "late"}
    play.define(post(site.url), post(f"{late}/optional", onError="return"), post(f"{late}/needed"))
    assert play.again(headers=retry).startswith("ERR_REQUEST_FAILED")
    assert play.again(headers=retry).startswith("ERR_REQUEST_FAILED")
    with serving(Site(port)) as started:
        assert [play.again(headers=retry) for _ in range(2)] == ["fine"] * 2
    assert ([request.path for request in started.requests], len(site.requests)) == (["/needed"], 1)
