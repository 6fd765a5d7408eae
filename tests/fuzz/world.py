"""An environment with one of everything, and for each operation some arguments that work in it.

Nothing that it defines has an address, and Deputy fetches no image, so only the scripted model is called.
"""

import base64
import re
from datetime import UTC, datetime, timedelta
from itertools import count

from tests.support.definitions import apply, declare, embedder
from tests.support.people import PASSWORD, call

APP = {"appID": "oa-app"}
MOMENT = "2030-01-31T09:00:00Z"
TICKET = {
    "text": "Printer",
    "email": "ann@example.com",
    "date": "2030-01-31",
    "datetime": MOMENT,
    "number": 1.5,
    "integer": 2,
    "boolean": True,
    "select": "a",
    "multiselect": ["a"],
}
SAID = [{"role": "user", "content": "Hello"}]
FIELD = {"type": "select", "label": "Added", "options": ["a"], "defaultValue": "a"}
AGENT = {"label": "Mine", "role": "Helper", "instructions": "Help.", "skills": ["records"]}
_serial = count()


def _definitions():
    fields = [{"name": t, "type": t} | ({"options": ["a", "b"]} if "select" in t else {}) for t in TICKET]
    rights, of_ticket = ["create", "read", "edit", "delete"], {"objectName": "ticket", "type": "record"}
    drop = {"type": "Tool", "tool": "action_drop", "arguments": {"recordId": "{id}"}}
    return (
        declare("Objects", "ticket", fields=fields, everyone=rights)
        | declare("Actions", "change", mode="update", params=[*TICKET], **of_ticket)
        | declare("Actions", "open", mode="create", params=[*TICKET], **of_ticket)
        | declare("Actions", "drop", mode="delete", **of_ticket)
        | declare("Flows", "tidy", inputs={"id": {}}, nodes=[drop])
    )


def _encoded(text):
    return base64.b64encode(text.encode()).decode()


