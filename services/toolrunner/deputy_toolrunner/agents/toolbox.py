"""The tools of one version of an environment's definitions: the built-in ones, and those declared."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import takewhile

from msgspec.structs import replace

from deputy.agents.actions import Action
from deputy.agents.base import Value, schema_of
from deputy.identity import Caller
from deputy.messages.toolrunner import Origin
from deputy.workflows.library import Library
from deputy_toolrunner.definitions.store import library_of
from deputy_toolrunner.ledger import Ledger
from deputy_toolrunner.operation import OPERATIONS, Effect, Handler, Operation, declared_tool
from deputy_toolrunner.outside.attached import Attached
from deputy_toolrunner.rights import Rights

Source = Callable[[Library], Iterable[tuple[str, Callable[[], Operation]]]]  # names, each with how to make it
_SOURCES: list[Source] = []


def source(of_tools: Source) -> Source:
    _SOURCES.append(of_tools)
    return of_tools


def action_tool(
    action: Action,
    effect: Effect,
    values: list[Value],
    handler: Handler,
    is_usable: Callable[[Rights], bool],
) -> Operation:
    return declared_tool(
        f"action_{action.name}",
        action.ai.description or action.description or action.label,
        effect,
        schema_of(values),
        handler,
        is_tool=action.ai.exposed,
        permissions=tuple(action.requiredPermissions),
        is_usable=is_usable,
        confirmation=action.confirmation,
        confirm_text=action.confirmText,
        object=action.objectName,
    )


class Toolbox:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._makers = {name: make for of_tools in _SOURCES for name, make in of_tools(library)}
        self._made: dict[str, Operation] = {}
        self.attached = Attached(library)

    def get(self, name: str) -> Operation | None:
        if name not in self._made and name in self._makers:
            self._made[name] = self._makers[name]()
        return self._made.get(name) or OPERATIONS.get(name) or self.attached.get(name)

    def matching(self, pattern: str) -> Iterator[Operation]:
        """Tools by name, or by the start of one and a `*`. A bare action's name will do for its tool's."""
        if pattern.endswith("*"):
            start = bisect_left(self._names, prefix := pattern[:-1])
            names = [*takewhile(lambda name: name.startswith(prefix), self._names[start:])]
        else:
            exact = self.get(pattern)
            names = [pattern if exact and exact.is_tool else f"action_{pattern}"]
        known = (name for name in names if name in OPERATIONS or name in self._makers)
        yield from (found for name in known if (found := self.get(name)) and found.is_tool)
        yield from self.attached.matching(pattern)

    @cached_property
    def _names(self) -> list[str]:
        return sorted({*OPERATIONS, *self._makers})


async def toolbox_of(ledger: Ledger, caller: Caller) -> Toolbox:
    library = await library_of(ledger, caller)
    if not (toolbox := vars(library).get("toolbox")):  # kept on the library, so that they go together
        toolbox = vars(library)["toolbox"] = Toolbox(library)
    return toolbox


async def pinned_toolbox(ledger: Ledger, origin: Origin) -> Toolbox:
    anyone = Caller.anonymous(origin.credential.environment)
    return await toolbox_of(ledger, replace(anyone, definitions=origin.definitions))
