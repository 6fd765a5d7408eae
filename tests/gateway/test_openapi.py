import json
import re
import runpy
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from deputy_toolrunner.catalog import build_catalog
from deputy_toolrunner.operation import OPERATIONS
from tests.support.described import Described
from tests.support.people import PASSWORD, Person, call
from tests.support.walking import gateway_routes

SCRIPT = Path(__file__).parents[2] / "services/gateway/console/openapi.py"
# Pages for browsers, MCP's own protocol, a catch-all, and OpenAI's routes again without /v1.
LEFT_OUT = re.compile(
    r"/|/mcp|/api/\{action}|/wolf/rbac/(index|login|nopermission|changepwd|logout|\w+submit)"
    r"|/(chat/completions|completions|responses|embeddings|models.*)"
    r"|/(assets|ai|apps|access|build|audit|account)\b.*|/auth/oidc/(start|callback)"
)


@pytest.fixture
def described(stack):
    return Described(stack.url)


def test_anyone_gets_the_document_that_the_script_prints(described, capsys):
    runpy.run_path(str(SCRIPT))
    assert json.loads(capsys.readouterr().out) == described.document


def test_the_document_is_compressed_and_sent_only_if_it_has_changed(stack):
    def get(headers):
        return Person(stack.url).request("GET", "/openapi.json", None, headers)

    packed, plain = get({"accept-encoding": "gzip"}), get({"accept-encoding": "identity"})
    assert (packed.headers["content-encoding"], plain.headers.get("content-encoding")) == ("gzip", None)
    assert packed.json() == plain.json()
    assert get({"if-none-match": packed.headers["etag"]}).status_code == 304


def test_the_document_has_every_served_route_and_no_other(described):
    own = [(verb, path) for verb, path in gateway_routes() if not LEFT_OUT.fullmatch(path)]
    served = [*own, *((endpoint.method, endpoint.path) for endpoint in build_catalog().endpoints)]
    assert [route for route in served if not described.operation(*route)] == []
    names = [op["operationId"] for verbs in described.document["paths"].values() for op in verbs.values()]
    assert sorted(names) == sorted({described.operation(*route)["operationId"] for route in served})


def test_the_named_schemas_are_valid_and_every_reference_leads_to_one(described):
    named = described.document["components"]["schemas"]
    Draft202012Validator.check_schema({"$defs": named})
    assert {*re.findall(r"#/components/schemas/(\w+)", json.dumps(described.document))} == {*named}


def test_a_body_has_the_arguments_that_models_are_not_offered(described):
    body = described.operation("POST", "/wolf/user")["requestBody"]["content"]["application/json"]["schema"]
    assert body["required"] == ["username", "nickname"]
    assert body["properties"]["status"] == {"type": "integer", "minimum": -1, "maximum": 0, "default": 0}
    assert body["properties"]["password"]["anyOf"][0]["format"] == "password"
    assert "status" not in OPERATIONS["create_user"].schema["properties"]


def test_streams_plans_and_new_rows_fit_the_document(described, root):
    def fitting(verb, path, **arguments):
        response = root.request(verb, path, arguments)
        assert response.is_success, response.text
        assert '"ok":false' not in response.text
        assert described.faults(response) == []
        return response

    def say(text, **more):
        return fitting("POST", "/api/v1/ai/chat", messages=[{"role": "user", "content": text}], **more)

    held = (
        call("list_roles", appID="oa-app") + call("create_user", username="new", nickname="New") + "@say Done"
    )
    assert "pendingAction" in fitting("POST", "/wolf/ai-chat/chat", message=held).text
    conversation = fitting("POST", "/api/v1/ai/conversations").json()["id"]
    assert '"pending_action"' in say(held, stream=True, conversationId=conversation).text
    plan = f"/api/v1/ai/pending-actions/{say(held).json()['pendingAction']['id']}"
    for step in ("approve", "reveal", "undo"):
        fitting("POST", f"{plan}/{step}")
    fitting("GET", f"/api/v1/ai/conversations/{conversation}")
    fitting(
        "GET", "/wolf/ai-chat/messages", sessionId=root.wolf("GET", "ai-chat/sessions")["sessions"][-1]["id"]
    )

    root.grant(root.add_user("ann"), "viewer")
    taking = say(call("update_role", appID="oa-app", id="viewer", permIDs=[])).json()["pendingAction"]["id"]
    assert fitting("POST", f"/api/v1/ai/pending-actions/{taking}/reject").json()["preview"]["access"]
    for kind in ("application", "permission", "role", "category"):
        fitting("POST", f"/wolf/{kind}", appID="oa-app", id="fresh", name="Fresh")
    fitting("POST", "/wolf/user", username="fresh", nickname="Fresh")
    fitting(
        "POST", "/wolf/resource", appID="oa-app", matchType="prefix", name="/", action="ALL", permID="fresh"
    )
    fitting("POST", f"/api/v1/changes/{root.api('GET', 'changes')['items'][0]['id']}/undo")
    agent = {"name": "fresh", "label": "Fresh", "role": "A helper", "instructions": "Help."}
    fitting("POST", "/api/v1/ai/metadata/agent", definition=agent)
    fitting("GET", "/api/v1/ai/metadata/agent")
    fitting("POST", f"/api/v1/users/{root.add_user('gone').id}/erasure", confirm="gone")
    login = {"password": PASSWORD, "environment": root.environment}
    for path in ("/api/v1/auth/login", "/wolf/user/login"):
        fitting("POST", path, username="root", **login)
    fitting("POST", "/wolf/rbac/login.rest", username="ann", appid="oa-app", **login)


def test_the_operators_list_of_environments_fits_the_document(described, operator):
    assert described.faults(operator.request("GET", "/api/v1/environments")) == []
    assert described.checked == {"list_environments"}


def test_a_field_that_the_document_lacks_is_noticed(described, root):
    answers = described.operation("GET", "/api/v1/keys")["responses"]["200"]["content"]["application/json"]
    del answers["schema"]["properties"]["total"]
    [fault] = described.faults(root.request("GET", "/api/v1/keys"))
    assert "'total' was unexpected" in fault
