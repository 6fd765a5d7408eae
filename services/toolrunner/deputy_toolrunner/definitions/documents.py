"""A folder's `Knowledge/INDEX/...` files go into that index. Only what has changed is read again."""

import hashlib
from dataclasses import dataclass, field, replace

from pydantic import ValidationError

from deputy.faults import Fault, denied
from deputy.identity import Scope, Tier
from deputy.messages.knowledge import Passage
from deputy.mongo import Blobs
from deputy_toolrunner.knowledge import knowledge
from deputy_toolrunner.knowledge.reading import read
from deputy_toolrunner.operation import Context

_LOADED = "knowledge.loaded"


def is_document(path: str) -> bool:
    return path.lower().startswith("knowledge/")


@dataclass
class Documents:
    context: Context  # in the environment that is being defined
    files: dict[str, bytes]
    _loaded: dict[str, str] = field(default_factory=dict)
    _new: dict[str, tuple[knowledge.Placed, list[Passage]]] = field(default_factory=dict)

    async def prepare(self) -> list[str]:
        """Reads them, so that an unreadable one stops everything. Says what would change."""
        ledger, environment = self.context.ledger, self.context.caller.environment
        self._key, self._blobs = (
            await ledger.keys.get(Scope(environment)),
            Blobs(ledger.database, environment),
        )
        if sealed := await self._blobs.get(_LOADED):
            self._loaded = self._key.open(sealed, dict[str, str])
        self._wanted = {path: hashlib.sha256(data).hexdigest() for path, data in self.files.items()}
        changed = sorted(
            p for p in {*self._wanted, *self._loaded} if self._wanted.get(p) != self._loaded.get(p)
        )
        if changed and self.context.caller.tier < Tier.SUPER:
            raise denied("ERR_NEED_SUPER_USER", f"{changed[0]}: only a super user may change knowledge.")
        for path in (path for path in changed if path in self.files):
            self._new[path] = _where(path), (await read(path, self.files[path], ledger.settings.bwrap))[0]
        return [f"{'Load' if path in self.files else 'Remove'} document {path}" for path in changed]

    async def load(self) -> None:
        for number, (path, (where, passages)) in enumerate(self._new.items()):
            context = replace(self.context, id=f"{self.context.id}.{number}")
            await knowledge.put_index(
                knowledge.PutIndex(index=where.index), replace(context, id=f"{context.id}i")
            )
            await knowledge.store_document(where, len(self.files[path]), passages, context)
        for number, path in enumerate(self._loaded.keys() - self._wanted.keys()):
            try:
                await knowledge.delete_document(
                    _where(path), replace(self.context, id=f"{self.context.id}.-{number}")
                )
            except Fault as fault:
                if fault.problem.status != 404:
                    raise
        if self._wanted != self._loaded:
            await self._blobs.delete(_LOADED)
            await self._blobs.put(_LOADED, self._key.seal(self._wanted))


def _where(path: str) -> knowledge.Placed:
    _, index, name = (*path.split("/", 2), "")[:3]
    try:
        return knowledge.Placed(index=index, name=name)
    except ValidationError:
        raise Fault(
            422, "ERR_DEFINITION", f"{path}: a document belongs in Knowledge/INDEX/, where INDEX is one word."
        ) from None
