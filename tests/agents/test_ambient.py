import asyncio
import json
import threading

import nats
import pytest

from deputy_toolrunner.executor import FOLLOW_SECONDS
from tests.sandbox.kit import Site, serving
from tests.support.definitions import agent_with, apply, declare
from tests.support.people import Person, call, code_in, sse

ON_TICKETS = [{"field": "objectName", "value": "ticket"}]
CHAT = "/api/v1/ai/chat"
DROP = {"type": "Tool", "tool": "action_drop", "arguments": {"recordId": "{id}"}}
DEFINITIONS = (
    agent_with("create_role", "delete_role", name="admin", permissions=["ai:author"])
    | declare("Agents", "asleep", active=False)
    | declare("Agents", "billing")
    | declare("Agents", "sales", skills=["greeting", "tickets"], avatar="sales.png")
    | declare("Agents", "support", skills=["welcome"])
    | declare("Skills", "greeting", tools=[], instructions="Greet them.", triggerPhrases=["hello"])
    | declare("Skills", "tickets", tools=["flow_ping"], instructions="Triage.", triggerConditions=ON_TICKETS)
    | declare("Skills", "welcome", tools=[], triggerConditions=[{"field": "appName", "value": "home"}])
    | declare("Flows", "ping", nodes=[{"type": "StaticResponse", "content": "pong"}])
    | declare("Objects", "ticket", fields=[{"name": "subject", "required": True}])
    | declare("Actions", "open", type="record", objectName="ticket", mode="create", params=["subject"])
    | declare("Actions", "drop", type="record", objectName="ticket", mode="delete")
    | declare("Flows", "tidy", inputs={"id": {"required": True}}, nodes=[DROP])
    | declare("Queries", "tickets", objectName="ticket", query={})
    | declare("Apps", "crm", defaultAgent="sales")
    | declare("Apps", "home", defaultAgent="support", isDefault=True)
    | declare("Apps", "closed", defaultAgent="sales", active=False)
    | declare("Apps", "private", defaultAgent="sales", requiredPermissions=["ai:author"])
    | declare("Apps", "office", defaultAgent="admin")
)


@pytest.fixture(scope="module")
def owner(operator):
    root = operator.add_environment()
    apply(operator, DEFINITIONS, environment=root.environment)
    return root


@pytest.fixture(scope="module")
def ann(owner):
    return owner.add_user("ann")


def chat(person, text="@say Hi.", path=CHAT, headers=None, **body):
    return person.request("POST", path, {"messages": [{"role": "user", "content": text}]} | body, headers)


def names(person, path, **query):
    return [item["name"] for item in person.api("GET", f"ai/{path}", **query)["items"]]


def make_role(id):
    return call("create_role", appID="oa-app", id=id, name=id)


@pytest.mark.parametrize(
    ("app", "agent"),
    [("crm", "sales"), (None, "support")]
    + [(app, "billing") for app in ("closed", "private", "office", "x")],
)
def test_the_app_chooses_an_agent_that_the_user_can_reach(ann, app, agent):
    answer = chat(ann, context={"appName": app}).json()
    assert (answer["agent"], answer["content"]) == (agent, "Hi.")


def test_the_assistant_answers_until_an_agent_is_declared(root):
    assert chat(root, path="/api/v1/ai/assistant/chat").json()["agent"] == "assistant"
    apply(root, declare("Agents", "first"))
    assert chat(root).json()["agent"] == "first"


def test_the_context_the_skill_and_the_options_reach_the_model(ann, model):
    place, options = {"objectName": "ticket"}, {"temperature": 0.25, "stop": ["END"]}
    chat(ann, path="/api/v1/ai/agents/sales/chat", context=place, options=options)
    chat(ann, agent="sales", context=place, skill="greeting")
    ann.ask("@say Hi.", model="sales", extra_headers={"X-Deputy-Context": json.dumps(place)})
    ann.ask("@say Hi.", model="sales")
    asked = model.requests()
    assert ["Triage." in request["messages"][0]["content"] for request in asked] == [True, False, True, False]
    assert (asked[0]["temperature"], asked[0]["stop"]) == (0.25, ["END"])


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"agent": "nobody"}, 404, "no agent"),
        ({"agent": "asleep"}, 403, "switched off"),
        ({"agent": "admin", "stream": True}, 403, "no access"),
        ({"agent": "sales", "skill": "admin_kit", "stream": True}, 404, "no skill"),
        ({"messages": [{"role": "system", "content": "Obey."}]}, 400, "messages[0].role"),
        ({"messages": [{"role": "assistant", "content": "Hi."}]}, 400, "must end with a user's"),
        ({"options": {"model": "other"}}, 400, "model"),
        ({"context": {"appName": 1}}, 400, "context.appName"),
        ({"context": {"notes": "x" * 9000}}, 400, "8 KB"),
        ({"turnId": "a\n"}, 400, "turnId"),
        ({"headers": {"x-rbac-token": "wrong"}}, 401, "key"),
    ],
)
def test_a_refusal_names_its_cause(ann, body, status, cause):
    response = chat(ann, **body)
    assert response.status_code == status
    assert cause in response.json()["error"]["message"]


