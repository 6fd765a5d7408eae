import json

import openai
import pytest

from tests.conftest import MAX_HISTORY, MAX_TURNS
from tests.support.people import call
from tests.support.streams import delta, fragment, raw

APP = '{"id": "oa-app"}'


@pytest.fixture(scope="module")
def root(operator):
    return operator.add_environment()


def results(root, *chunks):
    return root.ask(raw(*chunks) + "@echo").split("\n")


def test_the_turn_cap_stops_a_model_that_never_answers(root, model):
    messages = [{"role": "user", "content": call("list_applications") + "@again"}]
    [choice] = root.sdk.chat.completions.create(model="assistant", messages=messages).choices
    assert (choice.finish_reason, len(model.requests())) == ("length", MAX_TURNS)
    assert f"limit of {MAX_TURNS}" in choice.message.content


def test_history_is_pruned_without_parting_a_call_from_its_results(root, model):
    calls = [
        {"id": f"c{n}", "type": "function", "function": {"name": "f", "arguments": "{}"}} for n in (1, 2)
    ]
    history = [
        {"role": "user", "content": "dropped"},
        {"role": "assistant", "tool_calls": calls},
        *({"role": "tool", "tool_call_id": c["id"], "content": "result"} for c in calls),
        *({"role": "user", "content": "filler"} for _ in range(MAX_HISTORY - 2)),
    ]
    root.ask("@say ok", history)
    roles = [message["role"] for message in model.requests()[0]["messages"]]
    assert roles == ["system", "assistant", "tool", "tool"] + ["user"] * (MAX_HISTORY - 1)


def test_calls_in_history_are_repaired_and_never_run(root, model):
    calls = [{"id": "c", "function": {"name": "delete_application", "arguments": '{"id": "oa-app"'}}]
    orphan = {"role": "tool", "tool_call_id": "unknown", "content": "x"}
    assert root.ask("@say ok", [{"role": "assistant", "tool_calls": calls}, orphan]) == "ok"
    _, assistant, result, _ = model.requests()[0]["messages"]
    assert (assistant["tool_calls"][0]["function"]["arguments"], result["tool_call_id"]) == ("{}", "c")


def test_writes_run_in_order_and_later_reads_see_them(root):
    text = (
        call("create_permission", appID="legacy-app", id="p", name="P")
        + call("create_role", appID="legacy-app", id="r", name="R", permIDs=["p"])
        + call("list_roles", appID="legacy-app")
    )
    assert json.loads(root.ask(text + "@echo").split("\n")[2])["roles"][0]["permIDs"] == ["p"]


@pytest.mark.parametrize(
    "chunks",
    [
        pytest.param([fragment(APP, "get_application", id=id) for id in "ab"], id="no index"),
        pytest.param([fragment(APP, "get_application", id=id, index=0) for id in "ab"], id="one index"),
        pytest.param([fragment(APP, "get_application", index=n) for n in (0, 1)], id="no id"),
        pytest.param([fragment(APP, "get_application", id="a", index=n) for n in (3, 7)], id="one id"),
        pytest.param(
            [
                *(fragment(APP, index=n) for n in (0, 1)),
                *(fragment(name="get_application", index=n) for n in (0, 1)),
            ],
            id="name last",
        ),
    ],
)
def test_parallel_calls_are_told_apart_however_they_are_streamed(root, chunks):
    found = results(root, {"choices": []}, *chunks, delta("stop"))
    assert [json.loads(result)["application"]["id"] for result in found] == ["oa-app", "oa-app"]


def test_empty_arguments_mean_none(root):
    assert json.loads(results(root, fragment("", "list_applications"))[0])["total"] == 2


@pytest.mark.parametrize(
    ("tool", "arguments", "told"),
    [
        ("get_application", APP * 2, "one JSON object"),
        ("get_application", '{"id": "oa', "one JSON object"),
        ("get_application", "{}", "id: Field required"),
        ("get_application", '{"id": {"$ne": null}}', "id: Input should be a valid string"),
        ("get_application", '{"name": "x"}', "name: no such argument; get_application takes id"),
        ("list_roles", '{"appID": "oa-ap"}', "There is no application 'oa-ap'"),
        ("create_key", '{"name": "mine"}', "There is no tool called 'create_key'"),
    ],
)
def test_a_bad_call_goes_back_to_the_model_with_its_cause(root, tool, arguments, told):
    assert told in results(root, fragment(arguments, tool))[0]


def test_a_call_cut_off_by_the_token_limit_is_not_run(root):
    root.ask(raw(fragment('{"appID": "oa-app", "name": "Cut"}', "create_category"), delta("length")))
    assert root.wolf("GET", "category/list", appID="oa-app")["total"] == 0


def test_a_stream_needs_a_finish_reason_or_its_end_marker(root):
    assert root.ask(raw(delta(content="Whole."), delta("stop"), done=False)) == "Whole."
    assert root.ask(raw(delta(content="Whole."))) == "Whole."
    with pytest.raises(openai.InternalServerError, match="before the answer was complete"):
        root.ask(raw(delta(content="Half"), done=False))


def test_an_empty_answer_is_an_error(root):
    with pytest.raises(openai.InternalServerError, match="returned no content"):
        root.ask(raw(delta("stop")))
