"""A source's definitions, which the Kubernetes operator keeps, beside the folder's and the console's."""

import base64

from deputy.workflows.check import blocking
from deputy.workflows.snapshot import Snapshot
from deputy_toolrunner.definitions import sifting
from deputy_toolrunner.definitions.source_files import File
from tests.support.definitions import agent_with, apply, as_files, declare, endpoint, shared

NOTE = declare("Objects", "note", fields=[{"name": "text"}])
ADD = declare("Actions", "add", type="record", objectName="note", mode="create", params=["text"])
HELLO = shared(hello=[{"type": "StaticResponse", "content": "Hello."}])


def sync(person, definitions, source="cluster", labels=None, **more):
    """Each item is known by its path with no suffix. Returns the changes, and the verdicts."""
    items = {
        path.removesuffix(".json"): {"path": path, "content": base64.b64encode(content).decode()}
        | (labels or {})
        for path, content in as_files(definitions).items()
    }
    foreseen = person.api("POST", f"sources/{source}/check", items=items, **more)
    done = person.api("PUT", f"sources/{source}", items=items, **more)
    assert foreseen["changes"] or not done["changes"]
    return done["changes"], {key: (one["state"], one["message"]) for key, one in done["items"].items()}


def refused(person, definitions, **more):
    _, verdicts = sync(person, definitions, **more)
    return {key: state for key, (state, _) in verdicts.items() if state != "Applied"}


def names(person):
    return {item["name"]: item["label"] for item in person.api("GET", "ai/metadata")["items"]}


def test_a_source_a_folder_and_the_api_leave_each_others_definitions_alone(root, operator):
    theirs, other = {"environment": root.environment}, shared(other=[{"prompt": "@say other"}])
    apply(operator, declare("Skills", "filed", tools=[]) | other, **theirs)
    root.api("POST", "objects", name="typed", label="Typed")
    clashing = declare("Skills", "filed", tools=[], label="Mine") | declare("Objects", "typed") | other
    assert refused(operator, NOTE | HELLO | clashing, privileged=True, **theirs) == dict.fromkeys(
        clashing, "Conflict"
    )
    assert refused(root, NOTE, source="another") == {"Objects/note": "Conflict"}
    assert names(root) == {"filed": "Filed", "typed": "Typed", "note": "Note"}

    apply(operator, {}, **theirs)
    assert (names(root).keys(), root.ask("hi", model="hello")) == ({"typed", "note"}, "Hello.")
    files = {"Objects/n.json": base64.b64encode(as_files(NOTE)["Objects/note.json"]).decode()}
    clash = root.request("PUT", "/api/v1/definitions", {"files": files})
    assert (clash.status_code, "of the source cluster" in clash.text) == (409, True)
    sync(operator, {}, **theirs)
    assert names(root).keys() == {"typed"}


def test_a_change_that_would_break_another_definition_is_the_one_refused(root):
    sync(root, NOTE | ADD)
    renamed = declare("Objects", "note", fields=[{"name": "body"}])
    relabelled = {"Actions/add": ADD["Actions/add"] | {"label": "Jot"}}
    _, verdicts = sync(root, renamed | relabelled)
    assert (verdicts["Objects/note"][0], verdicts["Actions/add"][0]) == ("Invalid", "Applied")
    assert "Actions/add.json: params" in verdicts["Objects/note"][1]
    both = renamed | {"Actions/add": ADD["Actions/add"] | {"params": ["body"]}}
    twin = {"Objects/twin": renamed["Objects/note"]}
    bad = declare("Skills", "bad", tolls=[]) | {"Skills/torn.json": "{"} | twin
    assert refused(root, both | bad) == {
        "Skills/bad": "Invalid",
        "Skills/torn": "Invalid",
        "Objects/twin": "Conflict",
    }
    assert root.api("GET", "objects/note")["definition"]["fields"] == [{"name": "body"}]


