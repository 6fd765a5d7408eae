"""Every operation in the OpenAPI document gives generated requests an answer that the document describes."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import schemathesis

from tests.fuzz import cases
from tests.fuzz.trial import Trial
from tests.fuzz.world import SAID, World
from tests.support.people import Person
from tests.support.stack import ROOT_PASSWORD

pytestmark = [pytest.mark.fuzz, pytest.mark.timeout(1200)]
LANES = 4  # each has an environment to itself, so what it does there is always the same
# The most requests of each kind for one operation. Raise these to search further.
AWKWARD, AT_BOUNDS, AT_RANDOM = {"super": 80, "operator": 80, "user": 8}, 12, 3
OPERATORS = re.compile("embed|/environments")
DESTROYS = re.compile("DELETE|delete|definitions|erasure|limits/")
# They need single sign-on, the radix tree or a running turn, so only their refusals are seen.
REFUSED = re.compile("oidc/(begin|finish)|PUT .*identity|RadixTree|ai-chat/attach")
NOT_FOR_USERS = re.compile("/reveal|/erasure|/user-role$|embed")
HEADERS = (
    *("authorization", "x-rbac-token", "cookie", "content-type", "origin", "host", "traceparent"),
    *("idempotency-key", "x-idempotency-key", "x-stainless-retry-count", "x-forwarded-for"),
    *("x-deputy-environment", "x-deputy-context", "x-discussion-id", "x-openwebui-user-jwt"),
)
HEADER_VALUES = (b"", b"\xff\xb2", b"[", b"9" * 5000, b"Bearer deputy_\xe9_$.", b"Basic YQA6Yg==")


@pytest.fixture(scope="module")
def operations(stack):
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    schema = schemathesis.openapi.from_url(f"{stack.url}/openapi.json", config=config)
    found = [result.ok() for result in schema.get_all_operations()]
    return sorted(found, key=lambda one: (bool(DESTROYS.search(one.label)), one.method != "get"))


def must_work(operation, who):
    about = operation.definition.raw
    is_open = about["x-tier"] == "regular" and "x-permissions" not in about
    is_allowed = who != "user" or (is_open and not NOT_FOR_USERS.search(operation.label))
    return is_allowed and not REFUSED.search(operation.label)


def some(every, most):
    return random.Random(0).sample(every, min(most, len(every)))


def try_out(trial, world, bounds, others):
    operation, chance, seen = trial.operation, random.Random(0), set()
    if must_work(operation, world.who) and not trial.works(world):
        world.plant()  # an earlier operation has spoilt it
        if not trial.works(world):
            trial.faults.append(f"No real request succeeds: {trial.outcomes}")
    valid = [cases.arguments_in(case) for case in bounds if case.meta.generation.mode.is_positive]
    awkward = [
        {name: other}
        for arguments in (trial.arguments(world), *valid)
        for name, value in arguments.items()
        for other in cases.awkward(value, seen, (name,))
    ]
    for change in some(awkward, AWKWARD[world.who]):
        trial.send(cases.make(operation, trial.arguments(world) | change), world)
    for case in [*some(bounds, AT_BOUNDS), *others]:
        trial.send(cases.with_real(case, trial.arguments(world), chance), world)


@pytest.mark.parametrize("who", ["super", "operator", "user"])
def test_generated_requests_get_described_answers(operations, operator, model, who):
    chosen = [
        one for one in operations if who == "user" or (who == "operator") == bool(OPERATORS.search(one.path))
    ]
    count = LANES if who != "operator" else 1
    lanes = [(ThreadPoolExecutor(1), World(operator, model, who)) for _ in range(count)]
    trials, running = [*map(Trial, chosen)], []
    for number, trial in enumerate(trials):
        thread, world = lanes[number % count]
        bounds = [] if who == "user" else cases.at_bounds(trial.operation)
        running.append(
            thread.submit(try_out, trial, world, bounds, cases.at_random(trial.operation, AT_RANDOM))
        )
    for one in running:
        one.result()
    for thread, _ in lanes:
        thread.shutdown()
    sent, worked = (sum(t.outcomes.total() for t in trials), sum(t.outcomes["ok"] for t in trials))
    print(f"{who}: {len(trials)} operations, {sent} requests, of which {worked} succeeded")
    faults = [f"{trial.operation.label}: {fault}" for trial in trials for fault in trial.faults[:3]]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("name", HEADERS)
def test_an_odd_header_causes_no_server_error(operator, name):
    chat = {"model": "assistant", "messages": SAID}
    login = {"username": "root", "password": ROOT_PASSWORD}
    for value in HEADER_VALUES:
        odd = {name: value}
        answers = (
            operator.request("POST", "/v1/chat/completions", chat, odd),
            Person(operator.url).request(
                "POST", "/api/v1/auth/session", login, {"x-deputy-console": "1"} | odd
            ),
            Person(operator.url).request("GET", "/wolf/rbac/user_info", {"appID": "oa-app"}, odd),
        )
        assert max(answer.status_code for answer in answers) < 500, value
