"""A model behind any adapter: fits the prompt to it, retries, and prices the reply."""

import asyncio
import logging
import random
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from deputy.chat import AssistantMessage
from deputy.faults import Fault
from deputy_orchestrator.models.base import Adapter, Draft, Price, Prompt
from deputy_orchestrator.models.failures import Transient
from deputy_orchestrator.models.fitting import fitted
from deputy_orchestrator.models.profiles import Profile

T = TypeVar("T")
log = logging.getLogger(__name__)

RETRY_SECONDS = (0.25, 1.0)
LONGEST_WAIT_SECONDS = 5  # a longer one is the client's to sit through
_STALE_REPLAY = re.compile("signature|encrypted.content|bound to a different", re.IGNORECASE)
_CALL_MARKUP = ("<tool_call>", "[TOOL_CALLS]", "<function=", "<|python_tag|>")


@dataclass
class Model:
    provider: str
    model: str
    adapter: Adapter
    profile: Profile
    origin: str  # names the protocol, server and model, which together can read its replay state
    price: Price | None = None

    async def close(self) -> None:
        await self.adapter.close()

    async def write(self, prompt: Prompt, draft: Draft) -> None:
        draft.origin, draft.price = self.origin, self.price
        draft.provider, draft.model, draft.read = self.provider, self.model, prompt.characters
        fit, names = fitted(prompt, self.profile, self.origin)
        try:
            await self._persist(fit, draft)
        except Fault as fault:
            if draft.accepted or not _is_stale(fault, fit):
                raise
            await self._persist(fitted(prompt, self.profile, None)[0], draft)
        for call in draft.calls:
            call.name = names.get(call.name, call.name)
        if prompt.tools and not draft.calls and draft.text.lstrip().startswith(_CALL_MARKUP):
            log.warning("%s wrote a tool call as text. Check its server's tool-call parser.", self.model)

    async def _persist(self, prompt: Prompt, draft: Draft) -> None:
        async def attempt() -> None:
            if draft.accepted:
                draft.start_over()
            await self.adapter.write(prompt, draft)
            draft.check_complete()

        await persist(attempt, draft)


async def persist(attempt: Callable[[], Awaitable[T]], draft: Draft | None = None) -> T:
    """Tries again after a passing failure, but not once `draft` has words: they cannot be unsaid."""
    for pause in RETRY_SECONDS:
        try:
            return await attempt()
        except Transient as fault:
            wait = pause if fault.wait is None else fault.wait
            if (draft and (draft.text or draft.reasoning)) or wait > LONGEST_WAIT_SECONDS:
                raise
        await asyncio.sleep(wait + random.uniform(0, pause / 2))
    return await attempt()


def _is_stale(fault: Fault, prompt: Prompt) -> bool:
    """Signed state may be tied to a key since replaced, or to history since pruned."""
    has_replay = any(isinstance(message, AssistantMessage) and message.replay for message in prompt.messages)
    return has_replay and fault.problem.status == 400 and bool(_STALE_REPLAY.search(fault.problem.message))
