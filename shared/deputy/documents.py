"""Which files can be knowledge."""

from pathlib import PurePath

from deputy.faults import Fault

MAX_BYTES = 20 << 20
KINDS = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".txt": "text",
    ".html": "html",
    ".htm": "html",
    ".pdf": "pdf",
}


def kind_of(name: str, size: int) -> str:
    if not (kind := KINDS.get(PurePath(name).suffix.lower())):
        raise unreadable(name, f"its name does not end in one of {', '.join(KINDS)}", 415)
    if size > MAX_BYTES:
        raise unreadable(name, f"it is over {MAX_BYTES >> 20} MB", 413)
    return kind


def unreadable(name: str, cause: str, status: int = 422) -> Fault:
    return Fault(status, "ERR_UNREADABLE_DOCUMENT", f"{name} was not added: {cause.rstrip('.')}.")
