"""A Deputy whose master key changes, and whose processes die."""

import base64
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from msgspec import msgpack

from deputy.bus import Bus
from deputy.faults import Fault, StartupError
from deputy.identity import Caller, Credential, Scope
from deputy.messages.toolrunner import OtherMasterKey, RotateMasterKey
from deputy.mongo import open_database
from deputy.sealing import Key
from deputy.settings import ToolrunnerSettings
from deputy_cli.launcher.data_folder import DataFolder, new_master_key
from deputy_toolrunner.keystore import Keystore
from deputy_toolrunner.migrations import MIGRATIONS
from tests.support.definitions import apply, shared
from tests.support.people import Person
from tests.support.privacy import exported, rows_of, verified_log, wait_until_erased
from tests.support.stack import deputy, deputy_up


@pytest.fixture(scope="module")
def server(tmp_path_factory, _model):
    data = tmp_path_factory.mktemp("keys") / "data"
    with deputy_up(data, "--replicas", "toolrunner=2", DEPUTY_GUESTS="true", **_model.settings) as server:
        hello = shared(hello=[{"type": "StaticResponse", "content": "Hello."}])
        apply(
            Person.sign_in(server.url),
            hello | {"Users/safe": {"encryptUsingApiKey": True, "allowSharedWorkflows": True}},
            ["safe"],
        )
        yield server
        assert not any("Traceback" in log.read_text() for log in (data / "logs").glob("*.log"))


@pytest.fixture(scope="module")
def owner(server):
    return Person.sign_in(server.url)


def opened_by(master, server):
    """For each data key that there is."""
    for row in rows_of(server, wrapped={"$exists": True})["deputy_toolrunner.keys"]:
        key = Key(base64.b64decode(master), msgpack.encode(Scope(row["env"], int(row["user"]))))
        yield bool(key.open_with(b"", row["wrapped"], bytes))


def test_rotation_needs_no_pause_and_leaves_nothing_for_the_old_key(server, owner, tmp_path):
    file, signer = server.data / "master.key", owner.api("GET", "audit/key")
    owner.chat("@say from before")
    old, numbers = file.read_text(), count()
    with ThreadPoolExecutor() as pool:
        rotation = pool.submit(deputy, "rotate-master-key", "--data", server.data)
        while not rotation.done():  # each is given a new data key
            assert Person(server.url, f"guest-{next(numbers)}").ask("hi", model="hello") == "Hello."
    assert rotation.result().returncode == 0, rotation.result().stderr
    [new] = file.read_text().split()
    assert (all(opened_by(new, server)), any(opened_by(old, server))) == (True, False)
    for service in ("memory", "audit"):  # so that they borrow their keys again
        server.child(service).kill()
    assert "from before" in str(exported(owner))
    assert owner.api("GET", "audit/key") == signer
    verified_log(owner, tmp_path)


def test_a_rotation_that_was_cut_short_is_finished_and_not_begun_again(server):
    file, newer = server.data / "master.key", new_master_key()
    file.write_text(f"{newer}\n{file.read_text()}")
    assert deputy("rotate-master-key", "--data", server.data).returncode == 0
    assert (file.read_text().split(), all(opened_by(newer, server))) == ([newer], True)


async def test_replicas_with_and_without_the_new_key_agree_until_the_rotation(server, monkeypatch):
    monkeypatch.setenv("DEPUTY_MONGO_URL", server.mongo_url())
    monkeypatch.setattr("deputy_toolrunner.keystore.REWRAPPED_AT_ONCE", 1)
    database, old, new = await open_database("rotating", MIGRATIONS), new_master_key(), new_master_key()
    before, both, after = (
        Keystore(database, ToolrunnerSettings(master_key=key, previous_master_key=previous))
        for key, previous in ((old, None), (new, old), (new, None))
    )
    await before.start()
    await database.keys.update_many({}, {"$unset": {"master": ""}})  # as rows once were
    await both.start()
    scopes = [Scope("default", user) for user in range(4)]
    keys = [await both.lend(scope) for scope in scopes]
    assert [await before.lend(scope) for scope in scopes] == keys
    assert await both.rewrap_some() == 2
    for half_way in (before, after):
        with pytest.raises(StartupError, match="DEPUTY_PREVIOUS_MASTER_KEY"):
            await half_way.start()
    while await both.rewrap_some():
        pass
    await after.start()
    assert [await after.lend(scope) for scope in scopes] == keys
    await database.client.drop_database(database.name)


def test_a_master_key_moves_out_of_the_credentials_file(tmp_path):
    (tmp_path / "credentials.json").write_text(
        f'{{"master_key": "{(key := new_master_key())}", "welcomed": true}}'
    )
    DataFolder(tmp_path).master_key_settings({})
    assert (DataFolder(tmp_path).master_keys(), key in (tmp_path / "credentials.json").read_text()) == (
        [key],
        False,
    )
    (tmp_path / "master.key").unlink()
    with pytest.raises(StartupError, match="which is missing"):
        DataFolder(tmp_path).master_key_settings({})


def test_a_guest_needs_a_key_to_encrypt_with_and_can_be_erased(server, owner, tmp_path):
    body = {"model": "hello", "input": "hi"}
    assert (
        Person(server.url).request("POST", "/v1/responses", body).json()["error"]["code"]
        == "ERR_API_KEY_REQUIRED"
    )
    leaving, staying = (Person(server.url, key) for key in ("leaving", "staying"))
    for guest in (leaving, staying):
        guest.ask("hi", model="hello")
    gone, kept = (Caller.guest(Credential.of_guest(guest.token)) for guest in (leaving, staying))
    owner.log("ai-chat", username=kept.username)
    owner.api("POST", f"users/{gone.user}/erasure", confirm=str(gone.user))
    wait_until_erased(owner, gone.user)
    assert leaving.request("POST", "/v1/responses", body).status_code == 410
    log = verified_log(owner, tmp_path)
    assert (gone.username in log, kept.username in log) == (False, True)


def test_an_erasure_outlasts_a_service_that_is_down_and_the_toolrunners_death(server, owner):
    ann = owner.add_user("ann", apps=())
    ann.chat("@say soon gone")
    (memory := server.child("memory")).suspend()
    try:
        owner.api("POST", f"users/{ann.id}/erasure", confirm="ann")
        for child in [c for c in server.children() if c.cmdline()[-2:] == ["serve", "toolrunner"]]:
            child.kill()
        assert "memory" in owner.api("GET", f"users/{ann.id}/erasure")["waitsFor"]
    finally:
        memory.kill()
    wait_until_erased(owner, ann.id)
    assert "deputy_memory.messages" not in rows_of(server, env="default", user=ann.id)


async def test_a_rotation_waits_for_every_toolrunner_to_have_the_new_key(server):
    async def behind(_):
        return True

    bus = await Bus.connect(server.nats_url, "behind")
    await bus.serve(OtherMasterKey, behind, poll=True)
    with pytest.raises(Fault, match="do not all have the new master key"):
        await bus.ask(RotateMasterKey("early"))
    await bus.close()
