"""Takes a call to its model: through the slots, again after a passing failure, and on to a backup."""

import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import msgspec

from deputy import genai
from deputy.chat import ChatMessage, SystemMessage, Usage
from deputy.faults import Fault, Json, Problem, Unavailable
from deputy.leases import Leases
from deputy.messages.runs import Embedded
from deputy.settings import ConcurrencySettings
from deputy.workflows.findings import Invalid, invalid
from deputy.workflows.library import Shelf
from deputy.workflows.nodes.models import Generation
from deputy.workflows.transcript import message_of
from deputy_orchestrator.endpoints.answering import answer
from deputy_orchestrator.endpoints.assembly import chat_turns
from deputy_orchestrator.endpoints.demands import Demand, Shape
from deputy_orchestrator.endpoints.target import Target, target_of
from deputy_orchestrator.metrics import record_call
from deputy_orchestrator.models.base import Backend, Draft, Prompt
from deputy_orchestrator.models.http import is_private, new_pool
from deputy_orchestrator.models.model import persist

T = TypeVar("T")
log = logging.getLogger(__name__)

NOT_CONFIGURED = Problem(
    503,
    "AI_NOT_CONFIGURED",
    "No model is set up. Set AI_MODEL with AI_API_KEY or AI_BASE_URL, or pass --local-model.",
)
_EVERY_MODEL = "model calls"


class Endpoints:
    def __init__(self, default: Backend | None, leases: Leases, limits: ConcurrencySettings) -> None:
        self.default = default
        self._leases = leases
        self._patience = limits.concurrency_timeout
        self._slots = limits.concurrency if limits.concurrency_level == "endpoint" else 0
        self._pool = new_pool()

    async def ask_default(self, prompt: Prompt, draft: Draft, instead: Backend | None = None) -> None:
        if not (backend := instead or self.default):
            raise Fault.of(NOT_CONFIGURED)
        await self._in_slot(_EVERY_MODEL, self._slots, partial(backend.write, prompt, draft))

    async def write(self, call: Generation, draft: Draft) -> None:
        if not call.node.endpointName:
            await answer(call, None, self._write_default, draft)
            return
        target = target_of(call.shelf, call.node.endpointName, self._pool)
        if call.tools and target.api.family == "text":
            raise invalid(f"{target.name!r} completes text, and cannot call tools.", "endpointName")
        await self._fail_over(target, call, draft, ())

    async def embed(
        self, shelf: Shelf, name: str, texts: list[str], dimensions: int | None = None
    ) -> Embedded:
        """Never from a backup: another model's vectors cannot be compared with this one's."""
        target = target_of(shelf, name, self._pool)
        work = partial(target.embed, texts, dimensions)
        started, usage, outcome = time.monotonic(), Usage(), "cancelled"
        with genai.embeddings_span() as span:
            try:
                done = await persist(partial(self._in_slot, target.slot, target.endpoint.concurrency, work))
                usage, outcome = Usage(done.tokens), "ok"
                return done
            except Exception:
                outcome = "failed"
                raise
            finally:
                provider = target.endpoint.apiTypeConfigFileName
                record_call(span, "embeddings", provider, target.model or name, usage, outcome, started)

    async def close(self) -> None:
        await self._pool.close()
        if self.default:
            await self.default.close()

    async def _fail_over(
        self, target: Target, call: Generation, draft: Draft, tried: tuple[str, ...]
    ) -> None:
        endpoint = target.endpoint
        attempt = partial(answer, call, endpoint, partial(self._write_to, target), draft)
        if not (name := endpoint.backupEndpointName):
            return await persist(attempt, draft)
        try:
            return await attempt()
        except (Invalid, Unavailable):
            raise
        except Fault as fault:
            if draft.text or draft.reasoning:
                raise
            problem = fault.problem
        tried, backup = (*tried, target.name.casefold()), target_of(call.shelf, name, self._pool)
        if name.casefold() in tried:
            raise invalid(f"Its backups go round in a circle: {' > '.join((*tried, name))}.", "endpointName")
        if not (is_private(backup.endpoint.endpoint) or backup.endpoint.allowRemoteBackup):
            why = f"Its backup {name!r} is at a public address, so it needs allowRemoteBackup."
            raise Fault.of(msgspec.structs.replace(problem, message=f"{problem.message} {why}"))
        log.warning("Endpoint %r failed with %s. Trying %r.", target.name, problem.code, name)
        moved = {"endpointName": name, "preset": endpoint.backupPresetName or call.node.preset}
        return await self._fail_over(
            backup, replace(call, node=call.node.model_copy(update=moved)), draft, tried
        )

    async def _write_to(self, target: Target, call: Generation, demand: Demand | None, draft: Draft) -> None:
        """Its own slot first, so that a queue at one endpoint holds up no other."""
        work = partial(self._in_slot, _EVERY_MODEL, self._slots, partial(target.write, call, demand, draft))
        await self._in_slot(target.slot, target.endpoint.concurrency, work)

    async def _write_default(self, call: Generation, demand: Demand | None, draft: Draft) -> None:
        options, instructions, messages = Json(), [], list[ChatMessage]()
        for message in map(message_of, chat_turns(call)):
            if isinstance(message, SystemMessage):
                instructions.append(message.text)
            else:
                messages.append(message)
        if "maxResponseSizeInTokens" in call.node.model_fields_set:
            options["max_tokens"] = call.node.maxResponseSizeInTokens
        if call.tool_choice:
            options["tool_choice"] = call.tool_choice
        if isinstance(demand, Shape):
            wanted = {"name": "answer", "schema": demand.schema}
            options["response_format"] = {"type": "json_schema", "json_schema": wanted}
        tools = [*map(msgspec.json.encode, call.tools)]
        await self.ask_default(Prompt("\n\n".join(instructions), messages, tools, options), draft)

    def _in_slot(self, name: str, size: int, work: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        async def in_turn() -> T:
            async with self._leases.slot(name, size, self._patience):
                return await work()

        return in_turn() if size else work()
