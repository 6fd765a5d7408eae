import uuid

import pytest

from deputy.faults import StartupError
from deputy.mongo import migrate, open_database


@pytest.fixture
async def database(stack, monkeypatch):
    monkeypatch.setenv("DEPUTY_MONGO_URL", stack.mongo_url())
    database = await open_database(uuid.uuid4().hex, [])
    yield database
    await database.client.drop_database(database.name)
    database.client.close()


def step(name):
    async def apply(database):
        await database.applied.insert_one({"name": name})

    return apply


async def applied(database):
    return [row["name"] async for row in database.applied.find()]


async def test_each_step_is_applied_once_and_in_order(database):
    for names in ("a", "abc", "abc"):
        await migrate(database, [step(name) for name in names])
    assert await applied(database) == ["a", "b", "c"]


async def test_an_interrupted_migration_resumes_at_the_step_that_failed(database):
    async def crash(_):
        raise RuntimeError

    with pytest.raises(RuntimeError):
        await migrate(database, [step("a"), crash])
    await migrate(database, [step("a"), step("b")])
    assert await applied(database) == ["a", "b"]


async def test_a_newer_schema_is_refused(database):
    await migrate(database, [step("a"), step("b")])
    with pytest.raises(StartupError, match="schema version 2 and this Deputy knows 1; upgrade Deputy"):
        await migrate(database, [step("a")])


async def test_a_wrong_password_or_another_services_user_is_named(stack, monkeypatch):
    password = stack.state["mongo_passwords"]["memory"]
    for url in (stack.mongo_url("memory").replace(password, "wrong"), stack.mongo_url("audit")):
        monkeypatch.setenv("DEPUTY_MONGO_URL", url)
        with pytest.raises(StartupError, match="DEPUTY_MONGO_URL"):
            await open_database("memory", [])


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1", "mongodb://u:secret@127.0.0.1:port", "mongodb://u:secret"]
)
async def test_a_malformed_url_is_named_but_not_shown(monkeypatch, url):
    monkeypatch.setenv("DEPUTY_MONGO_URL", url)
    with pytest.raises(StartupError, match="DEPUTY_MONGO_URL") as raised:
        await open_database("memory", [])
    assert "secret" not in str(raised.value)
