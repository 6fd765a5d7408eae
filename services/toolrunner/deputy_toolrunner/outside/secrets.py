"""The secrets that one job is granted. What comes back may reach a model, so they are taken out of it."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from deputy.messages.sandbox import Finished
from deputy.named_secrets import secret
from deputy.redaction import MASK
from deputy.workflows.config import Secret


class Secrets:
    def __init__(self) -> None:
        self._patterns: set[str] = set()

    def filled(self, given: Mapping[str, str | Secret]) -> dict[str, str]:
        return {name: value if isinstance(value, str) else self._fill(value) for name, value in given.items()}

    def also_hide(self, *patterns: str) -> None:
        self._patterns.update(patterns)

    def hidden_in(self, finished: Finished) -> Finished:
        if not self._patterns:
            return finished
        if problem := finished.problem:
            return Finished(problem=replace(problem, message=self._hide(problem.message)))
        return Finished(msgspec.json.encode(self._hide(msgspec.json.decode(finished.data))))

    def _fill(self, named: Secret) -> str:
        if value := secret(named.secret):
            self._patterns.add(re.escape(value))
        return named.prefix + value

    def _hide(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._hide(name): self._hide(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._hide(item) for item in value]
        for hidden in sorted(self._patterns, key=len, reverse=True) if isinstance(value, str) else ():
            value = re.sub(hidden, MASK, value)
        return value
