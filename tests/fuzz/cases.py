"""Requests for one operation: those that schemathesis makes, and working ones with one awkward value."""

import json
import re
from contextlib import suppress
from urllib.parse import quote

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

DEPTHS = (190, 970)  # allowed, but past what MongoDB stores; and nearly all of Python's stack
TEXTS = ["", "\0", "a\r\nb", "$a.b(*[\\{{%s İ😀", "²", "9" * 30, "9" * 5000]
TIMES = ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "0001-01-01", "9999-12-31", "nan"]
NUMBERS = [-1, 2**31, 2**53, 2**63, -(2**64), 10**400, 1e308]
KEYS = ["", "\0", "$set", "a.b", "_id"]
NESTED = [f"(nested {depth})" for depth in DEPTHS]  # stand-ins, since Python's encoder would overflow


def at_random(operation, examples):
    cases = []
    for mode in GenerationMode:

        @seed(0)
        @settings(
            max_examples=examples,
            phases=[Phase.generate],
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(mode))
        def collect(case):
            cases.append(case)

        with suppress(Unsatisfiable):  # nothing is invalid where nothing is taken
            collect()
    return cases


def at_bounds(operation):
    """Each keyword of the schemas, at its bound and beyond it."""
    schema, modes = operation.schema, list(GenerationMode)
    cases = schema.iter_coverage_cases(
        operation, generation_modes=modes, generation_config=schema.config.generation
    )
    return [case for case in cases if case.method.upper() == operation.method.upper()]


def with_real(case, arguments, chance):
    """Most of the time, a made-up id gives way to one that exists."""
    real = make(case.operation, arguments)
    body = json.loads(real.body) if real.body and real.media_type == "application/json" else {}
    for made_up, known in (
        (case.path_parameters, real.path_parameters),
        (case.query, real.query),
        (case.body, body),
    ):
        for name in known:
            if isinstance(made_up, dict) and name in made_up and chance.random() < 0.8:
                made_up[name] = known[name]
    return case


def awkward(value, seen, place=()):
    """Copies of `value`, each changed in one place that is not yet in `seen`."""
    if (here := (*place, type(value))) not in seen and place:
        seen.add(here)
        yield None
        yield from TIMES if re.search("date|time|until", str(place), re.IGNORECASE) else ()
        if isinstance(value, dict):
            yield from (value | {key: 1} for key in KEYS)
            yield from (value | {"extra": extra} for extra in (*NESTED, 2**64, "\0"))
        elif isinstance(value, list):
            yield from ([], [NESTED[-1]])
        elif type(value) in (str, int, float):
            yield from TEXTS if isinstance(value, str) else NUMBERS
            yield {"$ne": None}
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (value | {key: other} for other in awkward(inner, seen, (*place, key)))
    elif isinstance(value, list) and value:
        yield from ([other, *value[1:]] for other in awkward(value[0], seen, (*place, 0)))


def arguments_in(case):
    return case.query | (case.body if isinstance(case.body, dict) else {})


def taken(operation, arguments):
    """Those of the arguments that the operation has."""
    names = {parameter.name for parameter in operation.iter_parameters()}
    for body in operation.body:
        schema = body.definition["schema"]
        names |= {*arguments} if schema.get("additionalProperties") else {*schema.get("properties", ())}
    return {name: value for name, value in arguments.items() if name in names}


def make(operation, arguments):
    """Written out here, because schemathesis sends only what is valid UTF-8 and JSON."""
    rest = taken(operation, arguments)
    path = {p.name: quote(_text(rest.pop(p.name)), "") or "-" for p in operation.path_parameters}
    query = {p.name: _text(rest.pop(p.name)) for p in operation.query if p.name in rest}
    media = next((body.media_type for body in operation.body), None)
    body = {"body": _json(rest), "media_type": media} if media else {}
    return operation.Case(path_parameters=path, query=query, **body)


def _text(value):
    return value.encode(errors="surrogatepass") if isinstance(value, str) else _json(value)


def _json(value):
    text = json.dumps(value)
    for stand_in, depth in zip(NESTED, DEPTHS, strict=True):
        text = text.replace(f'"{stand_in}"', "[" * depth + "]" * depth)
    return text.encode()
