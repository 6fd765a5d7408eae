import json
import os

import jsonschema
import pytest
from ruamel.yaml import YAML

from deputy.faults import StartupError
from deputy.workflows.check import blocking, check
from deputy.workflows.library import Library
from deputy.workflows.schemas import schemas
from deputy.workflows.snapshot import Snapshot, read_folder
from tests.support.definitions import as_files, endpoint, shared, write_folder
from tests.support.stack import ROOT, deputy

FLOW = "Workflows/_shared/flow/_DefaultWorkflow.json"
MAIN = endpoint("http://127.0.0.1:1")


def library(definitions):
    return Library(Snapshot(as_files(definitions)))


def findings(definitions):
    return [str(finding).replace(f"{FLOW}: ", "") for finding in check(library(definitions))]


def test_every_problem_is_reported_at_once(tmp_path):
    nodes = [
        {"type": "StaticRespons"},
        {"endpointName": "Mian", "promt": "hi", "systemPrompt": "{todays_date_isoo}"},
        {"type": "CustomWorkflow", "workflowName": "ping"},
        {"type": "StaticResponse", "content": "{agent5Output}"},
        {"type": "StaticResponse", "content": "a { b"},
        {"type": "DelimitedChunker", "content": "", "delimiter": ",", "mode": "middle"},
    ]
    cycle = {
        f"Workflows/default/{name}": [{"type": "CustomWorkflow", "workflowName": other}]
        for name, other in (("ping", "pong"), ("pong", "ping"))
    }
    done = deputy("check", write_folder(tmp_path, MAIN | shared(flow=nodes) | cycle))
    assert done.returncode == 1
    assert done.stdout.replace(f"{FLOW}: ", "").splitlines() == [
        "nodes[0].type: error: There is no node type 'StaticRespons'. Did you mean 'StaticResponse'?",
        "nodes[1].endpointName: error: There is no endpoint 'Mian' in Endpoints. Did you mean 'Main'?",
        "nodes[4].content: error: expected '}' before end of string. Write {{ and }} for literal braces.",
        "nodes[5].count: error: It is required.",
        "nodes[5].mode: error: It should be 'head' or 'tail'.",
        "Workflows/default/pong.json: nodes[0].workflowName: error: These run each other for ever: "
        "Workflows/default/ping.json > Workflows/default/pong.json > Workflows/default/ping.json.",
        "nodes[1].promt: warning: This key is unknown, and does nothing. Did you mean 'prompt'?",
        "nodes[1].systemPrompt: warning: 'todays_date_isoo' is not a variable here, "
        "so the whole text is used as written. Did you mean 'todays_date_iso'?",
        "nodes[3].content: warning: 'agent5Output' is not a variable here, "
        "so the whole text is used as written. A node sees only the outputs of earlier ones.",
        "6 errors, 3 warnings.",
    ]


def test_an_endpoint_that_is_passed_to_a_child_is_looked_up():
    parent = {
        "model": "Gone",
        "nodes": [{"type": "CustomWorkflow", "workflowName": "c", "scoped_variables": ["{model}"]}],
    }
    [found] = findings(
        MAIN | shared(flow=parent) | {"Workflows/default/c": [{"endpointName": "{agent1Input}"}]}
    )
    assert found.startswith(
        "Workflows/default/c.json: nodes[0].endpointName: error: There is no endpoint 'Gone'"
    )


def test_backups_that_form_a_circle_are_an_error():
    [found] = findings(
        endpoint("http://127.0.0.1:1", backupEndpointName="main") | shared(flow=[{"endpointName": "Main"}])
    )
    assert "go round in a circle" in found


def test_a_broken_file_that_nothing_runs_is_reported_but_blocks_nothing():
    folder = library(shared(flow=[]) | {"Endpoints/Draft.yaml": "apiKey: sk-secret\n  oops: ["})
    [found] = check(folder)
    assert "line 2" in found.message
    assert "sk-secret" not in found.message
    assert (found.is_error, blocking(folder)) == (True, [])


