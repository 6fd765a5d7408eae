import pytest

from deputy.faults import Fault
from deputy_cli.launcher.ports import free_port
from deputy_orchestrator.models.http import is_private
from tests.orchestrator.endpoints.kit import CHAT, OLLAMA, TEXT, files_for
from tests.support.backend import Reply

THINKS = {"removeThinking": True, "startThinkTag": "<t>", "endThinkTag": "</t>"}


def models_asked(backend):
    return [seen.body["model"] for seen in backend.seen]


@pytest.mark.parametrize(("status", "attempts"), [(503, 3), (429, 3), (400, 1), (401, 1), (404, 1)])
@pytest.mark.parametrize("key", ["sk-a-long-secret", "abc"])
async def test_only_a_passing_failure_is_retried_and_no_error_quotes_the_key(
    ask, backend, status, attempts, key
):
    backend.usual = lambda _: status
    with pytest.raises(Fault, match=f"Endpoint 'Main' .*{status}") as failed:
        await ask(files_for(backend.url, apiKey=key))
    assert len(backend.seen) == attempts
    assert key not in f"{failed.value} {failed.value.problem}"


async def test_a_named_secret_is_read_at_each_call(ask, backend, monkeypatch):
    files = files_for(backend.url, apiKeySecret="main")
    with pytest.raises(Fault, match="DEPUTY_SECRET_MAIN"):
        await ask(files)
    monkeypatch.setenv("DEPUTY_SECRET_MAIN", "two\nlines")
    with pytest.raises(Fault, match="no header may hold"):
        await ask(files)
    monkeypatch.setenv("DEPUTY_SECRET_MAIN", "hush")
    await ask(files)
    assert [seen.headers["authorization"] for seen in backend.seen] == ["Bearer hush"]


async def test_a_login_in_the_address_wins_over_the_key(ask, backend):
    await ask(files_for(backend.url.replace("//", "//ann:pw@"), apiKey="key"))
    assert backend.seen[0].headers["authorization"] == "Basic YW5uOnB3"


async def test_a_connection_outlives_the_definitions_that_opened_it(ask, backend):
    await ask(files_for(backend.url, apiKey="old"))
    await ask(files_for(f"{backend.url}/v1/"))
    first, second = backend.seen
    assert (first.port, first.path) == (second.port, second.path)
    assert "authorization" not in second.headers


async def test_backups_are_tried_once_each_in_their_own_protocol(ask, backend):
    files = files_for(f"http://127.0.0.1:{free_port()}", backupEndpointName="Second")
    files |= files_for(backend.url, name="Second", backupEndpointName="Third", backupPresetName="Cool")
    files |= files_for(backend.url, OLLAMA, "Third", **THINKS) | {"Presets/Any/Cool": {"temperature": 0}}
    backend.will(400, "<t>Hmm</t>Here.")
    reply = await ask(files)
    assert (reply.text, reply.model, models_asked(backend)) == ("Here.", "third", ["second", "third"])
    assert backend.sent["options"]["temperature"] == 0


@pytest.mark.parametrize("protocol", CHAT + TEXT)
async def test_nothing_is_tried_again_once_a_word_is_out(ask, backend, protocol):
    backend.will(Reply("A long answer that breaks off", breaks_after=4))
    with pytest.raises(Fault, match="broke off"):
        await ask(
            files_for(backend.url, protocol, backupEndpointName="B") | files_for(backend.url, name="B"),
            streams=True,
        )
    assert ask.said
    assert len(backend.seen) == 1
    assert ask.draft.spent().output


async def test_a_stream_that_breaks_while_its_thinking_is_hidden_fails_over(ask, backend):
    backend.will(Reply("<t>A long thought that breaks off", breaks_after=4))
    await ask(
        files_for(backend.url, backupEndpointName="B", **THINKS) | files_for(backend.url, name="B"),
        streams=True,
    )
    assert "".join(ask.said) == "Fine."


async def test_a_circle_of_backups_ends(ask, backend):
    backend.usual = lambda _: 500
    with pytest.raises(Fault, match="circle"):
        await ask(
            files_for(backend.url, backupEndpointName="B")
            | files_for(backend.url, name="B", backupEndpointName="MAIN")
        )
    assert models_asked(backend) == ["main", "b"]


async def test_a_public_backup_must_allow_it(ask, backend, monkeypatch):
    """The backend is also the proxy, so the name is never looked up."""
    monkeypatch.setenv("http_proxy", backend.url)
    monkeypatch.setenv("no_proxy", "")
    main = files_for(backend.url, backupEndpointName="Far", allowRemoteBackup=True)
    backend.will(500, 500)
    with pytest.raises(Fault, match=r"HTTP 500.*'Far' is at a public address"):
        await ask(main | files_for("http://far.invalid", name="Far"))
    await ask(main | files_for("http://far.invalid", name="Far", allowRemoteBackup=True))
    assert models_asked(backend) == ["main", "main", "far"]


def test_an_address_is_private_by_its_spelling():
    private = [
        "localhost",
        "llm:8080",
        "[::1]",
        "10.1.2.3",
        "100.64.0.1",
        "Box.LOCAL",
        "llm.ai.svc.cluster.local",
    ]
    public = ["8.8.8.8", "[2606:4700::1]", "api.example.com", "10.1.2.3.example.com", "local.example.com"]
    assert [host for host in private + public if is_private(f"http://{host}")] == private
