"""Embeddings that a caller asks for, which need no run."""

from deputy.chat import Usage
from deputy.faults import Fault
from deputy.messages.audit import Audited, Log, Spend, entry_by
from deputy.messages.runs import Embed, Embedded, folded
from deputy.workflows.library import Shelf
from deputy_orchestrator.offers import embedders_for
from deputy_orchestrator.runtime import Runtime


async def embed(runtime: Runtime, question: Embed) -> Embedded:
    caller, wanted = question.caller, folded(question.model)
    library = await runtime.libraries.get((caller.environment, caller.definitions))
    embedders = await embedders_for(caller, library, runtime)
    for name, (shelf, endpoint) in embedders.items():
        if wanted in (name.lower(), folded(endpoint.modelNameToSendToAPI)):
            return await embed_with(runtime, question, shelf, name)
    choices = f"Choose from: {', '.join(embedders)}." if embedders else "No endpoint makes embeddings."
    raise Fault(
        404, "model_not_found", f"There is no model {question.model[:100]!r}. {choices}", field="model"
    )


async def embed_with(runtime: Runtime, question: Embed, shelf: Shelf, name: str) -> Embedded:
    caller, endpoint = question.caller, shelf.endpoint(name)
    done = await runtime.endpoints.embed(shelf, name, question.texts, question.dimensions)
    spend = Spend(endpoint.apiTypeConfigFileName, endpoint.modelNameToSendToAPI or name, Usage(done.tokens))
    facts = {"action": "EMBED", "resource": name, "status": 200, "ip": question.ip, "agent": name}
    entry = entry_by(caller, log=Log.TURNS, spent=(spend,), **facts)
    await runtime.bus.publish(
        Audited(caller.environment, question.id, [entry]), caller.environment, id=question.id
    )
    return done
