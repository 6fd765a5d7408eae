"""How commands reach a running Deputy: at DEPUTY_URL, with DEPUTY_KEY or a password."""

import getpass
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx2
import msgspec

from deputy.faults import Json, StartupError
from deputy.identity import DEFAULT_ENVIRONMENT
from deputy_cli.defaults import DEFAULT_PORT


class Refused(StartupError):
    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(_reason(response))
        self.status = response.status_code


class Client:
    def __init__(self, url: str) -> None:
        self.url = url
        is_local = url.startswith(("http://127.0.0.1", "http://localhost"))  # which no proxy can reach
        try:
            self._http = httpx2.Client(base_url=url, timeout=60, trust_env=not is_local)
        except httpx2.InvalidURL as error:
            raise StartupError(f"DEPUTY_URL cannot be used: {error}.") from None

    def use(self, secret: str) -> None:
        self._http.headers["authorization"] = f"Bearer {secret}"

    def sign_in(self, username: str, password: str, environment: str = DEFAULT_ENVIRONMENT) -> None:
        login = {"username": username, "password": password, "environment": environment}
        self.use(self.call("POST", "/api/v1/auth/login", login)["token"])

    def sign_out(self) -> None:
        self.call("POST", "/wolf/user/logout")

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        with self.request(method, path, body) as response:
            return msgspec.json.decode(response.read())

    def events(self, path: str, body: Json) -> Iterator[Json]:
        with self.request("POST", path, body) as response:
            for line in response.iter_lines():
                if line.startswith("data: "):
                    yield msgspec.json.decode(line.removeprefix("data: "))

    @contextmanager
    def request(
        self, method: str, path: str, body: Json | None = None, **options: Any
    ) -> Iterator[httpx2.Response]:
        try:
            with self._http.stream(method, path, json=body, **options) as response:
                if not response.is_success:
                    raise Refused(response)
                yield response
        except httpx2.HTTPError as error:
            cause = f"Deputy does not answer at {self.url} ({error})."
            raise StartupError(f"{cause} Start it with `deputy up`, or set DEPUTY_URL.") from None


@contextmanager
def signed_in() -> Iterator[Client]:
    client = Client(os.getenv("DEPUTY_URL", "").strip() or f"http://127.0.0.1:{DEFAULT_PORT}")
    if key := os.getenv("DEPUTY_KEY", "").strip():
        client.use(key)
        yield client
        return
    try:
        print("Username [root]: ", end="", file=sys.stderr, flush=True)  # stdout may be captured for a key
        username = input().strip() or "root"
        password = getpass.getpass() if sys.stdin.isatty() else input()
    except EOFError:
        raise StartupError("Set DEPUTY_KEY, or give a username and a password.") from None
    client.sign_in(username, password, os.getenv("DEPUTY_ENVIRONMENT") or DEFAULT_ENVIRONMENT)
    try:
        yield client
    finally:
        with suppress(StartupError):  # which would hide why the command failed
            client.sign_out()


def _reason(response: httpx2.Response) -> str:
    if response.status_code == 401 and "authorization" in response.request.headers:
        return "That key is not valid here: it is mistyped, expired or revoked."
    try:
        body = msgspec.json.decode(response.read())
        return str(body["error"]["message"] if "error" in body else body.get("errmsg") or body["reason"])
    except (msgspec.DecodeError, KeyError, TypeError):
        return f"{response.url} answered HTTP {response.status_code}."
