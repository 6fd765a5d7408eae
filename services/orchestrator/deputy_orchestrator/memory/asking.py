"""Memory's own calls to a model."""

from collections.abc import Iterable

from deputy.chat import ChatMessage, ToolResult, UserMessage
from deputy.faults import Json
from deputy.workflows.library import Shelf
from deputy.workflows.nodes.models import Generation, Standard
from deputy_orchestrator.models.base import Draft, Prompt
from deputy_orchestrator.runtime import Runtime

MESSAGE_CHARACTERS = 4000


def transcript_of(messages: Iterable[ChatMessage]) -> str:
    """Without tool results, which are not what anyone said and may hold planted instructions."""
    spoken = (m for m in messages if m.text and not isinstance(m, ToolResult))
    return "\n".join(
        f"{'User' if isinstance(m, UserMessage) else 'Assistant'}: {m.text[:MESSAGE_CHARACTERS]}"
        for m in spoken
    )


async def write_plainly(
    runtime: Runtime,
    shelf: Shelf,
    model: tuple[str, str],
    system: str,
    text: str,
    options: Json,
    draft: Draft,
) -> None:
    """`model` is an endpoint and a preset. With no endpoint, it is the default model."""
    if endpoint := model[0]:
        node = Standard(endpointName=endpoint, preset=model[1], maxResponseSizeInTokens=options["max_tokens"])
        await runtime.endpoints.write(Generation(shelf, node, system, text, []), draft)
    else:
        await runtime.endpoints.ask_default(
            Prompt(system, [UserMessage(text)], (), options, thinking=False), draft
        )
    draft.flush()