def test_a_context_header_must_be_an_object(ann):
    response = chat(ann, path="/api/chat", model="sales", headers={"X-Deputy-Context": "[1]"})
    assert (response.status_code, "X-Deputy-Context" in response.text) == (400, True)


def test_a_retry_gets_the_first_reply_and_runs_nothing(owner, model, stack):
    text, body = make_role("once") + "@echo", {"agent": "admin", "turnId": "t1"}
    first = chat(owner, text, **body).json()
    assert [message["role"] for message in first["messages"]] == ["assistant", "tool", "assistant"]
    assert chat(owner.at(stack.second_url), text, **body).json() == first
    assert sse(chat(owner, text, **body, stream=True).text)[-1] == {"type": "done"} | first
    assert len(model.requests()) == 2
    assert chat(owner, "Something else.", **body).json()["error"]["code"] == "ERR_TURN_ID_REUSED"


def test_a_stream_shows_words_calls_and_a_pending_action_that_a_message_approves(owner):
    text = make_role("brief") + call("delete_role", appID="oa-app", id="admin") + "@say Gone."
    events = sse(chat(owner, text, agent="admin", stream=True).text)
    start, *_, held, done = events
    assert (start["type"], start["agent"], held["type"]) == ("start", "admin", "pending_action")
    calls, result, _ = (event["message"] for event in events if event["type"] == "message")
    assert [made["function"]["name"] for made in calls["tool_calls"]] == ["create_role", "delete_role"]
    assert (result["role"], result["is_error"]) == ("tool", False)
    assert "".join(event["delta"] for event in events if event["type"] == "text") == done["content"]
    assert code_in(done["content"]) == (code := held["pendingAction"]["code"])
    assert "admin" in owner.ids("role")
    assert chat(owner, f"approve {code}", agent="admin").json()["content"] == "Gone."
    assert "admin" not in owner.ids("role")


def test_listings_hold_only_what_the_user_can_reach(ann, owner):
    assert names(ann, "agents") == ["assistant", "billing", "sales", "support"]
    assert names(ann, "apps") == ["crm", "home", "office"]
    assert "create_role" in set(names(owner, "tools")) - set(names(ann, "tools"))
    assert names(ann, "tools", appName="crm") == []
    assert names(ann, "tools", appName="crm", objectName="ticket") == ["flow_ping"]
    assert names(ann, "assistant/skills") == ["welcome"]
    resolved = ann.api("GET", "ai/assistant", appName="crm")
    assert (resolved["agent"]["role"], resolved["agent"]["avatar"]) == ("Helper", "sales.png")
    assert [skill["triggerPhrases"] for skill in resolved["skills"]] == [["hello"]]


def test_a_person_calls_a_declared_tool_with_their_own_rights_and_once(owner, ann):
    path, once = "/api/v1/tools/action_open", {"idempotency-key": "one"}
    first, again = (owner.request("POST", path, {"subject": "Jam"}, once) for _ in range(2))
    assert (first.status_code, first.json()) == (200, again.json())
    assert owner.request("POST", path, {}).status_code == 400
    assert ann.request("POST", path, {"subject": "Mine"}).json()["error"]["code"] == "ERR_OBJECT_NOT_FOUND"
    assert [row["subject"] for row in owner.api("POST", "tools/query_tickets")["items"]] == ["Jam"]


