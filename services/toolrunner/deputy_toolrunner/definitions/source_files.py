"""What each source has in force: its last good files, which no folder or other source may replace."""

from pathlib import PurePosixPath

from msgspec import Struct

from deputy.agents.kinds import KINDS, Declared, kind_of
from deputy.workflows.folder import SUFFIXES, fold
from deputy_toolrunner.definitions.store import get_sealed, put_sealed
from deputy_toolrunner.ledger import Transaction

_BLOB = "sources"


class File(Struct, frozen=True):
    path: str
    content: bytes
    trusted: bool = False  # the deployment's operator wrote it

    @staticmethod
    def declaring(id: str, body: str, trusted: bool = False) -> "File":
        kind, _, name = id.partition("/")
        return File(f"{KINDS[kind].folder}/{name}.json", body.encode(), trusted)

    @property
    def declared(self) -> Declared | None:
        kind = kind_of(self.path)
        return Declared(f"{kind}/{PurePosixPath(self.path).stem}", self.content.decode()) if kind else None


Files = dict[str, File]  # by the source's own name for each


def identity(path: str) -> str:
    """The same for two paths that one reference would find."""
    suffix = PurePosixPath(path).suffix
    return fold(path.removesuffix(suffix) if suffix.lower() in SUFFIXES else path)


async def by_source(transaction: Transaction) -> dict[str, Files]:
    return await get_sealed(transaction, _BLOB, dict[str, Files]) or {}


async def save(transaction: Transaction, sources: dict[str, Files]) -> None:
    await put_sealed(transaction, _BLOB, {name: files for name, files in sources.items() if files})
