"""A folder's `Knowledge/INDEX/...` files go into that index. Only what has changed is read again."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import partial

from pydantic import ValidationError

from deputy.faults import Fault, denied
from deputy.identity import Tier
from deputy.messages.knowledge import Passage
from deputy_toolrunner.definitions.store import get_sealed, put_sealed
from deputy_toolrunner.knowledge import knowledge
from deputy_toolrunner.knowledge.reading import read
from deputy_toolrunner.operation import Context

_LOADED = "knowledge.loaded"


def is_document(path: str) -> bool:
    return path.lower().startswith("knowledge/")


def place_of(path: str) -> tuple[str, str]:
    """Its index, and its name there."""
    index, _, name = path.partition("/")[2].partition("/")
    return index, name


@dataclass
class Documents:
    context: Context  # in the environment that is being defined
    files: dict[str, bytes]
    _new: dict[str, tuple[knowledge.Placed, list[Passage]]] = field(default_factory=dict)

    async def prepare(self) -> list[str]:
        """Reads them, so that an unreadable one stops everything. Says what would change."""
        self._loaded = await get_sealed(self.context.transaction, _LOADED, dict[str, str]) or {}
        self._wanted = {path: hashlib.sha256(data).hexdigest() for path, data in self.files.items()}
        paths = sorted(self._wanted | self._loaded)
        changed = [path for path in paths if self._wanted.get(path) != self._loaded.get(path)]
        if changed and self.context.caller.tier < Tier.SUPER:
            raise denied("ERR_NEED_SUPER_USER", f"{changed[0]}: only a super user may change knowledge.")
        for path in (path for path in changed if path in self.files):
            where, bwrap = _where(path), self.context.ledger.settings.bwrap
            self._new[path] = where, (await read(path, self.files[path], bwrap))[0]
        return [f"{'Load' if path in self.files else 'Remove'} document {path}" for path in changed]

    async def load(self) -> None:
        for number, (path, (where, passages)) in enumerate(self._new.items()):
            await knowledge.put_index(knowledge.PutIndex(index=where.index), self._step(f"{number}i"))
            await knowledge.store_document(where, len(self.files[path]), passages, self._step(f"{number}"))
        for number, path in enumerate(self._loaded.keys() - self._wanted.keys()):
            try:
                await knowledge.delete_document(_where(path), self._step(f"-{number}"))
            except Fault as fault:
                if fault.problem.status != 404:
                    raise
        if self._wanted != self._loaded:
            save = partial(put_sealed, name=_LOADED, value=self._wanted)
            await self.context.ledger.transact(self.context.caller.environment, save)

    def _step(self, name: str) -> Context:
        return replace(self.context, id=f"{self.context.id}.{name}")


def _where(path: str) -> knowledge.Placed:
    index, name = place_of(path)
    try:
        return knowledge.Placed(index=index, name=name)
    except ValidationError:
        raise Fault(
            422, "ERR_DEFINITION", f"{path}: a document belongs in Knowledge/INDEX/, where INDEX is one word."
        ) from None
