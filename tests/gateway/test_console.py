"""What the gateway does for the console: its files and its cookie."""

import re
from http.cookies import SimpleCookie

import pytest

from tests.support.people import PASSWORD, Person

PAGE, CONSOLE = {"accept": "text/html,*/*"}, {"x-deputy-console": "1"}
SESSION = "/api/v1/auth/session"


@pytest.fixture
def anyone(stack):
    return Person(stack.url)


@pytest.fixture
def login(root):
    return {"username": "root", "password": PASSWORD, "environment": root.environment}


@pytest.fixture
def cookie(anyone, login):
    response = anyone.request("POST", SESSION, login, CONSOLE)
    assert response.json() == {}
    return {"cookie": response.headers["set-cookie"].partition(";")[0]}


def test_browsers_get_the_console_where_ollamas_clients_get_its_greeting(anyone):
    assert anyone.request("GET", "/").text == "Ollama is running"
    for path in ("/", "/ai/chat", "/access/roles/with/more"):
        response = anyone.request("GET", path, None, PAGE)
        assert "<title>Deputy</title>" in response.text
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert not re.search("unsafe|http|[*]", policy)


def test_only_built_files_are_served(anyone):
    for name in ("nothing.js", "..%2Findex.html", "..%2F..%2Ffiles.py", "%00"):
        assert anyone.request("GET", f"/assets/{name}").status_code == 404


def test_the_cookie_is_for_https_only_where_that_is_how_it_came(anyone, login):
    for proto, secure in (("http", ""), ("https", True)):
        response = anyone.request("POST", SESSION, login, CONSOLE | {"x-forwarded-proto": proto})
        assert SimpleCookie(response.headers["set-cookie"])["deputy_session"]["secure"] == secure


@pytest.mark.parametrize(
    "headers", [{}, CONSOLE | {"sec-fetch-site": "cross-site"}, CONSOLE | {"sec-fetch-site": "same-site"}]
)
def test_another_site_can_neither_use_nor_set_nor_end_the_cookie(anyone, root, login, cookie, headers):
    role = {"appID": "oa-app", "id": "planted", "name": "Planted"}
    assert anyone.request("POST", "/wolf/role", role, cookie | headers).status_code == 401
    assert anyone.request("POST", SESSION, login, headers).status_code == 403
    assert anyone.request("DELETE", SESSION, None, cookie | headers).status_code == 403
    assert anyone.request("POST", "/wolf/role", role, cookie | CONSOLE).json()["ok"]


@pytest.mark.parametrize("path", ["/wolf/role", "/api/v1/ai/chat"])
def test_no_preflight_allows_cookies(anyone, path):
    asking = {"origin": "https://app.example.com", "access-control-request-method": "POST"}
    assert "access-control-allow-credentials" not in anyone.request("OPTIONS", path, None, asking).headers


def test_signing_out_ends_the_token_and_not_just_the_cookie(anyone, cookie):
    assert anyone.request("GET", SESSION, None, cookie | CONSOLE).json()["me"]["user"]["username"] == "root"
    assert "Max-Age=0" in anyone.request("DELETE", SESSION, None, cookie | CONSOLE).headers["set-cookie"]
    assert anyone.request("GET", SESSION, None, cookie | CONSOLE).json() == {"me": None}


def test_the_console_is_told_the_cause_that_wolfs_envelope_leaves_out(root):
    response = root.request(
        "POST", "/wolf/role", {"appID": "oa-app", "id": "viewer", "name": "Twin"}, CONSOLE
    )
    assert response.status_code == 400
    assert response.json()["error"]["code"] == "ERR_ROLE_ID_EXIST"
    assert "viewer" in response.json()["error"]["message"]


def test_each_person_is_told_only_of_the_operations_open_to_them(root):
    people = [root.add_user("reg"), root.add_user("adm", "admin"), root]
    watched = ["list_roles", "create_role", "create_user", "create_metadata"]
    told = [[name for name in watched if name in p.api("GET", "auth/me")["operations"]] for p in people]
    assert told == [watched[:1], watched[:2], watched]


@pytest.mark.parametrize("path", [SESSION, "/wolf/user/list", "/api/v1/audit/entries.csv?appID=ai-agent"])
def test_no_cache_may_keep_what_the_cookie_fetched(anyone, cookie, path):
    response = anyone.request("GET", path, None, cookie | CONSOLE)
    assert (response.status_code, response.headers["cache-control"]) == (200, "no-store")
