"""What generated requests have found. `make test-fuzz` sends those."""

import json

import pytest

from tests.support.definitions import apply, declare

LARGE = 3_000_000_000  # which MongoDB stores in 64 bits
CHAT = {"model": "assistant", "messages": [{"role": "user", "content": "@say Hi"}], "stream": False}
RESPOND = {"model": "assistant", "input": "@say Hi"}
CALLED = {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "HERE"}}]}


@pytest.fixture(scope="module")
def root(operator):
    return operator.add_environment()


def test_a_record_keeps_a_large_integer(root):
    apply(root, declare("Objects", "sale", fields=[{"name": "cents", "type": "integer"}]))
    id = root.api("POST", "data/sale", cents=LARGE)["id"]
    assert root.api("GET", f"data/sale/{id}")["cents"] == LARGE
    assert root.api("PATCH", f"data/sale/{id}", cents=LARGE + 1)["cents"] == LARGE + 1
    total = json.dumps([{"function": "sum", "field": "cents", "alias": "all"}])
    assert root.api("GET", "aggregates/sale", aggregations=total)["items"] == [{"all": LARGE + 1}]


def test_a_large_token_budget_locks_nobody_out(root):
    root.api("PUT", "limits/users", tokensPerDay=LARGE)
    assert root.add_user("ann").ask("@say Hi") == "Hi"
    assert root.api("GET", "limits")["items"][0]["tokensPerDay"] == LARGE


def test_an_application_with_a_long_lifetime_can_be_deleted(root):
    root.wolf("PUT", "application", id="legacy-app", accessTokenLifetime=LARGE)
    assert root.wolf("GET", "application/get", id="legacy-app")["application"]["accessTokenLifetime"] == LARGE
    assert root.wolf("DELETE", "application", id="legacy-app")["count"] == 1


@pytest.mark.parametrize("value", [rb'"\ud800"', b'"\xff"', b"NaN", b"1e999", b"[" * 100_000], ids=range(5))
def test_what_json_cannot_hold_is_refused(root, value):
    response = root.request("POST", "/api/v1/ai/conversations", content=b'{"metadata":{"a":%b}}' % value)
    assert (response.status_code, response.json()["error"]["code"]) == (400, "ERR_ARGS_ERROR")


@pytest.mark.parametrize(
    ("path", "status", "told"),
    [
        ("/api/v1/changes/a%0Ab", 400, "id: must not contain line breaks"),
        ("/v1/models/a%0Ab", 404, "model_not_found"),
        ("/wolf/a%0Ab", 404, '"reason":"ERR_REQUEST_NOT_FOUND"'),
    ],
)
def test_a_line_break_in_a_path_is_refused_in_the_dialects_own_shape(root, path, status, told):
    response = root.request("GET", path)
    assert response.status_code == status
    assert told in response.text


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("/v1/chat/completions", CHAT | {"seed": 2**63}, "seed"),
        ("/api/chat", CHAT | {"options": {"num_predict": 10**400}}, "options.num_predict"),
    ],
)
def test_an_integer_that_no_backend_can_read_is_refused(root, path, body, field):
    response = root.request("POST", path, body)
    assert response.status_code == 400
    assert f"{field}: Expected `int` <=" in response.text


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/chat/completions", CHAT | {"tools": [{"function": {"name": "f", "parameters": "HERE"}}]}),
        ("/v1/responses", RESPOND | {"metadata": "HERE"}),
        ("/api/chat", CHAT | {"format": "HERE"}),
        ("/api/chat", CHAT | {"messages": [CALLED, *CHAT["messages"]]}),
    ],
)
def test_nested_json_is_passed_on_unless_it_could_overflow_a_later_stack(root, path, body):
    def send(depth):
        nested = '{"a":' * depth + "1" + "}" * depth
        return root.request("POST", path, content=json.dumps(body).replace('"HERE"', nested))

    assert send(190).status_code == 200
    assert (refused := send(970)).status_code == 400
    assert "200" in refused.text
