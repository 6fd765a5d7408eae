"""Shows a discussion's memory to its owner, and deletes it."""

from dataclasses import dataclass
from typing import TypeVar

from starlette.requests import Request
from starlette.responses import Response

from deputy.bus import Bus
from deputy.faults import Json
from deputy.identity import Scope
from deputy.messages.base import Question
from deputy.messages.collections import Collection, Forget, Store, labelled
from deputy.sealing import Key
from deputy.workflows.discussion.part import DOCUMENT, FACTS, MEMORIES, OLD, OLDEST, SUMMARY, Part
from deputy.workflows.discussion.thread import KIND, Thread
from deputy_gateway.callers import content_secret
from deputy_gateway.turns import Turns
from deputy_gateway.web import json_response

A = TypeVar("A")
DISCUSSION = {**dict.fromkeys(("id", SUMMARY, DOCUMENT, OLD, OLDEST), str), MEMORIES: [str], FACTS: [str]}


@dataclass
class _Owned:
    bus: Bus
    scope: Scope
    key: Key
    secret: bytes

    def collection(self, kind: str, label: str, part: str, store: Store = "database") -> Collection:
        name = f"{labelled(self.key, kind, label, self.secret)}/{part}"
        return Collection(self.scope, name, store, self.secret)

    async def ask(self, question: Question[A]) -> A:
        return await self.bus.ask(question)


class Discussions:
    def __init__(self, turns: Turns) -> None:
        self._turns = turns

    async def handle(self, request: Request) -> Response:
        scope, id = (await self._turns.callers.chatting(request)).scope, request.path_params["id"]
        key = await self._turns.keys.get(scope)
        # A profile may have sealed it with the caller's API key as well.
        places = [_Owned(self._turns.bus, scope, key, secret) for secret in (content_secret(request), b"")]
        if request.method == "DELETE":
            for owned in places:
                await owned.ask(Forget(scope, labelled(key, KIND, id, owned.secret), "database"))
            return json_response({"id": id, "deleted": True})
        keyed, plain = [await _remembered(Thread(owned, id, [], 0)) for owned in places]
        return json_response({"id": id} | (keyed if any(keyed.values()) else plain))


async def _remembered(thread: Thread) -> Json:
    shown: Json = {}
    for name in (MEMORIES, FACTS):
        shown[name] = [item.text for item in (await Part(thread, name).read(None)).items]
    for name in (SUMMARY, DOCUMENT, OLD, OLDEST):
        shown[name] = (await Part(thread, name).read()).text
    return shown
