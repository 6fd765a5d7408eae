"""Calls to the endpoints that definitions describe."""

from deputy.faults import Fault, Problem
from deputy.leases import Leases
from deputy.messages.runs import Embedded
from deputy.settings import ConcurrencySettings
from deputy.workflows.library import Shelf
from deputy.workflows.nodes.models import Generation
from deputy.workflows.transcript import Entry
from deputy_orchestrator.models.base import Backend, Draft, Prompt

NOT_CONFIGURED = Problem(
    503,
    "AI_NOT_CONFIGURED",
    "No model is set up. Set AI_MODEL with AI_API_KEY or AI_BASE_URL, or pass --local-model.",
)


def chat_turns(call: Generation) -> list[Entry]:
    """The messages that a chat backend gets."""
    return [Entry("system", call.system), Entry("user", call.prompt or call.conversation[-1].content)]


class Endpoints:
    def __init__(self, default: Backend | None, leases: Leases, limits: ConcurrencySettings) -> None:
        self.default = default

    async def ask_default(self, prompt: Prompt, draft: Draft) -> None:
        if not self.default:
            raise Fault.of(NOT_CONFIGURED)
        await self.default.write(prompt, draft)

    async def write(self, call: Generation, draft: Draft) -> None:
        from deputy.chat import UserMessage

        await self.ask_default(Prompt(call.system, [UserMessage(chat_turns(call)[1].content)], (), {}), draft)

    async def embed(
        self, shelf: Shelf, name: str, texts: list[str], dimensions: int | None = None
    ) -> Embedded:
        raise NotImplementedError

    async def close(self) -> None:
        if self.default:
            await self.default.close()
