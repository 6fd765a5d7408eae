"""Workflows as clients meet them, on the real services."""

import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.support.definitions import endpoint, shared
from tests.support.people import call, code_in
from tests.support.stack import eventually

HELLO = [{"role": "user", "content": "hello"}]


def text(content, **more):
    return {"type": "StaticResponse", "content": content} | more


def asks(prompt, **more):
    return {"endpointName": "Main", "prompt": prompt} | more


def child(name, *inputs, **more):
    return {"type": "CustomWorkflow", "workflowName": name, "scoped_variables": inputs} | more


@pytest.fixture
def play(operator, define, model):
    """Defines the workflow `flow`, with children by name, and gives its answer, the same streamed or not."""

    def play(nodes, message="hello", **children):
        helpers = {f"Workflows/default/{name}": content for name, content in children.items()}
        define(endpoint(model.url) | shared(flow=nodes) | helpers)
        whole = operator.ask(message, model="flow")
        assert streamed(operator, message) == whole
        return whole

    return play


def streamed(person, message="hello"):
    messages = [{"role": "user", "content": message}]
    chunks = person.sdk.chat.completions.create(model="flow", messages=messages, stream=True)
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)


def traced(person, message="hello"):
    reply = person.sdk.chat.completions.create(model="flow", messages=[{"role": "user", "content": message}])
    return person.api("GET", f"runs/{reply.id}")


def test_a_trace_shows_each_node_to_the_runs_owner_only(operator, define, model, root):
    define(endpoint(model.url) | shared(flow=[text("@say one two", title="Set up"), asks("{agent1Output}")]))
    trace = traced(operator)
    first, second = trace["nodes"]
    assert (trace["model"], trace["outcome"], first["title"]) == ("default:flow", "stop", "Set up")
    assert (second["input"], second["output"]) == ({"prompt": "@say one two"}, "one two")
    assert second["usage"]["output"] == trace["usage"]["output"] == 2
    assert second["seconds"] > 0
    colleague = operator.add_user("trace-reader", "super", apps=())
    for other in (root, colleague):
        assert other.request("GET", f"/api/v1/runs/{trace['id']}").status_code == 404


def test_independent_nodes_overlap_and_dependent_ones_wait(operator, define, model):
    slow = [asks(f"@wait 400\n@say {word}") for word in ("a", "b", "c")]
    define(endpoint(model.url) | shared(flow=[*slow, text("{agent1Output}{agent2Output}{agent3Output}")]))
    *together, last = traced(operator)["nodes"]
    ends = [node["start"] + node["seconds"] for node in together]
    assert max(node["start"] for node in together) < min(ends)
    assert last["start"] >= max(ends) - 0.001
    assert last["output"] == "abc"


def test_an_output_named_by_a_custom_variable_is_waited_for(play):
    nodes = [asks("@wait 200\n@say late"), text("{greeting}")]
    assert play({"greeting": "It is {agent1Output}.", "nodes": nodes}) == "It is late."


def test_no_word_is_said_if_an_earlier_node_fails(operator, define, model):
    define(endpoint(model.url) | shared(flow=[asks("@wait 300\n@fail 400"), asks("@say too soon")]))
    with pytest.raises(openai.BadRequestError, match="scripted failure"):
        streamed(operator)


def test_a_responder_that_runs_ahead_loses_no_words(play):
    assert play([asks("@wait 150"), asks("@pace 30\n@tokens 12")]).split() == [f"w{n}" for n in range(12)]


def test_the_answer_does_not_wait_for_later_nodes_or_fail_with_them(operator, define, model):
    nodes = [
        asks("@say done", returnToUser=True),
        asks("@wait 1500\n@say afterwards"),
        asks("{agent2Output}\n@fail 400"),
    ]
    define(endpoint(model.url) | shared(flow=[child("inner")]) | {"Workflows/default/inner": nodes})
    reply = operator.sdk.chat.completions.create(model="flow", messages=HELLO)
    assert reply.choices[0].message.content == "done"
    assert not model.requests("@fail")
    eventually(lambda: operator.api("GET", f"runs/{reply.id}")["outcome"] == "failed")
    assert len(model.requests("@fail")) == 1
    assert operator.log("ai-chat", action="AFTER")[-1]["status"] == 400


def test_a_child_sees_its_inputs_and_not_its_parents_variables(play):
    parent = {"mine": "secret", "nodes": [text("first"), child("inner", "{agent1Output}", "Main")]}
    inner = [text("{mine}"), asks("@say {agent1Input} {agent1Output}", endpointName="{agent2Input}")]
    assert play(parent, inner=inner) == "first {mine}"


