"""`/wolf/rbac/*`, as APISIX, the OpenResty agent and a browser use it."""

import json

import pytest

from tests.support.people import PASSWORD, Person
from tests.support.stack import ROOT_PASSWORD, deputy_up, eventually

CHECK = "/wolf/rbac/access_check"


@pytest.fixture
def member(root):
    root.grant(root.add_user("mia"), "viewer")
    for name, permission in (
        ("/docs", "read_document"),
        ("/users", "delete_user"),
        ("/shut", "DENY_ALL"),
        ("/open", "ALLOW_ALL"),
    ):
        root.add_rule(name, permission)
    return root.in_app("mia")


def form(person, page, fields, **headers):
    return Person(person.url).request("POST", f"/wolf/rbac/{page}", data=fields, headers=headers)


def login_form(root, **changes):
    return {
        "username": "mia",
        "password": PASSWORD,
        "appid": "oa-app",
        "environment": root.environment,
    } | changes


def test_only_an_explicit_allow_is_a_200_and_every_check_is_logged(root, member):
    expected = {
        "/docs/it's": (200, ""),
        "/open": (200, ""),
        "/users/1": (403, "Access failure. resource '/users/1' is required permission [delete_user]"),
        "/shut": (403, "Access failure. resource '/shut' is deny all user"),
        "/{0}' or '1": (403, "Access failure. resource '/{0}' or '1' not exist"),
    }
    for path, answer in expected.items():
        response = member.request("GET", CHECK, {"action": "GET", "resName": path, "clientIP": "10.1.2.3"})
        assert (response.status_code, response.json()["reason"]) == answer
        assert response.json()["data"]["userInfo"]["permissions"] == {"read_document": True}
    entries = root.log("oa-app", 5)
    assert [(e["resName"], e["status"]) for e in entries] == [(path, a[0]) for path, a in expected.items()]
    assert (entries[0]["ip"], entries[0]["matchedResource"]["permID"]) == ("10.1.2.3", "read_document")


def test_a_role_with_no_permissions_opens_nothing(root, member):
    root.wolf("POST", "role", appID="oa-app", id="empty", name="Empty")
    root.grant(member, "empty")
    assert [member.check(path) for path in ("/docs", "/shut")] == [403, 403]


@pytest.mark.parametrize(
    "bad", [{"resName": ["/open", "/shut"]}, {"resName": ""}, {"resName": "/" * 9000}, {"query": "{"}]
)
def test_a_malformed_check_is_never_a_200(member, bad):
    response = member.request("GET", CHECK, {"action": "GET", "resName": "/open"} | bad)
    assert (response.status_code, response.json()["data"]) == (400, {})


def test_each_kind_of_revocation_holds_at_once_here_and_soon_elsewhere(root, member, stack):
    elsewhere, rule = member.at(stack.second_url), root.add_rule("/docs/a", "read_document", "equal")
    for revoke, restore in [
        (lambda: root.grant(member), lambda: root.grant(member, "viewer")),
        (
            lambda: root.wolf("PUT", "resource", id=rule, permID="DENY_ALL"),
            lambda: root.wolf("DELETE", "resource", id=rule),
        ),
        (
            lambda: root.wolf("PUT", "user", id=member.id, status=-1),
            lambda: root.wolf("PUT", "user", id=member.id, status=0),
        ),
        (lambda: root.wolf("PUT", "user", id=member.id, appIDs=[]), lambda: None),
    ]:
        eventually(lambda: elsewhere.check("/docs/a") == member.check("/docs/a") == 200, 5)
        revoke()
        assert member.check("/docs/a") in (401, 403)
        eventually(lambda: elsewhere.check("/docs/a") != 200, 5)
        restore()


def test_a_token_has_one_audience(root, member):
    root.add_user("ada", "admin", ["oa-app", "legacy-app"])
    admin = root.in_app("ada")
    assert (admin.check("/open", appID="oa-app"), admin.check("/open", appID="legacy-app")) == (200, 401)
    for path in ("/wolf/role/list?appID=oa-app", "/v1/models", "/api/v1/keys"):
        assert admin.request("GET", path).status_code == 401
    assert (root.check("/open", appID="oa-app"), root.check("/open")) == (401, 400)


def test_a_new_application_inherits_nothing_from_a_deleted_namesake(root, member):
    assert member.check("/open") == 200
    root.wolf("DELETE", "application", id="oa-app")
    root.wolf("POST", "application", id="oa-app", name="Again")
    root.wolf("PUT", "user", id=member.id, appIDs=["oa-app"])
    assert (member.check("/open"), root.in_app("mia").check("/open")) == (401, 403)
    assert root.ids("role") == []
    assert root.log("oa-app", 2)[0]["status"] == 200


def test_changing_a_password_keeps_this_token_and_ends_the_others_and_basic(root, member):
    def by_basic(password):
        asked, where = (
            {"action": "GET", "resName": "/open", "appID": "oa-app"},
            {"x-deputy-environment": root.environment},
        )
        response = Person(root.url).request("GET", CHECK, asked, where, auth=("mia", password))
        return response.status_code, response.json().get("errmsg")

    other = root.in_app("mia")
    assert by_basic(PASSWORD) == (200, None)
    assert member.refusal("POST", "rbac/change_pwd", oldPassword="wrong", newPassword="new-one")[:2] == (
        200,
        "ERR_OLD_PASSWORD_INCORRECT",
    )
    member.wolf("POST", "rbac/change_pwd", oldPassword=PASSWORD, newPassword="new-one")
    assert (member.check("/open"), other.check("/open")) == (200, 401)
    assert (by_basic(PASSWORD), by_basic("new-one")) == ((401, "ERR_PASSWORD_ERROR"), (200, None))


