"""A signed-in person, as tests drive one: over HTTP, with the official SDK for chat."""

import json
import re
import uuid
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2
import openai

from tests.support.stack import ROOT_PASSWORD, eventually

PASSWORD = "a-test-password"
_http = httpx2.Client(timeout=90, trust_env=False, cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])))


def call(tool, **arguments):
    """The directive that makes the scripted model call a tool."""
    return f"@call {tool} {json.dumps(arguments)}\n"


def code_in(answer):
    return re.search(r"approve (\w{8})$", answer)[1]


def sse(text):
    lines = [line.removeprefix("data: ") for line in text.splitlines() if line.startswith("data: ")]
    return [line if line == "[DONE]" else json.loads(line) for line in lines]


class Person:
    def __init__(self, url, token=None, environment="default", id=1):
        self.url, self.token, self.environment, self.id = url, token, environment, id

    @staticmethod
    def sign_in(url, username="root", password=ROOT_PASSWORD, environment="default", id=1):
        login = {"username": username, "password": password, "environment": environment}
        response = Person(url).request("POST", "/api/v1/auth/login", login)
        assert response.is_success, response.text
        return Person(url, response.json()["token"], environment, id)

    def at(self, url):
        return Person(url, self.token, self.environment, self.id)

    @property
    def headers(self):
        return {"x-rbac-token": self.token} if self.token else {}

    @property
    def sdk(self):
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=self.token, max_retries=0, http_client=_http)

    def request(self, method, path, arguments=None, headers=None, **options):
        options["params" if method == "GET" else "json"] = arguments
        return _http.request(method, self.url + path, headers=self.headers | (headers or {}), **options)

    def stream(self, path, body, method="POST", headers=None):
        return _http.stream(method, self.url + path, json=body, headers=self.headers | (headers or {}))

    def api(self, method, path, **arguments):
        response = self.request(method, f"/api/v1/{path}", arguments or None)
        assert response.is_success, response.text
        return response.json()

    def wolf(self, method, path, **arguments):
        """The `data` of a request that must succeed."""
        body = self.request(method, f"/wolf/{path}", arguments).json()
        assert body["ok"], body
        return body["data"]

    def refusal(self, method, path, **arguments):
        """The status, reason and detail of a request that must fail."""
        response = self.request(method, f"/wolf/{path}", arguments)
        body = response.json()
        assert not body["ok"], body
        return response.status_code, body["reason"], body.get("errmsg")

    def ask(self, text, history=(), model="assistant", **options):
        messages = [*history, {"role": "user", "content": text}]
        completion = self.sdk.chat.completions.create(model=model, messages=messages, **options)
        return completion.choices[0].message.content

    def use_tool(self, tool, /, model="assistant", **arguments):
        """What the model is told: data if the call worked, otherwise text."""
        answer = self.ask(call(tool, **arguments) + "@echo", model=model)
        return json.loads(answer) if answer.startswith("{") else answer

    def chat(self, message, session=None):
        response = self.request("POST", "/wolf/ai-chat/chat", {"message": message, "sessionId": session})
        assert response.is_success, response.text
        return sse(response.text)

    def ids(self, kind, app="oa-app"):
        return sorted(
            row["id"] for row in self.wolf("GET", f"{kind}/list", appID=app, limit=1000)[f"{kind}s"]
        )

    def plans(self, **filters):
        """Newest first."""
        return self.api("GET", "ai/pending-actions", **filters)["items"]

    def decide(self, plan, verb, **body):
        return self.request("POST", f"/api/v1/ai/pending-actions/{plan['id']}/{verb}", body)

    def log(self, name, at_least=1, **filters):
        """Entries, oldest first, once there are enough."""

        def entries():
            found = self.wolf("GET", "access-log/list", appID=name, sort="+id", limit=1000, **filters)
            return found["accessLogs"] if found["total"] >= at_least else None

        return eventually(entries)

    def add_user(self, username, manager=None, apps=("oa-app",)):
        user = {"username": username, "nickname": username.title(), "manager": manager, "appIDs": list(apps)}
        id = self.wolf("POST", "user", **user, password=PASSWORD)["userInfo"]["id"]
        return Person.sign_in(self.url, username, PASSWORD, self.environment, id)

    def grant(self, person, *roles, permissions=(), app="oa-app"):
        self.wolf("POST", "user-role/set", appID=app, userID=person.id, roleIDs=roles, permIDs=permissions)

    def add_rule(self, name, permission, match="prefix", action="ALL", app="oa-app", **conditions):
        rule = {"appID": app, "name": name, "permID": permission, "matchType": match, "action": action}
        return self.wolf("POST", "resource", **rule, **conditions)["resource"]["id"]

    def in_app(self, username, app="oa-app", password=PASSWORD):
        """Someone signed in to a guarded application."""
        login = {"username": username, "password": password, "appid": app, "environment": self.environment}
        data = Person(self.url).wolf("POST", "rbac/login.rest", **login)
        return Person(self.url, data["token"], self.environment, data["userInfo"]["id"])

    def check(self, path, action="GET", **more):
        return self.request(
            "GET", "/wolf/rbac/access_check", {"action": action, "resName": path} | more
        ).status_code

    def add_environment(self, id=None):
        """Returns the root of a new environment with two applications, one of which has three roles."""
        environment = id or f"test-{uuid.uuid4().hex[:12]}"
        self.api("POST", "environments", id=environment, rootPassword=PASSWORD)
        root = Person.sign_in(self.url, "root", PASSWORD, environment)
        for app in ("oa-app", "legacy-app"):
            root.wolf("POST", "application", id=app, name=app.title())
        permissions = ["read_document", "write_document", "delete_user"]
        for count, (permission, role) in enumerate(
            zip(permissions, ("viewer", "editor", "admin"), strict=True), 1
        ):
            root.wolf("POST", "permission", appID="oa-app", id=permission, name=permission)
            root.wolf("POST", "role", appID="oa-app", id=role, name=role.title(), permIDs=permissions[:count])
        return root