@pytest.mark.parametrize("jinja", [False, True])
def test_chat_text_in_an_override_is_not_rendered_by_the_child(play, jinja):
    inner = {"hidden": "leak", "nodes": [asks("unused", jinja2=jinja)]}
    own = "{{% if 1 %}}2{{% endif %}}" if jinja else "{{agent1Input}}"
    parent = [child("inner", "2", promptOverride="@say {chat_user_prompt_last_one} " + own)]
    assert play(parent, "{hidden} {{ hidden }}", inner=inner) == "{hidden} {{ hidden }} 2"


@pytest.mark.parametrize(("message", "answer"), [(" YES ", "agreed"), ("what?", "unclear")])
def test_a_value_chooses_the_child(play, message, answer):
    node = {
        "type": "ConditionalCustomWorkflow",
        "conditionalKey": "{chat_user_prompt_last_one}",
        "conditionalWorkflows": {"Yes": "yes", "Default": "other"},
    }
    assert play([node], message, yes=[text("agreed")], other=[text("unclear")]) == answer


def test_calling_deputy_itself_gets_no_fresh_budget_of_text(operator, define):
    costly, big = "{big:.1}" * 250, {"big": "x" * 1_000_000}
    outer, inner = big | {"nodes": [asks(costly)]}, big | {"nodes": [text(costly)]}
    define(shared(outer=outer, inner=inner) | endpoint("deputy", modelNameToSendToAPI="inner"))
    assert operator.ask("hi", model="inner") == "x" * 250
    with pytest.raises(openai.UnprocessableEntityError, match="400,000,000 characters"):
        operator.ask("hi", model="outer")


def test_for_each_keeps_the_order_of_its_items(play):
    node = {
        "type": "ForEach",
        "items": "{chat_user_prompt_last_one}",
        "workflowName": "one",
        "delimiter": "+",
    }
    one = [asks("@wait {agent1Input}\n@say {agent1Input}")]
    assert play([node], "[300, 1, 100]", one=one) == "300+1+100"


def test_endless_recursion_and_too_many_items_meet_a_budget(operator, define):
    again = [{"type": "ConditionalCustomWorkflow", "conditionalWorkflows": {"default": "again"}}]
    many = [{"type": "ForEach", "items": json.dumps([0] * 5000), "workflowName": "again"}]
    define(shared(deep=again, wide=many) | {"Workflows/default/again": again})
    for name, setting in (("deep", "DEPUTY_RUN_DEPTH"), ("wide", "DEPUTY_RUN_NODES")):
        with pytest.raises(openai.UnprocessableEntityError, match=setting):
            operator.ask("go", model=name)


def test_a_run_time_error_names_the_file_and_field(operator, define):
    define(
        shared(flow=[{"type": "ForEach", "items": "{chat_user_prompt_last_one}", "workflowName": "one"}])
        | {"Workflows/default/one": []}
    )
    with pytest.raises(
        openai.UnprocessableEntityError,
        match=r"_DefaultWorkflow.json: nodes\[0\].items: It is not a JSON array",
    ):
        operator.ask("prose", model="flow")


def test_a_lock_admits_one_run_and_is_then_free(operator, define, model):
    lock = {"type": "WorkflowLock", "workflowLockId": "only-one"}
    define(endpoint(model.url) | shared(flow=[lock, asks("{chat_user_prompt_last_one}")]))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(operator.ask, "@wait 800\n@say first", model="flow")
        eventually(lambda: model.requests("first"))
        with pytest.raises(openai.ConflictError, match="only-one"):
            operator.ask("@say second", model="flow")
        assert first.result() == "first"
    assert operator.ask("@say third", model="flow") == "third"


def test_a_run_keeps_the_definitions_it_began_with(operator, define, model):
    def version(word):
        flow = [asks("@wait 600\n@say pinned"), child("inner", "{agent1Output}")]
        return endpoint(model.url) | shared(flow=flow) | {"Workflows/default/inner": [text(word)]}

    define(version("old"))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(operator.ask, "go", model="flow")
        eventually(lambda: model.requests("pinned"))
        define(version("new"))
        assert (running.result(), operator.ask("go", model="flow")) == ("old", "new")


