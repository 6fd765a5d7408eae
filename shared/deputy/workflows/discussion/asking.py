"""Memory's calls to models and workflows. A replay may skip some, so each is named by what it is given."""

from collections.abc import Mapping
from itertools import takewhile

from deputy.workflows.nodes.models import ModelNode
from deputy.workflows.scope import Scope
from deputy.workflows.templates import Data, Template, text_of, with_marker


async def ask(
    scope: Scope, node: ModelNode, markers: Mapping[str, str], which: object = "", *, verbatim: bool = False
) -> str:
    """`which` tells apart calls that have the same markers. `verbatim` prompts are not templates."""

    def filled(template: Template) -> Template:
        parts = template.parts
        for marker, text in markers.items():
            parts = with_marker(parts, marker, text)
        return Template([Data(text_of(parts))] if verbatim and parts else parts, template.field)

    entries, running = scope.context.conversation, scope.node
    if node is not running:
        opening = takewhile(lambda entry: entry.role == "system", entries)
        entries = [*opening, *(entry for entry in entries if not entry.is_system)]
    scope.node = node.model_copy(
        update={key: filled(getattr(node, key)) for key in ("systemPrompt", "prompt")}
    )
    try:
        with scope.naming(repr((which, markers))):
            return (await scope.host.generate(scope, scope.node.prepare(scope, entries))).text
    finally:
        scope.node = running


async def delegate(scope: Scope, workflow: str, inputs: list[str], which: object = "") -> str:
    with scope.naming(repr((which, workflow, inputs))):
        output = await scope.play(scope.shelf.workflow(workflow), inputs)
    return "" if output is None else str(output)
