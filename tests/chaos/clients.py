"""Clients that take a seeded mix of turns, send them again when they fail, and remember all they are told."""

import asyncio
import itertools
import json
import random
import time

import aiohttp

from tests.chaos.history import DISCONNECTED, LEFT, LEFT_WAITING, WORDS, Attempt, Turn
from tests.support.definitions import agent_with, apply, declare
from tests.support.people import Person, call

WAIT_SECONDS = 120
RESENDS = 20
BACKLOG_SECONDS = 3  # how many seconds' visits may be under way, so that a slow machine gets fewer
_numbers = itertools.count(1)


def add_environment(cluster, world):
    """Returns its root, for whom an agent has two effects, each with and without a confirmation."""
    write = {"type": "record", "objectName": "note", "mode": "create", "params": ["subject"]}
    post = {"type": "api", "target": f"{world.url}/effects", "params": [{"name": "subject"}]}
    definitions = declare("Objects", "note", fields=[{"name": "subject"}])
    for name, action in (("write", write), ("post", post)):
        definitions |= declare("Actions", name, **action, ai={"requiresConfirmation": False})
        definitions |= declare("Actions", f"held_{name}", **action, ai={"requiresConfirmation": True})
    operator = Person.sign_in(cluster.gateways[0])
    root = operator.add_environment()
    apply(operator, definitions | agent_with("action_*", "query_records"), environment=root.environment)
    return root


def script(turn, more=""):
    text = f"{turn.name}\n@tokens {WORDS}\n@unique\n@pace 30\n{more}\n"
    if turn.action == "read":
        return text + call("query_records", objectName="note", limit=1)
    return text + (call(f"action_{turn.action}", subject=turn.name) if turn.action else "")


