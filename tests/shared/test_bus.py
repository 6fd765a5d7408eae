"""The bus wrapper, against a real nats-server for each test."""

import asyncio
import json
import os
import time
from collections import Counter
from contextlib import suppress
from subprocess import DEVNULL

import pytest

from deputy.bus import Bus, Conflict, consumers, streams, worker
from deputy.bus.wire import Unreadable
from deputy.faults import INTERNAL, Fault, Full, StartupError, Unavailable, bad_argument
from deputy.identity import Caller
from deputy.messages.base import Message, Question, new_id
from deputy.messages.runs import RunRequested
from deputy_cli.launcher.data_folder import DataFolder
from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.programs import find_or_install
from deputy_cli.launcher.servers import is_listening, start_nats
from deputy_cli.launcher.supervisor import Supervisor
from tests.support.privacy import files_with
from tests.support.stack import deputy, running

ACK_SECONDS = 1
LARGE = os.urandom(3 << 20)


class Job(Message, frozen=True):
    subject = "runs"
    body: bytes = b""


class NewerJob(Job, frozen=True):
    version = 2


class SecretJob(Job, frozen=True):
    is_shredded = True


class Event(Job, frozen=True):
    subject = "events.audit"


class Turn(Job, frozen=True):
    subject = "events.turn"


class Step(Job, frozen=True):
    subject = "journal"


class Reverse(Question[bytes], frozen=True):
    subject = "ask.mirror.reverse"
    body: bytes = b""


@pytest.fixture
async def connect(tmp_path, monkeypatch):
    for module in (streams, consumers):
        monkeypatch.setattr(module, "ACK_SECONDS", ACK_SECONDS)
    monkeypatch.setattr(consumers, "FIRST_DELAY", 0.02)
    data, buses = DataFolder.take(tmp_path), []
    supervisor = Supervisor(data)
    await start_nats(await find_or_install("nats-server"), data, supervisor)

    async def connect():
        buses.append(await Bus.connect(data.nats_url, "test"))
        return buses[-1]

    yield connect
    for bus in buses:
        await bus.close()
    await supervisor.stop()


@pytest.fixture
async def bus(connect):
    return await connect()


async def until(check):
    async with asyncio.timeout(20):
        while not await check():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def stored(bus, stream):
    return (await bus.jetstream.stream_info(stream)).state.messages


async def drained(bus, queue):
    async def is_empty():
        return not await stored(bus, queue.stream)

    await until(is_empty)


async def work(bus, act=None, kind=Job, capacity=10):
    """Starts a worker, and returns the list of its deliveries."""
    seen = []

    async def handle(job, delivery):
        seen.append((job.body, delivery))
        if act:
            await act(delivery)

    await bus.work(streams.RUNS, kind, handle, capacity)
    return seen


async def test_heartbeats_keep_a_long_job_from_being_redelivered(bus):
    seen = await work(bus, lambda _: asyncio.sleep(2.5 * ACK_SECONDS))
    await bus.publish(Job(b"long"), "a", id="1")
    await drained(bus, streams.RUNS)
    assert seen == [(b"long", 1)]


async def test_a_stopping_worker_hands_its_job_to_another(bus, connect):
    leaving, began = await connect(), asyncio.Event()

    async def hang(_):
        began.set()
        await asyncio.Event().wait()

    await work(leaving, hang)
    await bus.publish(Job(b"job"), "a", id="1")
    await began.wait()
    await leaving.finish_work(worker.PULL_SECONDS + 0.5)  # as a service does, it outwaits its last pull
    seen = await work(bus)
    await drained(bus, streams.RUNS)
    assert seen == [(b"job", 2)]


async def test_a_worker_runs_no_more_jobs_than_its_capacity(bus):
    running, loads = [], []

    async def busy(_):
        running.append(None)
        loads.append(len(running))
        await asyncio.sleep(0.1)
        running.pop()

    for number in range(10):
        await bus.publish(Job(), "a", id=str(number))
    await work(bus, busy, capacity=3)
    await drained(bus, streams.RUNS)
    assert (len(loads), max(loads)) == (10, 3)


