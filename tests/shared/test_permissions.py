"""Each service's NATS user, with the credentials that `deputy up` really gave its process."""

import asyncio
import json
from contextlib import asynccontextmanager

import nats
import pytest

from deputy.bus import Bus
from deputy.bus.wire import Wire
from deputy.faults import StartupError, Unavailable
from deputy.messages.base import new_id
from deputy.messages.toolrunner import ResetRootPassword, RotateMasterKey
from deputy_cli.defaults import SERVICES
from deputy_cli.launcher.data_folder import DataFolder
from deputy_cli.launcher.ports import free_port
from tests.support.people import PASSWORD, Person
from tests.support.stack import deputy

FOR_THE_HOST = ["ask.toolrunner.root", "ask.toolrunner.rotate", "ask.toolrunner.configure"]
ERASING = ["ask.erase.memory", "ask.memory.erase", "ask.audit.erase", "tell.erased"]
DECLARING = ["$JS.API.STREAM.CREATE.X", "$JS.API.STREAM.UPDATE.DEAD", "$JS.API.CONSUMER.CREATE.JOURNAL"]
NOT_SENT = {
    "gateway": ["ask.toolrunner.run", "journal.a.b", "$JS.API.CONSUMER.MSG.NEXT.RUNS.orchestrator"],
    "orchestrator": ["ask.audit.export", "$JS.API.CONSUMER.MSG.NEXT.EVENTS.audit"],
    "memory": ["ask.toolrunner.perform", "$JS.API.STREAM.MSG.GET.JOURNAL", "$JS.ACK.EVENTS.audit.1.1.1.1.1"],
    "audit": ["ask.memory.read", "runs.default", "$JS.API.STREAM.MSG.GET.JOURNAL"],
}


def url_of(stack, service):
    return stack.child(service).environ()["DEPUTY_NATS_URL"]


@asynccontextmanager
async def connected(stack, service):
    refusals = asyncio.Queue()
    options = {"error_cb": refusals.put, "inbox_prefix": f"_INBOX.{service}"}
    async with await nats.connect(url_of(stack, service), **options) as connection:

        async def refusal():
            return str(await asyncio.wait_for(refusals.get(), 10))

        yield connection, refusal


@pytest.mark.parametrize("service", NOT_SENT)
async def test_a_service_cannot_send_what_is_not_its_job(stack, service):
    async with connected(stack, service) as (connection, refusal):
        for subject in [*FOR_THE_HOST, *ERASING, *DECLARING, "ask.sandbox.reserve", *NOT_SENT[service]]:
            await connection.publish(subject)
            assert f'permissions violation for publish to "{subject.lower()}"' in await refusal()


@pytest.mark.parametrize("service", [*NOT_SENT, "toolrunner"])
async def test_a_service_cannot_hear_the_questions_or_answers_of_another(stack, service):
    others = {*NOT_SENT, "toolrunner", "sandbox"} - {service}
    theirs = [f"{kind}.{other}.>" for kind in ("_INBOX", "ask") for other in others]
    async with connected(stack, service) as (connection, refusal):
        for subject in [">", "_INBOX.>", "_INBOX.*.*.*", "_INBOX.host.>", "journal.>", *theirs]:
            await connection.subscribe(subject)
            assert f'permissions violation for subscription to "{subject.lower()}"' in await refusal()


async def test_a_question_that_jetstream_delivers_for_a_service_is_not_heeded(stack, root):
    question = await Wire(None, None).pack(ResetRootPassword(new_id(), root.environment, False))
    async with connected(stack, "toolrunner") as (connection, _):  # which alone may make a consumer
        jetstream, subject = connection.jetstream(), f"$O.payloads.C.{new_id()}"
        await jetstream.publish(subject, question)
        delivery = {"filter_subject": subject, "deliver_subject": ResetRootPassword.subject}
        consumer = await jetstream.add_consumer("OBJ_payloads", deliver_group="replicas", **delivery)
        await asyncio.sleep(1)
        assert (await jetstream.consumer_info("OBJ_payloads", consumer.name)).delivered.consumer_seq
        await jetstream.delete_consumer("OBJ_payloads", consumer.name)
    assert Person.sign_in(stack.url, "root", PASSWORD, root.environment)


def test_a_host_command_works_as_the_toolrunner(stack, root):
    reset = ("reset-root-password", "--environment", root.environment)
    assert deputy(*reset, DEPUTY_NATS_URL=url_of(stack, "toolrunner")).returncode == 0


async def test_a_refusal_is_logged_as_an_error(stack, caplog):
    bus = await Bus.connect(url_of(stack, "gateway"), "gateway")
    with pytest.raises(Unavailable):
        await bus.ask(RotateMasterKey(new_id()), patience=0.5)
    await bus.close()
    assert any(r.levelname == "ERROR" and "ask.toolrunner.rotate" in r.message for r in caplog.records)


def test_a_data_folder_with_one_password_for_all_services_still_opens(tmp_path):
    stored = {"nats_password": "kept", "sandbox_password": "old", "ports": {"nats": 1}}
    (tmp_path / "credentials.json").write_text(json.dumps(stored))
    data = DataFolder(tmp_path)
    assert data.nats_url == "nats://deputy:kept@127.0.0.1:1"
    assert len({data.nats_password(user) for user in ("deputy", *SERVICES)}) == len(SERVICES) + 1


@pytest.mark.parametrize("password", ["a[hush]b", "hush/a+b="])
async def test_a_password_that_breaks_the_url_is_blamed_and_not_quoted(password):
    with pytest.raises(StartupError, match="A password cannot have") as raised:
        await Bus.connect(f"nats://gateway:{password}@127.0.0.1:{free_port()}", "gateway")
    assert "hush" not in str(raised.value)