def test_a_browser_signs_in_is_checked_by_its_cookie_and_signs_out(root, member):
    response = form(root, "login.submit", login_form(root, return_to=f"{root.url}/docs?a=1"))
    cookie = response.headers["set-cookie"]
    assert (response.headers["location"], "HttpOnly" in cookie, "SameSite=lax" in cookie) == (
        "/docs?a=1",
        True,
        True,
    )
    browser, sent = Person(root.url), {"cookie": cookie.partition(";")[0]}
    assert browser.request("GET", CHECK, {"action": "GET", "resName": "/docs"}, sent).status_code == 200
    assert (
        "x-rbac-token=logouted"
        in browser.request("POST", "/wolf/rbac/logout", headers=sent).headers["set-cookie"]
    )
    refused = browser.request("GET", CHECK, {"action": "GET", "resName": "/docs"}, sent)
    assert (refused.status_code, refused.json()["reason"], refused.json()["data"]) == (
        401,
        "ERR_TOKEN_INVALID",
        {},
    )


def test_return_to_never_leaves_the_site(root, member):
    for target in (
        "//other.test",
        "/\\other.test",
        "https://other.test/x",
        "/\t/other.test",
        f"{root.url}//other.test",
    ):
        assert form(root, "login.submit", login_form(root, return_to=target)).headers["location"] == "/"


@pytest.mark.parametrize("page", ["login", "no_permission.html"])
def test_pages_show_text_as_text(stack, page):
    given = dict.fromkeys(("username", "error", "reason", "appid", "return_to"), '"><script>')
    text = Person(stack.url).request("GET", f"/wolf/rbac/{page}", given).text
    assert ("<script>" in text, "&lt;script&gt;" in text) == (False, True)


@pytest.mark.parametrize("username", ["mia", "nobody"])
def test_wrong_passwords_are_logged_and_throttled_whether_or_not_the_user_exists(root, member, username):
    guess = login_form(root, username=username, password="a-guess")
    forged = ({"x-forwarded-for": f"10.0.0.{n}"} for n in range(11))
    reasons = [form(root, "login.rest", guess, **headers).json()["reason"] for headers in forged]
    assert reasons == ["ERR_PASSWORD_ERROR"] * 10 + ["ERR_TOO_MANY_ATTEMPTS"]
    right = Person(root.url).request("POST", "/api/v1/auth/login", guess | {"password": PASSWORD})
    assert (right.status_code, 0 < int(right.headers["retry-after"]) <= 300) == (429, True)
    entries = root.log("rbac-console", 10, resName="/wolf/rbac/login.rest", status=401)
    assert ({entry["ip"] for entry in entries}, "a-guess" in str(entries)) == ({"127.0.0.1"}, False)


def test_radix_mode_upgrades_rules_and_applies_conditions(tmp_path):
    with deputy_up(tmp_path / "data", "--sample-data") as stack:
        root = Person.sign_in(stack.url)
        root.wolf("PUT", "user", id=1, appIDs=["oa-app"])
        root.add_rule("/old", "ALLOW_ALL")
        assert root.refusal("POST", "resource/upgradeMatchTypeToRadixTree")[0] == 400
    settings = {
        "DEPUTY_MATCHING": "radix",
        "DEPUTY_PASSWORD_CHANGE": "no",
        "DEPUTY_TRUSTED_PROXIES": "127.0.0.1, 10.0.0.0/8",
    }
    with deputy_up(tmp_path / "data", **settings) as stack:
        root = root.at(stack.url)
        root.wolf("POST", "resource/upgradeMatchTypeToRadixTree")
        assert [rule["name"] for rule in root.wolf("GET", "resource/list", appID="oa-app")["resources"]] == [
            "/old**"
        ]
        root.add_rule(
            "/a/*/c",
            "ALLOW_ALL",
            "radixtree",
            hosts=["*.ex.test"],
            remoteAddrs=["10.0.0.0/8"],
            exprs=["n > 2"],
        )
        member = root.in_app("root", password=ROOT_PASSWORD)

        def check(path="/a/b/c", host="www.ex.test", address="10.9.9.9", n="3"):
            return member.check(
                path, query=json.dumps({"args": {"n": n}, "headers": {"host": host}, "remoteAddr": address})
            )

        assert [check(), check("/old/x")] == [200, 200]
        assert [check("/a/b/b/c"), check(host="notex.test"), check(address="11.0.0.1"), check(n="2")] == [
            403
        ] * 4
        root.log("oa-app")
        exported = root.request("GET", "/api/v1/audit/export").text.splitlines()
        logged = next(line for line in map(json.loads, exported) if line.get("log") == "oa-app")
        assert [*logged["entry"]["rule"]] == ["id", "matchType", "name", "action", "permID"]
        rule = {
            "appID": "oa-app",
            "name": "/x",
            "action": "ALL",
            "permID": "DENY_ALL",
            "matchType": "radixtree",
        }
        for bad in ({"matchType": "prefix"}, {"exprs": ["a ="]}, {"remoteAddrs": ["ten"]}):
            assert root.refusal("POST", "resource", **rule | bad)[2].startswith(*bad)
        change = {"oldPassword": ROOT_PASSWORD, "newPassword": "another"}
        assert member.refusal("POST", "rbac/change_pwd", **change)[1] == "ERR_PASSWORD_CHANGE_NOT_ALLOWED"
        root.request("GET", "/wolf/role/list?appID=oa-app", headers={"x-forwarded-for": "192.0.2.7"})
        assert root.log("rbac-console", ip="192.0.2.7")[0]["resName"] == "/wolf/role/list"