def test_a_tool_node_is_held_by_the_gate_and_the_workflow_goes_on_after(operator, define, model):
    operator.wolf("POST", "application", id="doomed", name="Doomed")
    delete = {"type": "Tool", "tool": "delete_application", "arguments": {"id": "{agent1Output}"}}
    define(endpoint(model.url) | shared(flow=[asks("@say doomed"), delete, text("Gone: {agent1Output}")]))
    notice = operator.ask("go", model="flow")
    assert operator.wolf("GET", "application/get", id="doomed")
    define(shared(flow=[text("replaced")]))
    assert operator.ask(f"approve {code_in(notice)}", model="flow") == "Gone: doomed"
    assert operator.refusal("GET", "application/get", id="doomed")
    assert len(model.requests("doomed")) == 1


def test_a_tool_node_has_only_its_users_rights(operator, define):
    create = {"type": "Tool", "tool": "create_application", "arguments": {"id": "never", "name": "Never"}}
    define(shared(flow=[create], lenient=[create | {"onError": "return"}]))
    visitor = operator.add_user("tool-visitor", apps=())
    with pytest.raises(openai.APIStatusError, match="ERR_ACCESS_DENIED"):
        visitor.ask("go", model="flow")
    assert visitor.ask("go", model="lenient").startswith("ERR_ACCESS_DENIED")


def test_an_agent_node_has_only_its_listed_tools_and_works_unseen(operator, define, model):
    agent = {"type": "Agent", "tools": ["list_app*"], "prompt": "{chat_user_prompt_last_one}"}
    define(shared(flow=[agent, text("Found {agent1Output}")]))
    assert operator.ask(call("list_applications") + "@echo", model="flow").startswith('Found {"applications"')
    assert [tool["function"]["name"] for tool in model.requests()[0]["tools"]] == ["list_applications"]
    refused = operator.ask(call("create_application", id="unlisted", name="Unlisted") + "@echo", model="flow")
    assert refused.startswith("Found ERR_TOOL_NOT_FOUND")
    assert operator.refusal("GET", "application/get", id="unlisted")


def test_an_endpoint_that_is_deputy_runs_as_the_same_user(operator, define, stack):
    whoami = [
        {"type": "Tool", "tool": "list_users", "onError": "return"},
        text("{chat_user_prompt_last_one}: {agent1Output}"),
    ]
    outer = [asks("asked", endpointName="Inner")]
    define(endpoint(stack.second_url, "Inner") | shared(flow=outer, inner=whoami))
    seen = json.loads(streamed(operator.add_user("self-caller", apps=())).removeprefix("asked: "))
    assert [user["username"] for user in seen["userInfos"]] == ["self-caller"]


@pytest.mark.parametrize("by", ["name", "variable", "recursion"])
def test_a_read_waits_for_a_save_that_an_earlier_node_leads_to(operator, define, model, stack, by):
    save = {"type": "SaveCustomFile", "filepath": by, "content": "saved"}
    read = {"type": "GetCustomFile", "filepath": by}
    once_more = {
        "type": "ConditionalCustomWorkflow",
        "conditionalKey": "{agent1Input}",
        "conditionalWorkflows": {"go": "again"},
        "scoped_variables": ["stop"],
        "UseDefaultContentInsteadOfWorkflow": "",
    }
    flows = {
        "name": [asks("go", endpointName="Saver"), read],
        "variable": {"where": "Saver", "nodes": [asks("go", endpointName="{where}"), read]},
        "recursion": [child("again", "go")],
    }
    define(
        endpoint(model.url)
        | endpoint(f"http://localhost:{stack.port}/v1", "Saver")
        | shared(flow=flows[by], saver=[asks("@wait 100"), save])
        | {"Workflows/default/again": [once_more, read, save, text("{agent2Output}")]}
    )
    assert operator.ask("go", model="flow") == "saved"


def test_an_effect_that_was_refused_before_it_began_is_not_called_a_change(operator, define, model):
    def post(url):
        return [{"type": "WebFetch", "method": "POST", "url": url}]

    save = {"type": "SaveCustomFile", "filepath": "huge", "content": "{agent1Output}"}
    define(
        endpoint(model.url)
        | shared(
            guarded=post("{chat_user_prompt_last_one}"),
            unsaved=[text("{{ 'x' * 9000000 }}", jinja2=True), save, asks("@fail 400")],
            sent=post(f"{model.url}/nowhere"),
        )
    )
    for name in ("guarded", "unsaved", "sent"):
        with pytest.raises(openai.APIStatusError) as raised:
            operator.ask(model.url, model=name)
        assert ("still stand" in raised.value.message) == (name == "sent")
