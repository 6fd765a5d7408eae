"""A front end with one key, which signs for each of its users."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import openai
import pytest

from tests.support.clients import user
from tests.support.definitions import apply, declare
from tests.support.people import Person, call, code_in
from tests.support.stack import deputy, eventually

HEADER = "X-OpenWebUI-User-Jwt"
CREATE = call("create_role", appID="oa-app", id="late", name="Late")


def sign(claims, secret):
    return {HEADER: jwt.encode(claims, jwt.Key.load(secret.encode(), "HS256"), "HS256")}


class FrontEnd(Person):
    def __init__(self, owner):
        made = owner.api("POST", "keys", name="chat", delegates=True)
        super().__init__(owner.url, made["key"], owner.environment)
        self.key_id, self.secret = made["id"], made["signingSecret"]

    def signed(self, email, secret=None, **claims):
        claims = {"sub": "1", "role": "admin", "email": email, "exp": int(time.time()) + 300} | claims
        return sign({k: v for k, v in claims.items() if v is not None}, secret or self.secret)

    def ask_as(self, name, text):
        return self.ask(text, extra_headers=self.signed(f"{name}@example.com"))


def add(root, name, manager=None):
    person = root.add_user(name, manager)
    root.wolf("PUT", "user", id=person.id, email=f"{name}@Example.com")
    return person


def refusal(person, headers=None):
    response = person.request("POST", "/v1/responses", {"model": "assistant", "input": "x"}, headers)
    return response.status_code, response.json()["error"]["code"]


def test_a_forwarded_user_acts_with_their_own_rights_and_is_on_the_record(root):
    ann, front = add(root, "ann"), FrontEnd(root)
    seen = json.loads(front.ask_as("ANN", call("list_users") + "@echo"))
    assert [row["username"] for row in seen["userInfos"]] == ["ann"]
    assert front.ask_as("ann", CREATE + "@echo").startswith("ERR_ACCESS_DENIED")
    entries = root.log("ai-agent", 2) + root.log("ai-chat", 2)
    assert {(e["userID"], e["username"], e["viaKeyID"]) for e in entries} == {
        (str(ann.id), "ann", front.key_id)
    }


def test_users_of_one_front_end_share_neither_plans_nor_runs(root):
    front, _, _ = FrontEnd(root), add(root, "ann", "admin"), add(root, "bob", "admin")
    code = code_in(front.ask_as("ann", call("delete_role", appID="oa-app", id="viewer") + "@say Gone."))
    assert "no pending action" in front.ask_as("bob", f"approve {code}")
    assert front.ask_as("ann", f"approve {code}") == "Gone."
    asked, same = {"model": "assistant", "messages": [user("x")]}, {"Idempotency-Key": "k"}
    first, second = (
        front.request(
            "POST", "/v1/chat/completions", asked, front.signed(f"{name}@example.com") | same
        ).json()["id"]
        for name in ("ann", "bob")
    )
    assert first != second
    assert front.request("GET", f"/api/v1/runs/{first}", headers=front.signed("ann@example.com")).is_success


def test_the_key_alone_lists_models_and_does_nothing_else(root):
    front, _ = FrontEnd(root), add(root, "boss", "super")
    assert [model.id for model in front.sdk.models.list()] == ["assistant"]
    assert refusal(front) == (403, "ERR_IDENTITY_REQUIRED")
    assert refusal(front, {"X-OpenWebUI-User-Email": "boss@example.com"}) == (403, "ERR_IDENTITY_REQUIRED")
    for headers in ({}, front.signed("boss@example.com")):
        assert front.request("POST", "/api/v1/keys", {"name": "mine"}, headers).status_code == 403
        assert front.request("GET", "/wolf/user/list", headers=headers).status_code == 403
        assert front.request("GET", "/wolf/rbac/user_info", {"appID": "oa-app"}, headers).status_code == 401


def test_the_list_of_models_is_the_same_whoever_the_front_end_asks_for(root):
    front, _ = FrontEnd(root), add(root, "ann")
    apply(root, declare("Agents", "vip", access=["root"]))
    for email in ("ann@example.com", "nobody@example.com"):
        assert "vip" in [model.id for model in front.sdk.models.list(extra_headers=front.signed(email))]
    with pytest.raises(openai.PermissionDeniedError):
        front.ask("x", model="vip", extra_headers=front.signed("ann@example.com"))
    forged = front.signed("ann@example.com", secret=FrontEnd(root).secret)
    assert front.request("GET", "/v1/models", headers=forged).status_code == 401


def test_only_a_current_token_with_this_keys_signature_and_a_known_email_is_accepted(root):
    front, _ = FrontEnd(root), add(root, "ann")
    for headers in (
        front.signed("ann@example.com", secret=FrontEnd(root).secret),
        front.signed("ann@example.com", exp=int(time.time()) - 60),
        front.signed("ann@example.com", exp=None),
        front.signed("ann@example.com", email_verified=False),
        front.signed(None),
        front.signed(""),
        front.signed(1),
        {HEADER: jwt.encode({"email": "ann@example.com", "exp": time.time() + 60}, None, "none")},
        {HEADER: "junk"},
    ):
        assert refusal(front, headers) == (401, "ERR_IDENTITY_INVALID")
    for email in ("nobody@example.com", "$email", "ann"):
        assert refusal(front, front.signed(email)) == (403, "ERR_IDENTITY_UNKNOWN")
    assert refusal(root, front.signed("ann@example.com")) == (403, "ERR_CANNOT_DELEGATE")
    root.wolf("PUT", "user", id=1, email="ann@example.com")
    with pytest.raises(openai.PermissionDeniedError, match="Several"):
        front.ask_as("ann", "x")


def test_only_a_super_user_has_such_a_key(root):
    boss = add(root, "boss", "super")
    front = FrontEnd(boss)
    assert front.ask_as("boss", "@say Hi.") == "Hi."
    root.wolf("PUT", "user", id=boss.id, manager="admin")
    assert refusal(front, front.signed("boss@example.com")) == (403, "ERR_ACCESS_DENIED")
    assert boss.request("POST", "/api/v1/keys", {"name": "x", "delegates": True}).status_code == 403


@pytest.mark.parametrize(("change", "status"), [("revoke", 401), ("disable", 403)])
def test_losing_access_takes_effect_in_mid_run(root, model, change, status):
    ann, front = add(root, "ann", "admin"), FrontEnd(root)
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(front.ask_as, "ann", "@wait 800\n" + CREATE)
        eventually(model.requests)
        if change == "revoke":
            root.api("DELETE", f"keys/{front.key_id}")
        else:
            root.wolf("PUT", "user", id=ann.id, status=-1)
        assert turn.exception().status_code == status
    assert "late" not in root.ids("role")


def test_a_model_must_ask_before_it_moves_an_email_once_that_signs_people_in(root):
    ann = add(root, "ann")
    assert "approve" not in root.ask(call("update_user", id=ann.id, email="a@example.com"))
    FrontEnd(root)
    assert "approve" in root.ask(call("update_user", id=ann.id, email="b@example.com"))


def test_the_command_prints_the_key_and_its_secret(root):
    add(root, "ann")
    done = deputy("keys", "create", "chat", "--delegate", DEPUTY_URL=root.url, DEPUTY_KEY=root.token)
    key, secret = done.stdout.split()
    headers = sign({"email": "ann@example.com", "exp": time.time() + 60}, secret)
    assert Person(root.url, key).ask("@say Hi.", extra_headers=headers) == "Hi."
    assert secret not in json.dumps(root.log("rbac-console", resName="/api/v1/keys"))
