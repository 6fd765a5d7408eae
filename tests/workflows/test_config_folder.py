"""A Deputy of its own, started with WilmerAI's flags and small budgets."""

import sys
from concurrent.futures import ThreadPoolExecutor

import openai
import psutil
import pytest

from tests.support.definitions import declare, endpoint, shared, write_folder
from tests.support.people import Person
from tests.support.stack import deputy, deputy_up, eventually

ADDRESS = "127.0.0.2" if sys.platform == "linux" else "127.0.0.1"  # macOS has only one loopback address


def says(word):
    return shared(flow=[{"type": "StaticResponse", "content": word}])


def asks(prompt, **more):
    return {"endpointName": "Main", "prompt": prompt} | more


@pytest.fixture(scope="module")
def public(tmp_path_factory, _model):
    create = {
        "type": "Tool",
        "tool": "create_application",
        "arguments": {"id": "once", "name": "{agent1Output}"},
    }
    workflows = shared(
        slow=[asks("@wait 60000")],
        wordy=[asks("@tokens 900"), asks("{agent1Output}")],
        outer=[asks("hi", endpointName="Flow")],
        crash=[asks("@say before"), create, asks("@wait 1500\n@say after {agent1Output}")],
        later=[
            asks("@say early", returnToUser=True),
            asks("@wait 1500\n@say background"),
            asks("then {agent2Output}"),
        ],
    )
    profile = {"Users/ann": {"allowSharedWorkflows": True}, "Users/other": {}}
    profile |= declare("Agents", "helper", model={"endpoint": "Main"})
    folder = tmp_path_factory.mktemp("public")
    write_folder(
        folder / "Configs",
        profile | endpoint(_model.url) | endpoint("deputy", "Flow") | workflows | says("one"),
    )
    return folder


@pytest.fixture(scope="module")
def own(public):
    flags = [
        "--PublicDirectory",
        public,
        "--User",
        "Ann",
        "--file-logging",
        "--listen",
        ADDRESS,
        "--concurrency",
        "1",
        "--concurrency-timeout",
        "1",
    ]
    settings = {"DEPUTY_RUN_SECONDS": "3", "DEPUTY_RUN_TOKENS": "1000", "DEPUTY_CHAT_FOR_ALL": "false"}
    with deputy_up(public / "data", *flags, **settings) as stack:
        stack.url = f"http://{ADDRESS}:{stack.port}"
        yield stack


@pytest.fixture(scope="module")
def ann(own):
    return Person.sign_in(own.url)


def test_a_saved_file_takes_effect_and_a_broken_one_does_not(own, ann, public):
    assert ann.ask("hi", model="flow") == "one"
    write_folder(public / "Configs", says("two"))
    eventually(lambda: ann.ask("hi", model="flow") == "two")
    write_folder(public / "Configs", shared(flow=[{"type": "Nope"}]))
    eventually(lambda: "last good definitions" in own.output)
    assert "There is no node type 'Nope'" in own.output
    assert ann.ask("hi", model="flow") == "two"


def test_it_runs_with_no_default_model_and_logs_where_it_is_told(own, ann, public):
    assert "assistant" not in [model.id for model in ann.sdk.models.list()]
    assert (public / "logs/gateway.log").exists()
    assert "--file-logging is not needed" in own.output


def test_only_the_gateway_listens_at_the_address_given(own):
    sockets = (found for child in own.children() for found in child.net_connections())
    listening = {found.laddr.port: found.laddr.ip for found in sockets if found.status == psutil.CONN_LISTEN}
    assert (listening.pop(own.port), {*listening.values()}) == (ADDRESS, {"127.0.0.1"})


def test_with_no_default_model_the_assistant_says_what_to_set(ann):
    status, reason, advice = ann.refusal("POST", "ai-chat/chat", message="Hello")
    assert (status, reason, "AI_MODEL" in advice) == (503, "AI_NOT_CONFIGURED", True)
    assert ann.wolf("GET", "user/list")["total"]


def test_the_operator_can_keep_agents_for_holders_of_ai_chat(ann):
    bob = ann.add_user("bob", apps=())
    with pytest.raises(openai.PermissionDeniedError, match="ai:chat"):
        bob.ask("@say in", model="helper")
    ann.grant(bob, permissions=["ai:chat"], app="deputy")
    assert bob.ask("@say in", model="helper") == "in"


def test_calling_itself_needs_no_second_slot(ann):
    assert ann.ask("hi", model="outer") in ("one", "two")


@pytest.mark.parametrize(
    ("name", "setting"), [("slow", "DEPUTY_RUN_SECONDS"), ("wordy", "DEPUTY_RUN_TOKENS")]
)
def test_time_and_tokens_are_bounded(ann, model, name, setting):
    with pytest.raises(openai.UnprocessableEntityError, match=setting):
        ann.ask("hi", model=name)
    eventually(lambda: not model.open_answers())


def test_a_workflow_goes_on_after_a_crash_and_repeats_no_finished_node(own, ann, model):
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(ann.ask, "hi", model="crash")
        eventually(lambda: model.requests("after"))
        own.child("orchestrator").kill()
        assert answer.result() == "after before"
    assert len(model.requests("@say before")) == 1
    assert len(ann.log("ai-agent")) == 1


def test_nodes_after_the_answer_survive_a_crash(own, ann, model):
    assert ann.ask("hi", model="later") == "early"
    own.child("orchestrator").kill()
    eventually(lambda: model.requests("then background"))
    assert len(model.requests("@say early")) == 1
    ann.log("ai-chat", resName="ann:later", action="AFTER")
    assert len(ann.log("ai-chat", resName="ann:later")) == 2


def test_a_folder_with_errors_stops_start_up_before_anything_runs(tmp_path):
    folder = write_folder(
        tmp_path / "configs", {"Users/ann": {"customWorkflowOverride": True, "customWorkflow": "x"}}
    )
    done = deputy("up", folder, "ann", "--data", tmp_path / "data")
    assert "Users/ann.json: customWorkflow: error: There is no workflow 'x' in Workflows/ann." in done.stderr
    assert not (tmp_path / "data").exists()


def test_apply_puts_a_folder_in_force(own, ann, tmp_path):
    done = deputy("apply", write_folder(tmp_path, says("applied")), DEPUTY_URL=own.url, DEPUTY_KEY=ann.token)
    assert "Delete file Users/ann.json" in done.stdout
    assert ann.ask("hi", model="flow") == "applied"


def test_the_data_folder_may_not_be_among_the_definitions(tmp_path):
    done = deputy("up", "--config", write_folder(tmp_path, says("one")), "--data", tmp_path / "data")
    assert "is inside the definitions folder. Move it out with --data." in done.stderr
    assert not (tmp_path / "data").exists()
