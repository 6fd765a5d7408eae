"""Which workflow answers, and for whom."""

import openai
import pytest

from deputy.workflows.snapshot import read_folder
from deputy_orchestrator.choosing import category_in
from tests.support.definitions import agent_with, endpoint, shared
from tests.support.stack import ROOT


def says(word):
    return [{"type": "StaticResponse", "content": word}]


def listed(person):
    return [model.id for model in person.sdk.models.list() if model.id != "builder"]


PROFILES = {
    "Users/Ann": {"allowSharedWorkflows": True},
    "Users/bob": {
        "customWorkflowOverride": True,
        "customWorkflow": "mine",
        "workflowConfigsSubDirectoryOverride": "b",
    },
    "Workflows/ann/_DefaultWorkflow": says("ann's own"),
    "Workflows/b/Mine": says("bob's own"),
} | shared(fast=says("fast"), _hidden=says("hidden"))


@pytest.mark.parametrize(
    ("name", "answer"),
    [("fast", "fast"), ("anyone:FAST:latest", "fast"), ("gpt-4", "ann's own"), ("_hidden", "ann's own")],
)
def test_with_one_profile_any_other_name_falls_through(operator, define, name, answer):
    define(PROFILES | {"Users/_current-user": {"currentUser": "ANN"}})
    assert listed(operator) == ["ann:fast", "assistant"]
    assert operator.ask("hi", model=name) == answer


def test_with_several_profiles_a_name_must_start_with_one(operator, define, root):
    define(PROFILES, ["ann", "bob"])
    assert listed(operator) == ["ann:fast", "bob", "assistant"]
    answers = [operator.ask("hi", model=name) for name in ("ann:fast", "ann", "bob:fast")]
    assert answers == ["fast", "ann's own", "bob's own"]
    with pytest.raises(openai.NotFoundError, match="Choose from: ann:fast, bob"):
        operator.ask("hi", model="fast")
    assert listed(root) == ["assistant"]


def test_a_reply_names_the_profile_and_the_workflow_that_it_came_from(operator, define):
    define(PROFILES, ["ann"])
    asked = {
        "model": "fast",
        "messages": [{"role": "user", "content": "hi"}],
        "prompt": "hi",
        "stream": False,
    }
    for path in ("/v1/chat/completions", "/v1/completions", "/api/chat", "/api/generate"):
        assert operator.request("POST", path, asked).json()["model"] == "ann:fast"


def test_access_lists_name_users_and_permissions(operator, define):
    operator.wolf("POST", "application", id="flows", name="Flows")
    operator.wolf("POST", "permission", appID="flows", id="use", name="Use")
    named, holder = (operator.add_user(name, apps=["flows"]) for name in ("named-user", "holder"))
    define(shared(open=says("open"), closed={"access": ["named-user", "flows/use"], "nodes": says("in")}))
    assert named.ask("hi", model="closed") == "in"
    assert listed(holder) == ["default:open", "assistant"]
    with pytest.raises(openai.PermissionDeniedError):
        holder.ask("hi", model="closed")
    operator.grant(holder, permissions=["use"], app="flows")
    assert holder.ask("hi", model="closed") == "in"


def test_everyone_counts_as_a_member_of_deputy_in_an_access_list(operator, define):
    reader = operator.add_user("no-apps", apps=())
    define(shared(closed={"access": ["deputy/ai:read"], "nodes": says("in")}) | agent_with())
    assert "default:closed" not in listed(reader)
    operator.grant(reader, permissions=["ai:read"], app="deputy")
    assert reader.ask("hi", model="closed") == "in"


def test_only_the_operator_applies_definitions_and_the_log_holds_none(operator, define, root):
    assert root.request("PUT", "/api/v1/definitions", {"files": {"Scripts/a.py": ""}}).status_code == 403
    define(shared(flow=says("kept")) | endpoint("http://127.0.0.1:1", apiKey="very-secret"))
    refused = operator.request("PUT", "/api/v1/definitions", {"files": {"Users/a.json": "ew=="}})
    assert "Users/a.json: error: It cannot be read" in refused.json()["error"]["message"]
    assert operator.ask("hi", model="flow") == "kept"
    entries = operator.log("rbac-console", resName="/api/v1/definitions")
    assert {entry["body"]["files"] for entry in entries} == {"[hidden]"}


@pytest.mark.parametrize(
    ("answer", "category"),
    [
        ("code_review", "CODE_REVIEW"),
        ("A barcode? No: **chat**.", "CHAT"),
        ("Small talk.", "small talk"),
        ("CODES", "CODE"),
        ("", None),
    ],
)
def test_an_exact_category_beats_one_inside_a_word(answer, category):
    assert category_in(answer, ["CODE", "CODE_REVIEW", "CHAT", "small talk"]) == category


@pytest.fixture
def examples(define, model):
    files = read_folder(ROOT / "examples/workflows").files
    files["Endpoints/Critic.yaml"] = files["Endpoints/Critic.yaml"].replace(
        b"http://127.0.0.1:11434", model.url.encode()
    )
    define(files)


def test_the_router_example_routes_and_falls_back(operator, examples, model):
    operator.ask("@say coding", model="router")
    assert "careful programmer" in model.requests()[-1]["messages"][0]["content"]
    model.forget()
    operator.ask("@say no idea", model="router")
    *attempts, answer = model.requests()
    assert len(attempts) == 2
    assert "Today is" in answer["messages"][0]["content"]


def test_the_research_example_asks_each_question(operator, examples, model):
    operator.ask('@say {"questions": ["why?", "how?"]}', model="lab:research")
    notes = model.requests()[-1]["messages"][-1]["content"]
    assert notes.index("Q: why?\nA: w0") < notes.index("Q: how?\nA: w0")


@pytest.mark.parametrize(("said", "calls"), [("Fine", 2), ("<faults>vague</faults>", 3)])
def test_the_critic_example_revises_only_a_faulty_draft(operator, examples, model, said, calls):
    assert operator.ask(f"@say {said}", model="lab:critic") == said
    assert [request["model"] for request in model.requests()] == ["scripted", "llama3.2", "scripted"][:calls]
