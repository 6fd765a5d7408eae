"""The certified `oidc-provider` on loopback, and a browser without a screen that signs in through it."""

import json
import re
from contextlib import ExitStack

import httpx2

from deputy_cli.launcher.ports import free_port
from tests.support.people import Person
from tests.support.stack import ROOT, eventually, running

ENVIRONMENT = "company"
SECRET = "a client+secret/with:odd%characters"
GROUPS = {
    "staff": ["oa-app/viewer"],
    "writers": ["oa-app/viewer", "oa-app/editor", "oa-app/no-such-role"],
    "it": ["admin"],
    "owners": ["super"],
    "guests": [],
}


class Provider:
    def __init__(self, deputy_port):
        self._port, self._process = free_port(), ExitStack()
        self.url, self.deputy_port = f"http://127.0.0.1:{self._port}", deputy_port
        self.deputy_url = f"http://127.0.0.1:{deputy_port}"
        self.settings = {
            "DEPUTY_OIDC_ISSUER": self.url,
            "DEPUTY_OIDC_CLIENT_ID": "deputy",
            "DEPUTY_OIDC_CLIENT_SECRET": SECRET,
            "DEPUTY_OIDC_PUBLIC_URL": self.deputy_url,
            "DEPUTY_OIDC_SCOPES": "profile email groups",
            "DEPUTY_OIDC_LABEL": "Acme ID",
            "DEPUTY_OIDC_ENVIRONMENT": ENVIRONMENT,
            "DEPUTY_OIDC_GROUPS": json.dumps(GROUPS),
            "DEPUTY_OIDC_ADMIT": "@partner.example",
        }

    def start(self):
        script, callback = (
            ROOT / "services/gateway/console/test-provider.js",
            f"{self.deputy_url}/auth/oidc/callback",
        )
        self._process.enter_context(running("node", script, self._port, callback, SECRET))
        eventually(lambda: httpx2.get(f"{self.url}/jwks", trust_env=False).is_success)

    def stop(self):
        self._process.close()

    def knows(self, login, *groups, **claims):
        """Their subject is their login."""
        claims = {"preferred_username": login, "name": login.title(), "groups": groups} | claims
        httpx2.put(
            f"{self.url}/people/{login}", json=claims, trust_env=False, verify=False
        ).raise_for_status()
        return Visitor(self.deputy_url, login)


class Visitor:
    def __init__(self, url, login):
        self.url, self.login = url, login
        self.http = httpx2.Client(base_url=url, trust_env=False, verify=False, timeout=30)

    def leave(self, headers=None, **query):
        """Returns where Deputy sends them."""
        return self.http.get("/auth/oidc/start", params=query, headers=headers).next_request.url

    def at_provider(self, url):
        """Fills in its forms, and returns the callback that it sends them to."""
        response = self.http.get(url)
        while not response.next_request or response.next_request.url.path != "/auth/oidc/callback":
            if response.next_request:
                response = self.http.get(response.next_request.url)
            else:
                prompt = re.search(r'name="prompt" value="(\w+)"', response.text)[1]
                response = self.http.post(
                    response.url, data={"prompt": prompt, "login": self.login, "password": "any"}
                )
        return response.next_request.url

    def come_back(self, callback):
        """Returns the signed-in Person, or what the sign-in page says."""
        response = self.http.get(callback)
        if not (token := response.cookies.get("deputy_session")):
            assert response.headers["location"] == "/?sso=failed"
            return self.failure()
        person = Person(self.url, token, ENVIRONMENT)
        person.id = person.wolf("GET", "user/info")["userInfo"]["id"]
        return person

    def failure(self):
        return self.http.get("/auth/oidc/failure").json()["message"]

    def sign_in(self):
        return self.come_back(self.at_provider(self.leave()))
