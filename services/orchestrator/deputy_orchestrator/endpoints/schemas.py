"""Checks values against JSON Schemas, which may be a client's and so cannot be trusted."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NoReturn

import msgspec

from deputy.faults import Fault

Unusable = Callable[[str], Fault]  # says whose schema it is
CPU_SECONDS = 0.5


@lru_cache(maxsize=256)
def checker(text: str, unusable: Unusable) -> Callable[[Any], str]:
    """What it returns tells how a value misses the schema, or nothing if it fits."""
    import jsonschema  # slow to load, and most workflows never need it
    import referencing.exceptions

    schema = msgspec.json.decode(text)
    is_named = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
    kind = jsonschema.validators.validator_for(schema if is_named else {})
    try:
        with _bounded(unusable):
            kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise unusable(f"It is not a valid JSON Schema: {error.message[:200]}.") from None
    validator = kind(schema, registry=referencing.Registry())  # an empty one, which fetches nothing

    def miss(value: Any) -> str:
        try:
            with _bounded(unusable):
                error = jsonschema.exceptions.best_match(validator.iter_errors(value))
        except referencing.exceptions.Unresolvable:
            raise unusable("Each $ref must lead to a schema in the same document.") from None
        return f"at {error.json_path}, {error.message[:200]}" if error else ""

    return miss


@contextmanager
def _bounded(unusable: Unusable) -> Iterator[None]:
    """A pattern can backtrack for years, with every other run waiting. Only a signal interrupts one."""

    def give_up(*_: object) -> NoReturn:
        raise unusable("The schema takes too long to check.")

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    try:
        yield
    except RecursionError:
        raise unusable("The schema is nested too deeply, or refers to itself without end.") from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