async def test_a_failing_job_is_retried_ever_later_and_then_dead_lettered(bus):
    times = []

    async def fail(_):
        times.append(time.monotonic())
        raise KeyError

    await work(bus, fail)
    await bus.publish(Job(b"bad"), "a", id="1")
    await drained(bus, streams.RUNS)
    assert len(times) == consumers.MAX_ATTEMPTS
    assert times[-1] - times[-2] >= consumers.FIRST_DELAY * 2 ** (consumers.MAX_ATTEMPTS - 2)
    letter = await bus.jetstream.get_last_msg(streams.DEAD, "dead.orchestrator.runs.a")
    assert letter.headers["Deputy-Error"] == "KeyError"
    assert await bus.read(streams.DEAD, Job, letter.seq) == (Job(b"bad"), letter.seq)


@pytest.mark.parametrize("fails", [False, True])
async def test_a_shredded_job_leaves_nothing_in_the_files_even_if_it_fails(bus, tmp_path, fails):
    async def handle(job, _):
        if job.body != b"the secret":
            raise consumers.Later(60)
        if fails:
            raise KeyError

    async def has(count):
        return await stored(bus, "RUNS") == count

    for n, body in enumerate((b"before", b"the secret", b"after", b"the secret")):
        await bus.publish(SecretJob(body), "a", id=str(n))
    await bus.work(streams.RUNS, SecretJob, handle, 4)
    await until(lambda: has(2))
    assert {text for _, text in files_with(tmp_path, [b"before", b"the secret"])} == {b"before"}
    assert await stored(bus, streams.DEAD) == 2 * fails


async def test_an_outage_never_dead_letters_a_job(bus):
    async def recover_late(delivery):
        if delivery <= consumers.MAX_ATTEMPTS:
            raise Unavailable("database")

    seen = await work(bus, recover_late)
    await bus.publish(Job(), "a", id="1")
    await drained(bus, streams.RUNS)
    assert (len(seen), await stored(bus, streams.DEAD)) == (consumers.MAX_ATTEMPTS + 1, 0)


async def test_an_unreadable_message_is_dead_lettered_unhandled(bus):
    seen = await work(bus)
    await bus.jetstream.publish("runs.a", b"not an envelope")
    await drained(bus, streams.RUNS)
    assert (seen, await stored(bus, streams.DEAD)) == ([], 1)


async def test_a_newer_message_waits_for_a_newer_worker(bus, connect):
    async def is_past_the_limit():
        info = await bus.jetstream.consumer_info(streams.RUNS.stream, streams.RUNS.name)
        return info.delivered.consumer_seq > consumers.MAX_ATTEMPTS

    old = await connect()
    seen_by_old = await work(old)
    await bus.publish(NewerJob(b"new"), "a", id="1")
    await until(is_past_the_limit)
    await old.close()
    seen = await work(bus, kind=NewerJob)
    await drained(bus, streams.RUNS)
    assert (seen_by_old, [body for body, _ in seen], await stored(bus, streams.DEAD)) == ([], [b"new"], 0)


async def consume_all(bus, bodies, poison=b"poison"):
    """Returns the count of how often each body has been handled."""
    handled = Counter()

    async def handle(batch):
        if Event(poison) in batch:
            raise ValueError
        handled.update(event.body for event in batch)

    for number, body in enumerate(bodies):
        await bus.publish(Event(body), "a", id=str(number))
    await bus.consume(streams.AUDIT, [Event], handle)
    return handled


async def test_one_poison_message_does_not_hold_back_its_batch(bus):
    handled = await consume_all(bus, [b"before", b"poison", b"after"])
    await drained(bus, streams.AUDIT)
    assert (handled, await stored(bus, streams.DEAD)) == ({b"before": 1, b"after": 1}, 1)


