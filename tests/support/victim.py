"""A tenant with a marker word in everything that it holds."""

import base64
from datetime import UTC, datetime, timedelta
from string import ascii_lowercase

from tests.support.definitions import apply, declare
from tests.support.people import call
from tests.support.walking import Prober

KINDS = (
    *("application", "role", "user", "key", "conversation", "message", "memory"),
    *("file", "plan", "definition", "record", "knowledge"),
)
MARK = {kind: f"xyzzy{kind}" for kind in KINDS}
FILE = base64.b64encode(MARK["file"].encode()).decode()


def marks_in(text):
    return {kind for kind in KINDS if MARK[kind] in text.lower()} | ({"file"} if FILE in text else set())


def definitions(label):
    private = {"label": label, "permissions": ["oa-app/read_document"]}
    retitle = {"type": "record", "mode": "update", "params": ["subject"], "objectName": "ticket"}
    return (
        declare("Agents", "walker", skills=["all"], surface="build", knowledge={"indexes": ["handbook"]})
        | declare("Skills", "all", tools=[f"{letter}*" for letter in ascii_lowercase], surface="build")
        | declare("Agents", "private", instructions=label, **private)
        | declare("Objects", "ticket", label=label, fields=[{"name": "subject"}])
        | declare("Actions", "retitle", label=label, **retitle)
        | declare("Queries", "tickets", objectName="ticket", **private)
        | declare("Flows", "greet", nodes=[{"type": "StaticResponse", "content": label}], **private)
    )


def plant(owner):
    """Leaves a marker in everything, and gives a prober that knows all the ids."""
    apply(owner, definitions(MARK["definition"]))
    oa = {"appID": "oa-app"}
    owner.wolf("PUT", "application", id="oa-app", description=MARK["application"])
    owner.wolf("PUT", "role", **oa, id="viewer", description=MARK["role"])
    owner.wolf("PUT", "permission", **oa, id="read_document", description=MARK["role"])
    owner.wolf("POST", "category", **oa, name=MARK["role"])
    owner.add_rule(f"/{MARK['role']}", "read_document")
    owner.wolf("PUT", "user", id=owner.id, appIDs=["oa-app"])
    ann = owner.add_user("ann")
    owner.grant(ann, "viewer")
    owner.wolf("PUT", "user", id=ann.id, nickname=MARK["user"])
    change = owner.api("GET", "changes")["items"][0]["id"]
    key = owner.api("POST", "keys", name=MARK["key"])["id"]
    owner.api("PUT", "files/diary.txt", content=FILE)
    owner.api("PUT", "limits/users", turnsPerMinute=100_000)
    owner.wolf("POST", "ai-chat/memory", category="preference", content=MARK["memory"])
    session = owner.wolf("POST", "ai-chat/createSession", title=MARK["conversation"])["session"]["id"]
    owner.chat(f"@say {MARK['message']}", session)
    owner.chat(call("update_role", **oa, id="viewer", name=MARK["plan"], permIDs=[]), session)
    plan = owner.api("GET", "ai/pending-actions")["items"][0]["id"]
    run = owner.wolf("GET", "ai-chat/messages", sessionId=session)["messages"][0]["runID"]
    record = owner.api("POST", "data/ticket", subject=MARK["record"])["id"]
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    grant = owner.api(
        "POST",
        "ai/conversation-grants",
        username="ann",
        conversationId=session,
        reason=MARK["conversation"],
        validUntil=tomorrow,
    )
    owner.api("PUT", "knowledge/handbook", access=["root"])
    page = f"Payday is {MARK['knowledge']}."
    assert owner.request("PUT", "/api/v1/knowledge/handbook/documents/pay.md", content=page).is_success
    owner.log("ai-chat", 2)
    facts = oa | {
        "appid": "oa-app",
        "environment": owner.environment,
        "username": "ann",
        "userID": ann.id,
        "userId": owner.id,
        "conversationId": session,
        "permID": "read_document",
        "roleIDs": ["admin"],
        "objectName": "ticket",
        "recordId": record,
        "fieldName": "subject",
        "path": "diary.txt",
        "index": "handbook",
        "agent": "private",
        "validUntil": tomorrow,
        "description": "Changed",
        "subject": "Changed",
        **dict.fromkeys(("password", "rootPassword", "oldPassword", "newPassword"), "only-a-guess"),
    }
    by_word = {
        "/application": {"id": "oa-app"},
        "/role": {"id": "viewer"},
        "/permission": {"id": "read_document"},
        "/user": {"id": ann.id, "confirm": "ann"},
        "/export": {"id": owner.id},
        "/checkExist": {"value": {"id": "viewer"}},
        "/access": {"resName": "/"},
        "/access-log": {"resName": None, "username": None, "appID": "ai-agent"},
        "/keys": {"id": key},
        "/files": {"content": "aGk="},
        "/changes": {"id": change},
        "/pending-actions": {"id": plan},
        "/conversation-grants": {"id": grant["id"]},
        "/runs": {"id": run},
        "/environments": {"id": owner.environment, "confirm": owner.environment},
        "/limits": {"who": str(ann.id), "turnsPerMinute": 99_999},
        "/agents": {"name": "private"},
        "/models": {"name": "private"},
        "/actions/": {"action": "retitle"},
        "/tools": {"name": "query_tickets"},
        "/data/": {"extra": {"subject": "Changed"}},
        "/metadata": {"kind": "agent", "name": "private", "definition": {"label": "Changed"}},
        "/fields": {"field": {"name": "added"}, "changes": {"label": "Changed"}},
        "/knowledge": {"name": "pay.md", "query": "payday", "content": "aGk="},
    }
    return Prober(facts, by_word, bodies(session, run, plan))


def bodies(session, run, plan):
    """For the gateway's own routes, which declare no schema. A new one gets the last."""
    said = {"messages": [{"role": "user", "content": "@say hello"}]}
    ids = {"id": 1, "sessionId": session, "request_id": run, "appID": "oa-app", "username": "ann"}
    texts = dict.fromkeys(("prompt", "input", "message", "title", "content"), "@say hello")
    more = {"model": "private", "action": "GET", "resName": "/", "category": "decision"}
    calls = {"get_pending_action": {"id": plan}, "get_application": {"id": "oa-app"}, "query_tickets": {}}
    rpc = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    over_mcp = [
        rpc | {"method": "tools/call", "params": {"name": n, "arguments": a}} for n, a in calls.items()
    ]
    return {
        "/mcp": [rpc, *over_mcp],
        "/api/v1/ai/": [said, said | {"conversationId": session}],
        "/api/v1/tools/": [{}],
        "": [said | ids | texts | more],
    }