class Clients:
    def __init__(self, cluster, roots):
        self.turns = []
        self.roots = {root.environment: root for root in roots}
        self._cluster = cluster

    async def __aenter__(self):
        connector = aiohttp.TCPConnector(limit=0, force_close=True)
        self._http = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(WAIT_SECONDS))
        return self

    async def __aexit__(self, *_):
        await self._http.close()

    async def keep_coming(self, seed, rate, is_enough):
        seeds, room = random.Random(seed), asyncio.Semaphore(int(rate * BACKLOG_SECONDS))
        visits = (
            [self._one_turn] * 6 + [self._plan] * 2 + [self._twice_at_once, self._leaving, self._conversation]
        )
        async with asyncio.TaskGroup() as group:
            while not is_enough():
                await room.acquire()
                dice = random.Random(seeds.random())
                visit = dice.choice(visits)(dice, dice.choice([*self.roots]))
                group.create_task(visit).add_done_callback(lambda _: room.release())
                await asyncio.sleep(1.3 / rate)  # a visit has that many turns on average

    def new_turn(self, environment, action=None, **facts):
        self.turns.append(turn := Turn(f"turn-{next(_numbers)}", environment, action, **facts))
        return turn

    def _any_turn(self, dice, environment, **facts):
        return self.new_turn(
            environment, dice.choice([None, None, "read", "write", "write", "post"]), **facts
        )

    async def _one_turn(self, dice, environment):
        turn, stream = self._any_turn(dice, environment), dice.random() < 0.5
        await self.take(turn, dice, stream=stream)
        if dice.random() < 0.2:  # as if the answer had been lost on its way
            await self.take(turn, dice, stream=stream)

    async def _twice_at_once(self, dice, environment):
        turn = self._any_turn(dice, environment)
        await asyncio.gather(*(self.take(turn, dice, stream=True, at=gateway) for gateway in (0, 1)))

    async def _leaving(self, dice, environment):
        turn = self._any_turn(dice, environment)
        await self._attempt(turn, script(turn), dice.randrange(2), native=False, stream=True, leaves=True)

    async def _conversation(self, dice, environment):
        opened = await self._post(dice, environment, "conversations", {"agent": "helper"})
        for _ in range(3):
            turn = self._any_turn(dice, environment, conversation=opened["id"])
            await self.take(turn, dice, native=True, stream=dice.random() < 0.7)

    async def _plan(self, dice, environment):
        turn = self.new_turn(environment, dice.choice(["held_write", "held_post"]))
        plan = (await self.take(turn, dice, native=True)).plan
        turn.decision = plan and dice.choice(["approve", "approve", "reject", None])
        if turn.decision and dice.random() < 0.5:
            await self._post(dice, environment, f"pending-actions/{plan['id']}/{turn.decision}", {})
        elif turn.decision:
            await self.take(self.new_turn(environment), dice, f"{turn.decision} {plan['code']}")

    async def take(self, turn, dice, text=None, *, native=False, stream=False, at=None):
        """Each resend goes through the other gateway."""
        first = dice.randrange(2) if at is None else at
        for count in range(RESENDS):
            attempt = await self._attempt(turn, text or script(turn), first + count, native, stream)
            if attempt.error in (None, LEFT_WAITING):
                break
            await asyncio.sleep(min(0.25 * 2**count, 3))
        return attempt

    async def _attempt(self, turn, text, gateway, native, stream, leaves=False):
        turn.attempts.append(attempt := Attempt(error=DISCONNECTED))
        body = {"messages": [{"role": "user", "content": text}]}
        if native:
            path, hear = "/api/v1/ai/chat", _hear_native
            body |= {
                "agent": "helper",
                "turnId": turn.name,
                "conversationId": turn.conversation,
                "stream": stream,
            }
        else:
            path, hear = "/v1/chat/completions", _hear_openai
            body |= {"model": "helper", "stream": stream}
        try:
            async with self._request(turn.environment, gateway, path, body, turn.name) as response:
                async for event in _events(response):
                    hear(attempt, event)
                    if leaves and attempt.text:
                        attempt.error = LEFT
                        break
        except TimeoutError:
            attempt.error = LEFT_WAITING
        except aiohttp.ClientError:
            pass
        attempt.ended = time.monotonic()
        return attempt

    async def _post(self, dice, environment, path, body):
        first = dice.randrange(2)
        for count in range(RESENDS):
            try:
                async with self._request(environment, first + count, f"/api/v1/ai/{path}", body) as response:
                    if response.status != 503:
                        assert response.ok or (count and response.status == 409), await response.text()
                        return await response.json()
            except aiohttp.ClientError:
                await asyncio.sleep(1)
        raise AssertionError(f"POST {path} was never answered.")

    def _request(self, environment, gateway, path, body, key=None):
        gateways = self._cluster.gateways
        headers = self.roots[environment].headers | ({"idempotency-key": key} if key else {})
        return self._http.post(gateways[gateway % len(gateways)] + path, json=body, headers=headers)


async def _events(response):
    if response.content_type != "text/event-stream":
        yield await response.json()
        return
    async for line in response.content:
        if line.startswith(b"data: {") and line.endswith(b"\n"):
            yield json.loads(line[6:])


def _hear_openai(attempt, event):
    if "error" in event:
        attempt.error, attempt.why = event["error"]["code"], event["error"]["message"]
        return
    [choice] = event["choices"]
    attempt.run = event["id"].removeprefix("chatcmpl-")
    attempt.text += (choice.get("delta") or choice.get("message") or {}).get("content") or ""
    if choice["finish_reason"]:
        attempt.error = None


def _hear_native(attempt, event):
    attempt.run = event.get("runId", attempt.run)
    if "error" in event:
        attempt.error, attempt.why = event["error"]["code"], event["error"]["message"]
    elif "type" not in event:
        attempt.text, attempt.plan, attempt.error = event["content"], event["pendingAction"], None
    elif event["type"] == "text":
        attempt.text += event["delta"]
    elif event["type"] == "restart":
        attempt.text = ""
    elif event["type"] == "done":
        attempt.error = None
