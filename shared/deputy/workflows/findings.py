"""What can be wrong with definitions, and how to say where."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from msgspec import Struct
from pydantic import ValidationError

from deputy.faults import Fault


class Finding(Struct, frozen=True):
    file: str
    field: str
    message: str
    is_error: bool = True

    def __str__(self) -> str:
        parts = (self.file, self.field, "error" if self.is_error else "warning", self.message)
        return ": ".join(filter(None, parts))


class Invalid(Fault):
    """A definition cannot be used. A finding with no file is about whichever file referred to it."""

    def __init__(self, *findings: Finding) -> None:
        first = findings[0]
        message = ": ".join(filter(None, (first.file, first.field, first.message)))
        super().__init__(422, "ERR_DEFINITION", message)
        self.findings = findings


def invalid(message: str, field: str = "") -> Invalid:
    return Invalid(Finding("", field, message))


def suggestion(name: str, known: Iterable[str], likeness: float = 0.6) -> str:
    by_fold = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name[:200].casefold(), by_fold, 1, likeness)
    return f" Did you mean {by_fold[close[0]]!r}?" if close else ""


def findings_of(
    error: ValidationError, file: str, within: str = "", keys: Iterable[str] = ()
) -> list[Finding]:
    """An unknown key at the top is compared with `keys`."""
    found = []
    for problem in error.errors(include_input=False):
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
        cause = re.sub("^(Value error, )?(Input |String |List )?", "", problem["msg"])
        message = "It is required." if problem["type"] == "missing" else f"It {cause}."
        if problem["type"] == "extra_forbidden":
            key, *inner = problem["loc"]
            message = f"This key is unknown.{'' if inner else suggestion(str(key), keys)}"
        found.append(Finding(file, (within + "".join(steps)).lstrip("."), message))
    return found