def test_what_a_workflow_needs_stays_until_the_workflow_goes(root, operator, model):
    options = {"privileged": True, "environment": root.environment}
    asks, main = shared(asks=[{"prompt": "@say asked", "endpointName": "Main"}]), endpoint(f"{model.url}/v1")
    assert refused(operator, asks | HELLO, **options) == dict.fromkeys(asks, "Invalid")
    assert refused(operator, asks | main, **options) == {}
    assert refused(operator, asks, **options) == dict.fromkeys(main, "InUse")
    assert root.ask("hi", model="asks") == "asked"
    assert sync(operator, {}, **options)[1] == {}


def test_commands_and_secrets_need_the_operators_key_and_its_asking(root, operator):
    jinja = declare("Flows", "sly", nodes=[{"type": "StaticResponse", "content": "x", "jinja2": True}])
    risky, theirs = HELLO | jinja, {"environment": root.environment}
    assert refused(operator, NOTE | risky, **theirs) == dict.fromkeys(risky, "Denied")
    assert refused(root, NOTE | risky, privileged=True) == dict.fromkeys(risky, "Denied")
    assert names(root).keys() == {"note"}
    assert refused(operator, risky | {"../up.txt": "x"}, privileged=True, **theirs) == {
        "../up.txt": "Invalid"
    }
    assert refused(root, {}) == dict.fromkeys(HELLO, "Denied")
    ann = root.add_user("ann")
    assert ann.request("PUT", "/api/v1/sources/cluster", {"items": {}}).status_code == 403
    root.grant(ann, permissions=["ai:author"], app="deputy")
    assert refused(ann, NOTE | {"Knowledge/a/b.md": "Text."}, source="hers") == {"Knowledge/a/b.md": "Denied"}


def test_drift_is_put_right_and_a_quiet_source_changes_nothing(root):
    files, labels = agent_with("search_knowledge") | {"Knowledge/faq/a.md": "Payday."}, {"access": ["root"]}
    sync(root, files, labels=labels)
    assert sync(root, files, labels=labels)[0] == []
    root.api("PUT", "ai/metadata/agent/helper", definition={"label": "Edited"})
    root.api("DELETE", "ai/metadata/skill/helper_kit")
    root.request("PUT", "/api/v1/knowledge/faq/documents/a.md?access=*", content="Payday.")
    root.request("PUT", "/api/v1/knowledge/faq/documents/b.md", content="By hand.")
    changes, verdicts = sync(
        root, files | {"Knowledge/faq/b.md": "Mine.", "Knowledge/faq/c.exe": "x"}, labels=labels
    )
    assert changes == [
        "Restore Agents/helper.json",
        "Restore Skills/helper_kit.json",
        "Load document faq/a.md",
    ]
    assert [verdicts[f"Knowledge/faq/{name}"][0] for name in ("b.md", "c.exe")] == ["Conflict", "Invalid"]
    assert names(root) == {"helper": "Helper", "helper_kit": "Helper_Kit"}
    assert root.api("GET", "knowledge/faq/documents")["items"][0]["access"] == ["root"]
    sync(root, {})
    assert [one["name"] for one in root.api("GET", "knowledge/faq/documents")["items"]] == ["b.md"]


def test_a_culprit_among_many_is_found_in_few_checks(monkeypatch):
    checks = []
    monkeypatch.setattr(sifting, "blocking", lambda library: checks.append(1) or blocking(library))
    files = {"Users/_current-user": {"currentUser": "ghost"}} | shared(lost=[{"endpointName": "Gone"}])
    for number in range(60):
        files |= declare("Skills", f"s{number}", tools=[])
    sieve = sifting.Sieve(Snapshot({}), {}, is_privileged=True)
    kept = sieve.sift({path: File(path, content) for path, content in as_files(files).items()}, True)
    assert (len(kept), len(checks) < 20) == (60, True)
    assert "no profile 'ghost'" in sieve.verdicts["Users/_current-user.json"].message