async def test_a_batch_holds_one_large_message_at_most(bus):
    sizes = []

    async def handle(events):
        sizes.append(len(events))

    for id in "abcde":
        await bus.publish(Event(LARGE), "env", id=id)
    await bus.consume(streams.AUDIT, [Event], handle)
    await drained(bus, streams.AUDIT)
    assert (sum(sizes), max(sizes)) == (5, 1)


async def test_a_batch_goes_on_when_a_dead_letter_cannot_be_stored(bus):
    async def is_handled():
        return handled

    await bus.jetstream.delete_stream(streams.DEAD)
    await bus.publish(Event(b"before"), "a", id="before")
    await bus.jetstream.publish("events.audit.a", b"not an envelope")
    handled = await consume_all(bus, [b"after"])
    await until(is_handled)
    await streams.declare(bus.jetstream)
    await drained(bus, streams.AUDIT)
    assert (handled, await stored(bus, streams.DEAD)) == ({b"before": 1, b"after": 1}, 1)


async def test_a_repeated_id_is_stored_once_for_each_address(bus):
    for body, address in [(b"first", "a"), (b"repeat", "a"), (b"elsewhere", "b")]:
        await bus.publish(Job(body), address, id="1")
    seen = await work(bus)
    await drained(bus, streams.RUNS)
    assert sorted(seen) == [(b"elsewhere", 1), (b"first", 1)]


@pytest.mark.parametrize("size", [(900 << 10) - 20, (1 << 20) - 20, len(LARGE)])
async def test_a_job_of_any_size_arrives_whole(bus, size):
    seen = await work(bus)
    await bus.publish(Job(LARGE[:size]), "a", id="1")
    await drained(bus, streams.RUNS)
    assert seen == [(LARGE[:size], 1)]


async def test_a_large_question_gets_a_large_answer_and_leaves_nothing_stored(bus):
    async def reverse(question):
        return question.body[::-1]

    await bus.serve(Reverse, reverse)
    assert await bus.ask(Reverse(LARGE)) == LARGE[::-1]
    assert (await bus.jetstream.stream_info(f"OBJ_{streams.PAYLOADS}")).state.bytes < 10_000


@pytest.mark.parametrize(
    ("error", "problem"),
    [(bad_argument("body", "is empty"), bad_argument("body", "is empty").problem), (KeyError(), INTERNAL)],
)
async def test_the_asker_gets_a_fault_but_not_the_details_of_a_bug(bus, error, problem):
    async def fail(_):
        raise error

    await bus.serve(Reverse, fail)
    with pytest.raises(Fault) as raised:
        await bus.ask(Reverse())
    assert raised.value.problem == problem


async def test_a_question_that_nobody_answers_names_the_service(bus):
    with pytest.raises(Unavailable, match="mirror service"):
        await bus.ask(Reverse(), patience=0.2)


async def test_an_append_behind_the_last_position_conflicts(bus):
    first = await bus.append(Step(b"first"), "a", after=0)
    await bus.append(Step(b"another journal"), "b", after=0)
    second = await bus.append(Step(b"second"), "a", after=first)
    for stale in (0, first):
        with pytest.raises(Conflict):
            await bus.append(Step(b"late"), "a", after=stale)
    assert await bus.read(streams.JOURNAL, Step, "a") == (Step(b"second"), second)


async def dead_letters(bus, *arguments):
    url = bus._connection.connected_url.geturl()
    return await asyncio.to_thread(deputy, "dead-letters", *arguments, DEPUTY_NATS_URL=url)