CONTENT = [{"type": "StaticResponse", "content": "héllo\n你好"}]
PRETTY = json.dumps(CONTENT, indent=2, ensure_ascii=False)
AS_YAML = "- type: StaticResponse\n  content: |-\n    héllo\n    你好\n"


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (FLOW, PRETTY.replace("\n", "\r\n").encode("utf-8-sig")),
        (FLOW, PRETTY.encode("utf-16")),
        (FLOW.upper(), PRETTY.replace("StaticResponse", "staticresponse ")),
        (FLOW.replace("json", "yml"), AS_YAML.replace("\n", "\r\n").encode("utf-8-sig")),
        (FLOW.replace("json", "yaml"), AS_YAML.encode("utf-16")),
    ],
)
def test_files_as_people_save_them_load_like_clean_ones(path, content):
    folder = library({path: content})
    assert check(folder) == []
    assert folder.shelf("default").shared_workflow("flow").nodes[0].content.source == "héllo\n你好"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PRETTY.encode("gb18030"), "not UTF-8"),
        ("[{},]", "line 1 column"),
        ("", "cannot be read"),
        (r'[{"prompt": "\ud83d"}]', "half a character"),
        ("7", "list of nodes"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(content, cause):
    [found] = blocking(library({FLOW: content}))
    assert found.file == FLOW
    assert cause in found.message


def test_the_examples_are_clean_and_fit_the_schemas():
    examples, published = ROOT / "examples/workflows", schemas()
    assert deputy("check", examples).stdout == "0 errors, 0 warnings.\n"
    for path in examples.rglob("*.yaml"):
        if schema := published.get(path.relative_to(examples).parts[0]):
            jsonschema.validate(YAML(typ="safe").load(path), schema)


@pytest.mark.parametrize("node", [{"type": "Nope"}, {"promt": "x"}, {"type": "ForEach", "items": "x"}])
def test_the_workflow_schema_finds_mistakes(tmp_path, node):
    deputy("schemas", tmp_path)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate([node], json.loads((tmp_path / "Workflows.schema.json").read_text()))


def test_deputy_itself_is_no_backup_and_serves_no_agent_or_schema():
    nodes = [{"endpointName": "Main"}, {"type": "Agent", "endpointName": "Own"}]
    nodes += [{"endpointName": "Own", "structuredOutputFile": "any"}, {"endpointName": "Own"}]
    endpoints = endpoint("http://127.0.0.1:1", backupEndpointName="Own") | endpoint("deputy", "Own")
    endpoints["StructuredOutputs/any"] = {}
    found = [finding.partition(", which")[0] for finding in findings(endpoints | shared(flow=nodes))]
    assert found == [f"nodes[{n}].endpointName: error: 'Own' is Deputy itself" for n in (0, 1, 2)]


def overriding(prompt):
    parent = [{"type": "CustomWorkflow", "workflowName": "c", "promptOverride": prompt}]
    return shared(flow=parent) | {"Workflows/default/c": {"tone": "dry", "nodes": [{"prompt": "x"}]}}


@pytest.mark.parametrize(
    ("definitions", "finding"),
    [
        ({FLOW.replace("json", "yaml"): "- prompt: {agent1Output}"}, "In YAML, put quotes around"),
        (shared(flow=[{"prompt": ["two", "lines"]}]), "nodes[0].prompt: error: It should be text."),
        (shared(flow={"acess": ["ann"], "nodes": []}), "guards nothing. Did you mean 'access'?"),
        ({"Workflows/_shared/flow": []}, "Clients can name only a NAME/_DefaultWorkflow"),
        (overriding("{tone} {agent1Input} {todays_date_isoo}"), "Did you mean 'todays_date_iso'?"),
        (shared(flow=[{"jinja2": True, "prompt": "{{" + "(" * 500 + ")" * 500 + "}}"}]), "nested too deeply"),
    ],
)
def test_mistakes_that_would_pass_unseen_are_found(definitions, finding):
    [found] = findings(definitions)
    assert finding in found


def test_any_number_may_be_a_variable():
    chunker = {"type": "DelimitedChunker", "content": "", "delimiter": ",", "mode": "head", "count": "{n}"}
    folder = library(shared(flow={"n": 3, "nodes": [chunker, {"type": "Agent", "maxRounds": "{n}"}]}))
    assert check(folder) == []
    first, second = (n.resolved({"n": 3}.get) for n in folder.shelf("default").shared_workflow("flow").nodes)
    assert (first.count, second.maxRounds) == (3, 3)


def test_a_subfolder_may_be_written_with_a_closing_slash():
    profile = {"allowSharedWorkflows": True, "sharedWorkflowsSubDirectoryOverride": "_shared/"}
    assert library(shared(flow=[]) | {"Users/ann": profile}).shelf("ann").shared_workflows == ["flow"]


def test_a_subfolder_that_cannot_be_listed_is_not_skipped(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):
        if str(path).endswith("Users"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    write_folder(tmp_path, shared(flow=[]) | {"Users/ann": {"access": ["ann"]}})
    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(StartupError, match="Users cannot be read"):
        read_folder(tmp_path)
