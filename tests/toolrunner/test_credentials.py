import pytest

from tests.support.people import PASSWORD, Person
from tests.support.stack import eventually


def status(person):
    return person.request("GET", "/v1/models").status_code


def key_of(person, **options):
    made = person.api("POST", "keys", name="laptop", **options)
    return Person(person.url, made["key"]), made


def test_a_key_works_in_both_headers_until_it_is_revoked(root, stack):
    holder, made = key_of(root)
    elsewhere = holder.at(stack.second_url)
    assert (
        Person(root.url).request("GET", "/wolf/user/info", headers={"x-rbac-token": made["key"]}).is_success
    )
    assert status(holder) == status(elsewhere) == 200
    assert made["key"] not in str(root.api("GET", "keys"))
    root.api("DELETE", f"keys/{made['id']}")
    assert status(holder) == 401
    eventually(lambda: status(elsewhere) == 401, 5)


def test_a_key_expires_and_cannot_make_one_that_outlives_it(root):
    holder, made = key_of(root, expiresIn=2)
    assert key_of(holder)[1]["expiresAt"] == made["expiresAt"]
    eventually(lambda: status(holder) == 401, 5)


def test_nobody_revokes_anothers_key(root):
    holder, made = key_of(root.add_user("reg"))
    assert root.request("DELETE", f"/api/v1/keys/{made['id']}").status_code == 404
    assert status(holder) == 200


def test_disabling_suspends_a_token_and_a_password_reset_ends_it(root):
    user = root.add_user("reg")
    root.wolf("PUT", "user", id=user.id, status=-1)
    assert status(user) == 403
    root.wolf("PUT", "user", id=user.id, status=0)
    assert status(user) == 200
    password = root.wolf("PUT", "user/reset_pwd", id=user.id)["password"]
    assert status(user) == 401
    assert status(Person.sign_in(root.url, "reg", password, root.environment)) == 200


def test_signing_out_ends_the_token(root):
    root.wolf("POST", "user/logout")
    assert status(root) == 401


@pytest.mark.parametrize("wrong", [{"username": "nobody"}, {"password": "guess"}, {"environment": "nowhere"}])
def test_every_failed_login_gets_the_same_answer(root, wrong):
    login = {"username": "root", "password": PASSWORD, "environment": root.environment} | wrong
    response = Person(root.url).request("POST", "/api/v1/auth/login", login)
    assert (response.status_code, response.json()["error"]["code"]) == (401, "ERR_PASSWORD_ERROR")


@pytest.mark.parametrize(
    "change", [{"manager": None}, {"manager": "admin"}, {"status": -1}, {"username": "x"}]
)
def test_root_stays_an_enabled_super_user(root, change):
    assert root.refusal("PUT", "user", id=1, **change)[0] in (400, 403)