class World:
    """`who` is "super", "user", or "operator": the super of the default environment."""

    def __init__(self, operator, model, who):
        self._operator, self._model, self.who = operator, model, who
        self.plant()

    def plant(self):
        operator, who = self._operator, self.who
        root = self.root = operator.add_environment()
        apply(root, _definitions())
        root.wolf("PUT", "user", id=root.id, appIDs=["oa-app"])
        ann, self.bob = root.add_user("ann"), root.add_user("bob", "admin")
        root.grant(ann, "viewer")
        root.grant(self.bob, "viewer")
        root.add_rule("/", "read_document")
        root.wolf("POST", "category", **APP, name="Documents")
        root.api("PUT", "knowledge/handbook")
        root.request("PUT", "/api/v1/knowledge/handbook/documents/pay.md", content="Payday is Friday.")
        self.me = {"super": root, "user": ann, "operator": operator}[who]
        self._made = {}
        if who == "operator":
            apply(operator, embedder(self._model.url) | {"ApiTypes/Embed": {"type": "openAIEmbeddings"}})

    def headers(self, path, tier):
        """What ends a token is done with someone else's, so that the run is never locked out."""
        if re.search("logout|/password|change_pwd", path):
            person = self.root.add_user(name := f"new{next(_serial)}")
            return (person.in_app(name) if tier == "app" else person).headers
        person = self._once(self.in_app) if tier == "app" else self.me
        return person.headers | ({"x-deputy-console": "1"} if path.endswith("/auth/session") else {})

    def arguments(self, verb, path):
        """What is under a pattern applies to the routes that match it. A function makes its value once."""
        found = {}
        for pattern, arguments in self._table(f"new{next(_serial)}").items():
            found |= arguments if re.search(pattern, f"{verb} {path}") else {}
        return {name: self._once(value) if callable(value) else value for name, value in found.items()}

    def _once(self, make):
        if make.__name__ not in self._made:
            self._made[make.__name__] = make()
        return self._made[make.__name__]

    def in_app(self):
        return self.root.in_app("ann")

    def erased(self):
        id = self.root.add_user("gone").id
        self.root.api("POST", f"users/{id}/erasure", confirm="gone")
        return id

    def session(self):
        session = self.me.wolf("POST", "ai-chat/createSession")["session"]["id"]
        self.me.chat("Hello", session)
        return session

    def run(self):
        session = self._once(self.session)
        return self.me.wolf("GET", "ai-chat/messages", sessionId=session)["messages"][0]["runID"]

    def memory(self):
        return self.me.wolf("POST", "ai-chat/memory", category="preference", content="Tea")["memory"]["id"]

    def key(self):
        return self.me.api("POST", "keys", name="Laptop")["id"]

    def file(self):
        self.me.api("PUT", "files/diary.txt", content=_encoded("Dear diary"))
        return "diary.txt"

    def record(self):
        return self.me.api("POST", "data/ticket", **TICKET)["id"]

    def agent(self):
        self.root.api("POST", "ai/metadata/agent", definition=AGENT | {"name": "mine"})
        return "mine"

    def object(self):
        self.root.api("POST", "objects", name="note", label="Note", fields=[FIELD | {"name": "kind"}])
        return "note"

    def plan(self):
        if self.who == "user":
            return self.me.api("POST", "tools/flow_tidy", id=self.record())["pendingAction"]["id"]
        self.me.chat(call("create_user", username=f"new{next(_serial)}", nickname="New"))
        return self.me.api("GET", "ai/pending-actions")["items"][0]["id"]

    def done_plan(self):
        return self.me.api("POST", f"ai/pending-actions/{self.plan()}/approve")["id"]

    def permission(self):
        return self.root.wolf("POST", "permission", **APP, id="spare", name="Spare")["permission"]["id"]

    def change(self):
        self.root.wolf("PUT", "role", **APP, id="editor", description="Changed")
        return self.root.api("GET", "changes")["items"][0]["id"]

    def grant(self):
        grant = {"username": "bob", "reason": "Help", "conversationId": self._once(self.session)}
        return self.me.api("POST", "ai/conversation-grants", **grant, validUntil=self.tomorrow())["id"]

    def tomorrow(self):
        return (datetime.now(UTC) + timedelta(days=1)).isoformat()

    def _table(self, new):
        environment, bob = self.root.environment, self.bob.id
        login = {"username": "bob", "password": PASSWORD, "environment": environment, "appid": "oa-app"}
        agent = {"path": f"Agents/{new}.yaml", "content": _encoded(f"{AGENT | {'name': new}}")}
        query = {"where": {name: {"$ne": value} for name, value in TICKET.items() if name != "multiselect"}}
        rule = {"matchType": "prefix", "name": f"/{new}", "action": "ALL", "permID": "read_document"}
        return {
            "/wolf/|entries": APP,
            "login|/auth/session": login,
            "password|change_pwd": {"oldPassword": PASSWORD, "newPassword": PASSWORD},
            "/wolf/application": {"id": "legacy-app"},
            "GET /wolf/application": {"id": "oa-app"},
            "/wolf/role": {"id": "editor", "permIDs": ["delete_user"]},
            "/wolf/permission": {"id": self.permission},
            "/wolf/(category|resource)": {"id": 1},
            "/wolf/resource$": rule,
            "/wolf/user|/users/": {"id": bob, "userID": bob, "confirm": "bob", "subject": new},
            "GET .*/erasure": {"id": self.erased},
            "/export": {"id": self.me.id},
            "POST /wolf/(application|role|permission|category)$": {"id": new, "name": new},
            "POST /wolf/user$": {"username": new, "nickname": new},
            "/checkExist": {"value": {"id": 1}, "exclude": {"id": 2}},
            "/access": {"resName": "/", "action": "GET", "permID": "read_document"},
            "/ai-chat/": {"sessionId": self.session, "id": self.session, "message": "Hello", "title": new},
            "/ai-chat/memory": {"id": self.memory, "category": "preference", "content": new},
            "/conversations": {"id": self.session, "role": "user", "content": "Hello", "metadata": {"a": 1}},
            "POST .*grants": {"username": "bob", "reason": "Help", "validUntil": self.tomorrow}
            | {"conversationId": self.session},
            "/conversation-grants/": {"id": self.grant},
            "/pending-actions/": {"id": self.plan},
            "/pending-actions/.*(reveal|undo)": {"id": self.done_plan},
            "/changes/": {"id": self.change},
            "/runs/|DELETE /api/(chat|generate)": {"id": self.run, "request_id": self.run},
            "/discussions/": {"id": "chat"},
            "POST /api/v1/keys": {"name": new},
            "/keys/": {"id": self.key},
            "/files/": {"path": self.file, "content": _encoded(new)},
            "/limits/": {"who": str(bob), "turnsPerMinute": 100},
            "/environments": {"id": environment, "confirm": environment},
            "POST /api/v1/environments": {"id": new, "rootPassword": PASSWORD},
            "/(data|aggregates|objects|actions)/": {"objectName": "ticket"},
            "recordId": {"recordId": self.record},
            "(POST|PATCH) /api/v1/(data|actions|tools)/": TICKET,
            "GET /api/v1/(data|aggregates)/": query | {"orderBy": ["integer"], "search": "print"},
            "/aggregates/": {"groupBy": ["integer"], "having": {"total": {"$gte": 1.5}}}
            | {"aggregations": [{"function": "sum", "field": "number", "alias": "total"}]},
            "/actions/": {"action": "open"},
            "/actions/.*recordId": {"action": "change"},
            "/tools/": {"name": "action_open"},
            "POST /api/v1/objects$": {"name": new, "label": new, "fields": [FIELD | {"name": "kind"}]},
            "/fields": {"objectName": self.object, "fieldName": "kind"}
            | {"field": FIELD | {"name": new}, "changes": {"label": new, "options": ["a"]}},
            "/metadata/": {"kind": "agent", "name": self.agent, "definition": AGENT},
            "POST .*/metadata/": {"definition": AGENT | {"name": new}},
            "/definitions": {"files": {agent["path"]: agent["content"]}},
            "/sources/": {"source": "git", "items": {"one": agent}},
            "/workflows/": {"kind": "flow", "name": "tidy"},
            "/knowledge/": {"index": "handbook", "name": "pay.md", "query": "payday"},
            "/ai/.*chat$": {"messages": SAID, "name": "assistant", "context": {"page": {"title": "Home"}}},
            " /v1/| /api/(?!v1)": {"model": "assistant", "name": "assistant", "messages": SAID}
            | {"prompt": "Hello", "input": "Hello"},
            "embed": {"model": "org/mini"},
        }