async def test_a_dead_letter_is_replayed_once_and_only_for_the_queue_that_failed(bus):
    audited, remembered, is_broken = [], [], True

    async def audit(batch):
        audited.extend(batch)

    async def remember(batch):
        if is_broken:
            raise KeyError("private words")
        remembered.extend(batch)

    await bus.consume(streams.AUDIT, [Turn], audit)
    await bus.consume(streams.MEMORY, [Turn], remember)
    await bus.publish(turn := Turn(b"private words"), "a", id="1")
    await drained(bus, streams.AUDIT)
    _, line = (await dead_letters(bus, "list")).stdout.splitlines()
    assert line.split()[3:] == ["memory", "events.turn.a", "KeyError", "5"]
    is_broken = False
    assert (await dead_letters(bus, "replay", 1)).stdout == "Replayed 1.\n"
    assert "was replayed or dropped before" in (await dead_letters(bus, "replay", 1)).stdout
    await drained(bus, streams.AUDIT)
    assert (audited, remembered, await stored(bus, streams.DEAD)) == ([turn], [turn], 0)


async def test_a_shredded_letter_and_an_old_run_say_why_they_stay_and_can_be_dropped(bus):
    async def fail(*_):
        raise Unreadable

    caller = Caller.anonymous("a")
    await bus.publish(RunRequested(new_id(), "w", caller, "", b"", has_secret=True), "a", id="1")
    await bus.publish(RunRequested("0" * 24, "w", caller, "", b""), "a", id="2")
    await bus.work(streams.RUNS, RunRequested, fail, 1)
    await drained(bus, streams.RUNS)
    done = await dead_letters(bus, "replay", "--all")
    first, second, total = done.stdout.splitlines()
    assert ("shredded" in first, "--force" in second, total, done.returncode) == (
        True,
        True,
        "Replayed 0.",
        1,
    )
    assert (await dead_letters(bus, "drop", "--all")).stdout == "Dropped 2.\n"
    assert await stored(bus, streams.DEAD) == 0


async def test_a_full_store_refuses_new_work_and_keeps_what_it_has(tmp_path):
    port, config = free_port(), tmp_path / "nats.conf"
    store = {"store_dir": str(tmp_path), "max_file_store": 1 << 20}
    config.write_text(json.dumps({"listen": f"127.0.0.1:{port}", "jetstream": store}))
    with running(await find_or_install("nats-server"), "--config", config, stderr=DEVNULL):
        await until(lambda: is_listening(port))
        bus, accepted = await Bus.connect(f"nats://127.0.0.1:{port}", "test"), 0
        with suppress(Full):
            while accepted < 100:
                await bus.publish(Job(LARGE[:100_000]), "a", id=str(accepted))
                accepted += 1
        with pytest.raises(Full):
            await bus.publish(Job(LARGE), "a", id="large")
        seen = await work(bus)
        await drained(bus, streams.RUNS)
        assert 0 < len(seen) == accepted < 100
        await bus.publish(Job(), "a", id="there is room again")
        await bus.close()


async def test_an_append_whose_reply_was_lost_is_no_conflict(bus, monkeypatch):
    send, lost = bus._requests.send, []

    async def unanswered(*arguments):
        if lost:
            return await send(*arguments)
        lost.append(await send(*arguments))
        raise TimeoutError

    monkeypatch.setattr(bus._requests, "send", unanswered)
    position = await bus.append(Step(b"first"), "a", after=0)
    assert lost
    assert await bus.read(streams.JOURNAL, Step, "a") == (Step(b"first"), position)


async def test_copies_are_refused_on_a_lone_server(bus, monkeypatch):
    monkeypatch.setenv("DEPUTY_NATS_REPLICAS", "3")
    with pytest.raises(StartupError, match=r"DEPUTY_NATS_REPLICAS .* not a cluster"):
        await streams.declare(bus.jetstream)


async def test_a_slow_answer_is_worked_out_once_however_often_it_is_asked_for(bus, monkeypatch):
    monkeypatch.setattr("deputy.bus.bus.FIRST_WAIT", 0.02)
    asked = []

    async def reverse(question):
        asked.append(question)
        await asyncio.sleep(0.2)
        return question.body[::-1]

    await bus.serve(Reverse, reverse)
    assert await bus.ask(Reverse(b"ab")) == b"ba"
    assert len(asked) == 1