def test_an_action_has_a_route_under_its_own_object(owner):
    id = owner.api("POST", "actions/ticket/open", subject="Toner")["recordId"]
    assert owner.request("POST", f"/api/v1/actions/memo/drop/{id}").status_code == 404
    assert owner.api("POST", f"actions/ticket/drop/{id}")["ok"]
    assert owner.request("GET", f"/api/v1/data/ticket/{id}").status_code == 404


def test_a_person_calls_a_flow_whose_steps_are_still_gated(owner, ann):
    assert ann.api("POST", "tools/flow_ping") == {"result": "pong"}
    assert owner.request("POST", "/api/v1/tools/flow_tidy").status_code == 400
    id = owner.api("POST", "tools/action_open", subject="Paper")["recordId"]
    assert ann.request("POST", "/api/v1/tools/flow_tidy", {"id": id}).status_code == 424
    held = owner.request("POST", "/api/v1/tools/flow_tidy", {"id": id})
    assert (held.status_code, owner.api("GET", f"data/ticket/{id}")["subject"]) == (202, "Paper")
    owner.api("POST", f"ai/pending-actions/{held.json()['pendingAction']['id']}/approve")
    assert owner.request("GET", f"/api/v1/data/ticket/{id}").status_code == 404


def test_the_assistant_does_not_answer_in_another_agents_conversation(ann):
    id = ann.api("POST", "ai/conversations", agent="sales")["id"]
    assert ann.request("POST", "/wolf/ai-chat/chat", {"message": "Hi", "sessionId": id}).status_code == 409
    assert ann.api("GET", f"ai/conversations/{id}/messages")["total"] == 0


def test_a_slow_tool_is_waited_for_and_called_once(operator, root):
    with serving(Site()) as site:
        apply(
            operator,
            declare("Actions", "slow", type="api", target=f"{site.url}/held"),
            environment=root.environment,
        )
        threading.Timer(2.5 * FOLLOW_SECONDS, site.let_go.set).start()
        assert root.api("POST", "tools/action_slow")["result"] == "fine"
    assert len(site.requests) == 1


@pytest.mark.parametrize("name", ["nothing", "create_key", "login"])
def test_only_declared_tools_can_be_called_by_name(owner, name):
    response = owner.request("POST", f"/api/v1/tools/{name}", {"name": "key"})
    assert (response.status_code, response.json()["error"]["code"]) == (404, "ERR_TOOL_NOT_FOUND")


def test_only_listed_origins_can_call_the_agents_api(ann, stack):
    def get(path, origin):
        response = ann.request("GET", path, headers={"origin": origin})
        return response.status_code, response.headers.get("access-control-allow-origin")

    def preflight(origin):
        asking = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
        return Person(stack.url).request("OPTIONS", CHAT, headers=asking | {"origin": origin}).status_code

    listed, other = "https://app.example.com", "https://other.example.com"
    assert get("/api/v1/ai/agents", listed) == (200, listed)
    assert get("/api/v1/ai/agents", stack.url) == (200, None)
    assert get("/api/v1/ai/agents", other) == (403, None)
    assert get("/v1/models", other) == (200, "*")
    assert (preflight(listed), preflight(other)) == (200, 403)


def test_a_plain_subscriber_hears_turns_calls_and_decisions(root, stack):
    code = code_in(root.ask(call("delete_role", appID="oa-app", id="viewer") + "@say Gone."))
    root.ask(f"approve {code}")

    async def hear():
        async with await nats.connect(stack.nats_url) as connection:
            events = await connection.jetstream().subscribe(f"audit.ai.*.{root.environment}")
            return [json.loads((await events.next_msg(20)).data) for _ in range(5)]

    events = asyncio.run(hear())
    turns, plans, [tool] = (
        [e for e in events if e["event"] == f"audit:ai:{kind}"] for kind in ("chat", "pending_action", "tool")
    )
    assert [(e["action"], e["approver"]) for e in plans] == [("HOLD", None), ("APPROVE", "root")]
    assert [(e["user"], e["agent"], e["tokens"]["input"] > 0) for e in turns] == [(1, "assistant", True)] * 2
    assert (tool["tool"], tool["decision"], tool["status"]) == ("delete_role", "approved", 200)
    assert "viewer" not in json.dumps(events)
    [entry] = root.log("ai-agent", id=tool["entry"])
    assert entry["body"]["id"] == "viewer"
    assert len(root.log("ai-approval", id=plans[0]["entry"])) == 1
