"""A Deputy that is set up as WilmerAI is: open to anyone, for one request at a time."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import openai
import pytest

from tests.support.clients import DIALECTS, user
from tests.support.definitions import apply, embedder, endpoint, shared
from tests.support.people import Person, call
from tests.support.stack import deputy_up, eventually

PATIENCE = 1.5
WORKFLOWS = shared(
    relay=[{"endpointName": "Main"}],
    agent=[{"type": "Agent", "tools": ["*"]}],
    tool=[{"type": "Tool", "tool": "list_applications"}],
    notes=[
        {"type": "GetCustomFile", "filepath": "note.txt"},
        {"type": "SaveCustomFile", "filepath": "note.txt", "content": "{chat_user_prompt_last_one}"},
        {"type": "StaticResponse", "content": "{agent1Output}"},
    ],
    private={"access": ["root"], "nodes": [{"type": "StaticResponse", "content": "Secret."}]},
)


@pytest.fixture(scope="module")
def server(tmp_path_factory, _model, recorder):
    settings = _model.settings | {"DEPUTY_GUESTS": "true", "DEPUTY_KEYLESS_DISCOVERY": "true"}
    flags = ("--replicas", "gateway=2", "--concurrency", 1, "--concurrency-timeout", PATIENCE)
    with deputy_up(data := tmp_path_factory.mktemp("open") / "data", *flags, **settings) as server:
        apply(Person.sign_in(server.url), endpoint(_model.url) | embedder(recorder.url) | WORKFLOWS)
        yield server
        assert not any("Traceback" in log.read_text() for log in (data / "logs").glob("*.log"))


@pytest.fixture(scope="module")
def owner(server):
    return Person.sign_in(server.url)


@pytest.fixture
def guest(server):
    return Person(server.url, "sk-anything")


def send(person, text, path="/v1/chat/completions", model="relay", **options):
    return person.request("POST", path, {"model": model, "messages": [user(text)]}, **options)


@contextmanager
def holding_the_slot(person, **options):
    with person.stream(
        "/api/chat", {"model": "relay", "messages": [user("@pace 20\n@tokens 9000")]}, **options
    ) as r:
        next(lines := r.iter_lines())
        yield lines


def test_a_guest_runs_workflows_on_every_dialect_and_embeds(guest, recorder):
    assert {ask(guest, [user("@say Hi.")], True, "relay") for ask in DIALECTS.values()} == {"Hi."}
    recorder.will({"embeddings": [[1, 2]]})
    assert guest.sdk.embeddings.create(model="Vectors", input="a").data[0].embedding == [1, 2]


def test_each_key_is_a_guest_of_its_own_and_no_key_is_one_shared_guest(server, owner):
    nobody, ann = Person(server.url), Person(server.second_url, "ann's key")
    hers, anyones = (send(person, "@say Hi.").json()["id"] for person in (ann, nobody))
    assert ann.request("GET", f"/api/v1/runs/{hers}").is_success
    assert nobody.at(server.second_url).request("GET", f"/api/v1/runs/{anyones}").is_success
    assert nobody.request("GET", f"/api/v1/runs/{hers}").status_code == 404
    runs = {id.removeprefix("chatcmpl-") for id in (hers, anyones)}
    eventually(lambda: len({e["username"] for e in owner.log("ai-chat") if e.get("runID") in runs}) == 2)


def test_the_nodes_that_an_author_wrote_run_for_a_guest_on_files_of_their_own(server):
    def keep(key, text):
        return Person(server.url, key).ask(text, model="notes")

    assert "first" not in keep("ann", "first") + keep("bob", "other")
    assert keep("ann", "second") == "first"


def test_a_guest_has_no_assistant_no_restricted_workflow_and_no_tool(guest, model):
    names = ["default:agent", "default:notes", "default:relay", "default:tool", "Vectors"]
    assert [listed.id for listed in guest.sdk.models.list()] == names
    assert [send(guest, "x", model=name).status_code for name in ("assistant", "private", "tool")] == [
        404,
        403,
        424,
    ]
    assert guest.ask(call("list_users") + "@echo", model="agent").startswith("ERR_TOKEN_INVALID")
    assert not any(sent.get("tools") for sent in model.requests())


@pytest.mark.parametrize("route", ["GET /wolf/user/list", "POST /api/v1/keys", "POST /wolf/ai-chat/chat"])
def test_other_routes_stay_closed_to_guests(guest, route):
    assert guest.request(*route.split()).status_code == 401


def test_a_revoked_or_mistyped_key_of_deputys_is_never_a_guest(server, owner):
    made = owner.api("POST", "keys", name="old")
    owner.api("DELETE", f"keys/{made['id']}")
    for key in (made["key"], owner.token[:-1], owner.token.upper(), f'"{owner.token}"'):
        assert send(Person(server.url, key), "x").status_code == 401
    assert send(Person(server.url), "x", headers={"Authorization": owner.token}).status_code == 401


def test_a_guest_who_begins_no_turn_leaves_nothing_stored(server):
    stranger = Person(server.url, "never seen")
    with server.mongo() as client:
        before = client.deputy_toolrunner["keys"].count_documents({})
        assert stranger.request("GET", "/api/tags").is_success
        assert send(stranger, "x", model="private").status_code == 403
        assert stranger.request("DELETE", "/api/chat", {"request_id": "x"}).is_success
        assert client.deputy_toolrunner["keys"].count_documents({}) == before > 0


@pytest.mark.parametrize("key", [None, "sk-anything"])
def test_a_web_page_cannot_be_a_guest(server, key):
    response = send(Person(server.url, key), "@say Hi.", headers={"origin": "https://other.example.com"})
    assert (response.status_code, response.json()["error"]["code"]) == (403, "ERR_ORIGIN_NOT_ALLOWED")


def test_guests_are_refused_by_default(stack):
    with pytest.raises(openai.AuthenticationError):
        Person(stack.url, "sk-anything").ask("x")


def test_keyless_discovery_shows_what_any_user_may_use(server):
    nobody = Person(server.url)
    names = [listed["name"] for listed in nobody.request("GET", "/api/tags").json()["models"]]
    assert ("assistant" in names, "default:private" in names) == (True, False)
    assert nobody.request("POST", "/api/show", {"model": "assistant"}).is_success
    assert send(nobody, "x", model="assistant").status_code == 404


def test_turns_on_both_gateways_take_the_one_slot_in_turn(guest, server, model):
    people = [guest, guest.at(server.second_url)] * 3
    with ThreadPoolExecutor(len(people)) as pool:
        turns, at_once = [pool.submit(send, person, "@wait 40") for person in people], {0}
        while not all(turn.done() for turn in turns):
            at_once.add(model.open_answers())
    assert [turn.result().status_code for turn in turns] == [200] * len(people)
    assert max(at_once) <= 1


def test_a_wait_that_is_too_long_is_a_503_in_each_dialects_shape(guest, server, owner, model):
    second = owner.at(server.second_url)
    with holding_the_slot(guest), ThreadPoolExecutor() as pool:
        waits = [pool.submit(send, second, "never", path) for path in ("/v1/chat/completions", "/api/chat")]
        waits.append(pool.submit(second.request, "POST", "/wolf/ai-chat/chat", {"message": "never"}))
        assert second.request("GET", "/v1/models").is_success
        assert [wait.result().status_code for wait in waits] == [503] * 3
    chat, ollama, wolf = (wait.result().json() for wait in waits)
    assert (chat["error"]["type"], wolf["reason"]) == ("server_error", "ERR_BUSY")
    assert ollama["error"].startswith("No slot came free")
    assert model.requests("never") == []


def test_a_client_that_leaves_gives_up_its_place_or_its_slot(guest, model):
    with holding_the_slot(guest), pytest.raises(httpx2.ReadTimeout):
        send(guest, "never", timeout=0.2)
    assert send(guest, "@say Next.").is_success
    assert model.requests("never") == []


def test_a_newer_request_replaces_one_that_holds_the_slot_or_waits_for_it(guest, server, model):
    same, second = {"X-Idempotency-Key": "k"}, guest.at(server.second_url)
    with holding_the_slot(guest, headers=same) as lines:
        assert send(second, "@say Newer.", headers=same).is_success
        assert "stopped" in json.loads([*lines][-1])["error"]
    with ThreadPoolExecutor() as pool:
        with holding_the_slot(guest):
            both = [pool.submit(send, person, "@say Either.", headers=same) for person in (guest, second)]
            eventually(lambda: any(turn.done() for turn in both))
        assert sorted(turn.result().status_code for turn in both) == [200, 499]
    assert len(model.requests("Either")) == 1


def test_all_guests_share_one_users_allowance(server, owner, guest):
    newcomer = Person(server.url, "sk-never-seen")
    owner.api("PUT", "limits/users", turnsPerMinute=1)
    try:
        assert [send(person, "@say hi").status_code for person in (guest, newcomer, owner)] == [200, 429, 200]
        owner.api("PUT", "limits/guests", turnsPerMinute=1000, tokensPerDay=1)
        eventually(lambda: "ai_quota_exhausted" in send(Person(server.url, "sk-third"), "@fail 400").text)
    finally:
        for who in ("users", "guests"):
            owner.api("PUT", f"limits/{who}", turnsPerMinute=None, tokensPerDay=None)


def test_a_client_that_reads_nothing_holds_up_nobody(server, guest, model):
    body = json.dumps({"model": "relay", "stream": True, "messages": [user("@tokens 50000")]})
    with socket.socket() as stalled:
        for option in (
            (socket.SOL_SOCKET, socket.SO_RCVBUF, 1024),
            (socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536),
        ):
            stalled.setsockopt(*option)  # so that the buffers on the way hold less than the answer
        stalled.connect(("127.0.0.1", server.port))
        head = f"POST /v1/chat/completions HTTP/1.1\r\nhost: here\r\ncontent-length: {len(body)}\r\n\r\n"
        stalled.sendall((head + body).encode())
        eventually(lambda: model.requests() and not model.open_answers())
        assert eventually(lambda: send(guest, "@say next").is_success)
        assert any(b"[DONE]" in line for line in stalled.makefile("rb"))
