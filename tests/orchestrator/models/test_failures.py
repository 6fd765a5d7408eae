import asyncio
import time
from email.utils import formatdate

import pytest

from deputy.faults import Fault
from deputy_orchestrator.models.base import Draft, Prompt
from tests.orchestrator.models.provider import (
    APIS,
    CHAT,
    DROP,
    GEMINI,
    HANG,
    MESSAGES,
    OSLO,
    PAUSE,
    QUESTION,
    TOOLS,
    ask,
    refusal,
    results,
)
from tests.orchestrator.models.wire import PROTOCOLS, Reply

every_protocol = pytest.mark.parametrize("api", APIS)


async def problem(backend, **options):
    with pytest.raises(Fault) as raised:
        await ask(backend, **options)
    return raised.value.problem


def until_words(api):
    events = list(PROTOCOLS[api].events(Reply("HalfDone")))
    return events[: next(n for n, event in enumerate(events) if "Half" in str(event)) + 1]


@every_protocol
async def test_a_passing_failure_is_retried(provider, api):
    backend = provider.backend(api)
    for failure in (refusal(529), refusal(429, {"retry-after": "0"}), [PROTOCOLS[api].overload], [DROP], []):
        provider.will(failure)
        assert (await ask(backend)).text == "Sunny."
    assert len(provider.requests) == 10


@every_protocol
async def test_retries_are_bounded(provider, api):
    provider.will(*(refusal(503) for _ in range(9)))
    assert ((await problem(provider.backend(api))).status, len(provider.requests)) == (502, 3)


async def test_a_retry_forgets_half_a_call(provider):
    events = list(PROTOCOLS[MESSAGES].events(Reply(calls=[OSLO])))
    provider.will([*events[:4], PROTOCOLS[MESSAGES].overload], Reply(calls=[OSLO]))
    assert len((await ask(provider.backend(MESSAGES), tools=TOOLS)).calls) == 1


@every_protocol
@pytest.mark.parametrize("ending", ["overload", "drop", "silence"])
async def test_nothing_is_retried_after_the_first_word(provider, api, ending):
    last = {"overload": [PROTOCOLS[api].overload], "drop": [DROP], "silence": []}[ending]
    provider.will([*until_words(api), PAUSE, *last])
    draft = Draft(lambda *_: None)
    assert ((await problem(provider.backend(api), draft=draft)).status, len(provider.requests)) == (502, 1)
    assert draft.text == "Half"


@every_protocol
async def test_a_refusal_is_not_retried_and_never_quotes_the_key(provider, api):
    provider.will(refusal(400, message="Too long."))
    bad = await problem(provider.backend(api))
    denied = await problem(provider.backend(api, key="sk-wrong"))
    assert (bad.status, denied.status, len(provider.requests)) == (400, 502, 2)
    assert bad.message.endswith("Too long.")
    assert "sk-wrong" not in denied.message


@every_protocol
async def test_a_long_wait_is_passed_on_at_once(provider, api):
    provider.will(refusal(429, {"retry-after": "7"}))
    limited = await problem(provider.backend(api))
    assert (limited.status, limited.retry_after, len(provider.requests)) == (429, 7, 1)


@pytest.mark.parametrize(
    ("headers", "more", "seconds"),
    [
        ({"retry-after-ms": "6500"}, {}, 7),
        ({"llm_provider-retry-after": "20"}, {}, 20),
        ({"retry-after": formatdate(time.time() + 6 * 86400, usegmt=True)}, {}, 300),
        ({}, {"details": [{"retryDelay": "31.2s"}]}, 32),
        ({"retry-after": "soon"}, {}, 5),
    ],
)
async def test_a_rate_limit_always_names_a_capped_wait(provider, headers, more, seconds):
    provider.will(*(refusal(429, headers, **more) for _ in range(3)))
    assert (await problem(provider.backend(CHAT))).retry_after == seconds


async def test_a_short_wait_is_honoured(provider):
    provider.will(refusal(429, {"retry-after-ms": "200"}))
    backend, started = provider.backend(CHAT), time.monotonic()
    await ask(backend)
    assert time.monotonic() - started >= 0.2


@every_protocol
async def test_a_garbled_stream_is_the_servers_failure(provider, api):
    provider.will([b"event: message_start\ndata: {garbled\n\n"])
    assert "unreadable" in (await problem(provider.backend(api))).message


@every_protocol
async def test_cancelling_hangs_up_and_what_was_spent_is_estimated(provider, api):
    provider.will([*until_words(api), HANG])
    heard = asyncio.Event()
    draft, prompt = Draft(lambda *_: heard.set()), Prompt("Be brief.", [QUESTION], [], {})
    writing = asyncio.create_task(provider.backend(api, price=(1, 1)).write(prompt, draft))
    async with asyncio.timeout(5):
        await heard.wait()
        writing.cancel()
        await provider.hung_up.wait()
    spent = draft.spent()
    assert draft.accepted
    assert (spent.estimated, spent.input > 0, spent.output, spent.cost > 0) == (True, True, 1, True)


async def test_signed_state_that_has_gone_stale_is_left_out(provider):
    backend = provider.backend(MESSAGES, "claude-opus-5-6")
    stale = refusal(400, message="The block is bound to a different conversation")
    provider.will(Reply(calls=[OSLO], thought="Hmm."), stale)
    reply = await ask(backend, tools=TOOLS)
    assert (await ask(backend, [QUESTION, reply, *results(reply)], TOOLS)).text == "Sunny."
    assert ["signature" in str(request) for request in provider.requests] == [False, True, False]


async def test_googles_400_for_a_bad_key_is_not_blamed_on_the_client(provider):
    provider.will(refusal(400, details=[{"reason": "API_KEY_INVALID"}]))
    assert "API key" in (await problem(provider.backend(GEMINI))).message
