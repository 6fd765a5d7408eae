"""Calls every route and tool as four people who have no business with a victim, and then as the victim."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from deputy_toolrunner.catalog import build_catalog
from deputy_toolrunner.operation import OPERATIONS
from tests.support.definitions import apply
from tests.support.described import Described
from tests.support.people import Person, call
from tests.support.privacy import rows_of, with_new_key
from tests.support.stack import eventually
from tests.support.victim import KINDS, definitions, marks_in, plant

VERBS = ("GET", "POST", "PATCH", "PUT", "DELETE")
# Anyone's request adds to these, even a refused one.
BOOKKEEPING = re.compile(r"deputy_audit\.(batches|pages)|deputy_toolrunner\.(outbox|blobs|images)")


def harm(probe):
    """Whoever may destroy things does so last, and so has them for the other calls."""
    operation = OPERATIONS.get(probe.target)
    verb = operation.methods[0] if operation else "POST" if probe.verb == "TOOL" else probe.verb
    ruins = re.search("/definitions|erasure|delete_by|/application$|delete_application", probe.target)
    return (
        bool(ruins and verb != "GET"),
        "/definitions" in probe.target,
        VERBS.index(verb),
        probe.verb != "TOOL",
    )


def send(person, probe, confirms, responses):
    if probe.verb != "TOOL":
        is_plain = probe.verb == "GET"
        arguments = {k: v for k, v in probe.arguments.items() if not is_plain or isinstance(v, str | int)}
        response = person.request(
            probe.verb, probe.target, arguments, {"accept": "application/json, text/event-stream"}
        )
        responses.append(response)
        return response.status_code, f"{response.text} {response.headers}"
    response = say(person, call(probe.target, **probe.arguments) + "@echo")
    text = response.text
    if confirms and (held := re.search(r"approve [A-Z0-9]{8}", text)):
        text += say(person, held[0]).text
    return 400 if "ERR_ARGS_ERROR" in text else response.status_code, text


def say(person, text):
    body = {"model": "walker", "messages": [{"role": "user", "content": text}]}
    return person.request("POST", "/v1/chat/completions", body)


def stored(stack, environment):
    found = rows_of(stack, env=environment)
    [own] = rows_of(stack, _id=environment)["deputy_toolrunner.environments"]
    found["environment"] = [{k: v for k, v in own.items() if k not in ("version", "counters")}]
    return {
        (name, row["_id"]): row for name, rows in found.items() for row in rows if not BOOKKEEPING.match(name)
    }


def test_nobody_else_reads_or_changes_anything_by_any_route_or_tool(stack, operator, root, model):
    neighbour = operator.add_environment()  # with the same ids, so that a query which forgets its scope hits
    apply(neighbour, definitions("Harmless"))
    prober = plant(root)
    # Keys, since signing out would end a token.
    insiders = [
        with_new_key(root.add_user(n, tier, ["legacy-app"])) for n, tier in (("reg", None), ("adm", "admin"))
    ]
    others, owner = [Person(stack.url), *insiders, with_new_key(neighbour)], with_new_key(root)

    say(owner, "@say which tools")
    offered = {
        t["function"]["name"]: t["function"]["parameters"] for t in model.requests("which tools")[0]["tools"]
    }
    build_catalog()
    assert offered.keys() > {name for name, operation in OPERATIONS.items() if operation.is_tool}
    probes = sorted([*prober.routes(), *prober.tools(offered)], key=harm)
    owner.log("ai-chat", 3)
    eventually(lambda: len(rows_of(stack, env=root.environment).get("deputy_memory.traces", ())) == 3)
    before = stored(stack, root.environment)
    model.forget()

    responses = []

    def walk(person):
        return [(probe, *send(person, probe, person in insiders, responses)) for probe in probes]

    with ThreadPoolExecutor() as pool:
        walks = dict(zip(("stranger", "regular", "admin", "neighbour"), pool.map(walk, others), strict=True))
    answers = [(who, *answer) for who, walked in walks.items() for answer in walked]
    assert [f"{who}: {probe}: {marks}" for who, probe, _, text in answers if (marks := marks_in(text))] == []
    assert marks_in(json.dumps(model.requests())) == set()
    assert [f"{who}: {probe}: {text}" for who, probe, status, text in answers if status >= 500] == []
    after, theirs = stored(stack, root.environment), {-1, *(person.id for person in insiders)}
    assert [(key, after.get(key)) for key, row in before.items() if after.get(key) != row] == []
    added = [(key[0], row) for key, row in after.items() if key not in before]
    assert [new for new in added if not theirs & {new[1].get("user"), new[1].get("userID")}] == []

    # All that means something only if they stayed signed in, and the same calls work for the owner.
    assert [person.request("GET", "/wolf/user/info").status_code for person in others] == [401, 200, 200, 200]
    assert {status for who, probe, status, _ in answers if probe.verb == "TOOL" and who != "stranger"} <= {
        200,
        400,
    }
    walked = walk(owner)
    by_route = {kind for probe, _, text in walked if probe.verb != "TOOL" for kind in marks_in(text)}
    by_tool = {kind for probe, _, text in walked if probe.verb == "TOOL" for kind in marks_in(text)}
    assert by_route == set(KINDS)
    assert by_tool >= {"application", "role", "user", "definition", "record", "knowledge"}
    assert sum(status == 400 for _, status, _ in walked) < len(walked) * 0.15
    assert sum(status < 400 for _, status, _ in walked) > len(walked) * 0.6
    ended = stored(stack, root.environment)
    changed = {name.partition(".")[2] for (name, id), row in before.items() if ended.get((name, id)) != row}
    assert changed >= {"users", "roles", "files", "plans", "declarations", "conversations", "records"}

    described = Described(stack.url)
    assert {fault for response in responses for fault in described.faults(response)} == set()
    assert len(described.checked) > len(described.document["paths"]) * 0.75
