"""The workflows and flows that a caller may run, and their outlines."""

from typing import Literal

import msgspec

from deputy.agents.flows import Flow
from deputy.faults import Fault, Json
from deputy.identity import Tier
from deputy.messages.runs import GetOffer
from deputy.shapes import Named, page
from deputy.workflows.library import Library
from deputy.workflows.outline import Outline, Outliner
from deputy_toolrunner.agents.kits import agent_named
from deputy_toolrunner.arguments import Arguments, Name
from deputy_toolrunner.definitions.store import library_of
from deputy_toolrunner.operation import Context, operation
from deputy_toolrunner.rights import AUTHOR

PATH = "/api/v1/workflows"
Kind = Literal["workflow", "flow"]
_LISTED = Named("ListedWorkflow", {"kind": Kind, "name": str, "label": str})


class OfWorkflow(Arguments):
    kind: Kind
    name: Name


@operation(f"GET {PATH}", Tier.REGULAR, logged=False, answers=page(_LISTED))
async def list_workflows(_: Arguments, context: Context) -> Json:
    """List the workflows and flows that the caller may run. An author sees every flow."""
    items = await _visible(await library_of(context.ledger, context.caller), context)
    return {"items": items, "total": len(items)}


@operation(
    f"GET {PATH}/{{kind}}/{{name}}", Tier.REGULAR, logged=False, answers=_LISTED.shape | {"parts": [Outline]}
)
async def get_workflow_outline(args: OfWorkflow, context: Context) -> Json:
    """Show the nodes of one, and of those that it runs, with no prompts, arguments or endpoints."""
    library = await library_of(context.ledger, context.caller)
    visible = await _visible(library, context)
    found = next((one for one in visible if (one["kind"], one["name"]) == (args.kind, args.name)), None)
    if not found:
        raise Fault(404, "ERR_WORKFLOW_NOT_FOUND", f"There is no {args.kind} {args.name!r} that you may run.")
    if args.kind == "flow" and (flow := library.declared.get(Flow, args.name)):
        (outliner := Outliner(library.home)).add(flow.workflow)
    else:
        profile, _, shared = args.name.partition(":")
        (outliner := Outliner(library.shelf(profile))).add_model(shared)
    return found | {"parts": msgspec.to_builtins(outliner.parts)}


async def _visible(library: Library, context: Context) -> list[Json]:
    rights, offer = await context.rights(), await context.ledger.bus.ask(GetOffer(context.caller))
    workflows = (
        {"kind": "workflow", "name": model.name, "label": model.name}
        for model in offer.models.values()
        if (model.is_listed or not model.refusal) and not agent_named(library, model.name)
    )
    flows = (
        {"kind": "flow", "name": flow.name, "label": flow.label}
        for flow in library.declared.all(Flow)
        if rights.has(AUTHOR) or not rights.lacking(flow.permissions)
    )
    return [*workflows, *flows]
