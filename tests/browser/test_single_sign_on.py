import json
import time

import pytest
from playwright.sync_api import expect

from tests.browser.provider import ENVIRONMENT
from tests.support.described import Described
from tests.support.people import PASSWORD, Person, call, code_in
from tests.support.privacy import exported, rows_of, wait_until_erased
from tests.support.stack import eventually

pytestmark = pytest.mark.browser
STALE = "This sign-in has expired, was used already, or began in another browser. Start again."


@pytest.fixture(scope="module")
def root(operator, provider):
    provider.start()
    yield operator.add_environment(ENVIRONMENT)
    provider.stop()


def user(root, name):
    return next(iter(root.wolf("GET", "user/list", username=name)["userInfos"]), None)


def holds(root, name):
    """Their tier, their applications and their roles."""
    found = user(root, name)
    roles = root.wolf("GET", "user-role", appID="oa-app", userID=found["id"])["userRole"]["roleIDs"]
    return found["manager"], found["appIDs"], sorted(roles)


def is_signed_in(person):
    return person.request("GET", "/wolf/user/info").is_success


def entries(root, name, action):
    return [e for e in root.log("rbac-console", username=name) if e["action"] == action]


def test_the_button_signs_you_in_and_a_refusal_is_shown_as_text(open_console, provider, root):
    def sign_in(login):
        console = open_console()
        page = console.go("/account")
        page.get_by_role("link", name="Sign in with Acme ID").click()
        page.get_by_placeholder("Enter any login").fill(login)
        page.get_by_placeholder("and password").fill("any")
        console.press("Sign-in")
        console.press("Continue")
        return console

    provider.knows("ada", "staff")
    page = sign_in("ada").page
    expect(page.get_by_role("navigation", name="Menu")).to_contain_text(ENVIRONMENT)
    assert page.url == f"{root.url}/account"
    assert [(c["name"], c["httpOnly"]) for c in page.context.cookies() if "deputy" in c["name"]] == [
        ("deputy_session", True)
    ]

    root.add_user("<b>bold</b>")
    provider.knows("bold", "staff", preferred_username="<b>bold</b>")
    console = sign_in("bold")
    expect(console.page.get_by_role("alert")).to_contain_text("a user with the username '<b>bold</b>'")
    console.inspect("single-sign-on-refused")


def test_a_first_sign_in_makes_a_user_with_the_roles_of_their_groups(provider, root):
    ann = provider.knows(
        "ann", "writers", "it", "unmapped", email="ann@acme.example", email_verified=True
    ).sign_in()
    assert holds(root, "ann") == ("admin", ["oa-app"], ["editor", "viewer"])
    assert (user(root, "ann")["email"], user(root, "ann")["nickname"]) == ("ann@acme.example", "Ann")
    assert "write_document" in ann.wolf("GET", "rbac/user_info", appID="oa-app")["userInfo"]["permissions"]
    [token] = [record for record in exported(ann) if record["type"] == "credential"]
    assert token["expiresAt"] == pytest.approx(time.time() + 8 * 3600, abs=300)

    renamed = provider.knows("ann", "writers", "it", preferred_username="root").sign_in()
    assert renamed.id == ann.id
    eventually(lambda: len(entries(root, "ann", "POST")) == 2)
    assert "[hidden]" in json.dumps(entries(root, "ann", "POST")[0])
    [change] = entries(root, "ann", "SYNC")
    assert "1 person gains `write_document` in `oa-app`" in json.dumps(change)


def test_leaving_a_group_takes_away_what_it_gave(provider, root):
    provider.knows("bob", "writers", "owners").sign_in()
    assert holds(root, "bob") == ("super", ["oa-app"], ["editor", "viewer"])
    provider.knows("bob", "staff", "it").sign_in()
    assert holds(root, "bob") == ("admin", ["oa-app"], ["viewer"])
    provider.knows("bob", "guests").sign_in()
    assert holds(root, "bob") == (None, [], [])


def test_leaving_a_group_leaves_what_was_given_by_hand(provider, root):
    cat = provider.knows("cat", "staff").sign_in()
    root.grant(cat, "viewer", "editor")
    root.wolf("PUT", "user", id=cat.id, manager="admin", appIDs=["oa-app", "legacy-app"])
    provider.knows("cat", "writers", "owners").sign_in()
    assert holds(root, "cat")[0] == "super"
    provider.knows("cat", "guests").sign_in()
    assert holds(root, "cat") == ("admin", ["oa-app", "legacy-app"], ["editor"])


def test_leaving_the_last_group_ends_roles_and_sessions(provider, root):
    dan = provider.knows("dan", "staff", "owners").sign_in()
    assert "not among those that may sign in" in provider.knows("dan").sign_in()
    assert holds(root, "dan") == (None, [], [])
    eventually(lambda: not is_signed_in(dan))


def test_an_account_at_the_provider_is_not_enough(provider, root):
    for email, verified in (("eve@else.example", True), ("eve@partner.example", False)):
        visitor = provider.knows("eve", "unmapped", email=email, email_verified=verified)
        assert "not among those that may sign in" in visitor.sign_in()
    assert user(root, "eve") is None
    provider.knows("eve", email="eve@Partner.example", email_verified=True).sign_in()
    assert holds(root, "eve") == (None, [], [])


def test_a_disabled_user_stays_out(provider, root):
    root.wolf("PUT", "user", id=provider.knows("fay", "staff").sign_in().id, status=-1)
    assert provider.knows("fay", "owners").sign_in() == "This user is disabled."
    assert holds(root, "fay") == (None, ["oa-app"], ["viewer"])


def test_a_clash_is_refused_until_a_super_user_links_the_accounts(provider, root):
    gus, admin = root.add_user("gus"), root.add_user("adm", "admin")
    root.wolf("PUT", "user", id=gus.id, email="gus@acme.example")
    by_email = provider.knows("g-1", "staff", email="GUS@acme.example", email_verified=True)
    assert "a user with the email 'GUS@acme.example'" in by_email.sign_in()
    by_name = provider.knows("g-1", "staff", preferred_username="Gus")
    assert by_name.sign_in().endswith("give them your subject: g-1")

    path = f"/api/v1/users/{gus.id}/identity"
    assert admin.request("PUT", path, {"subject": "g-1"}).status_code == 403
    assert root.request("PUT", path, {"subject": "g-1"}).is_success
    shown = root.request("GET", path)
    assert (shown.json()["identity"]["subject"], Described(root.url).faults(shown)) == ("g-1", [])
    assert "already one" in root.request("PUT", f"/api/v1/users/{admin.id}/identity", {"subject": "g-1"}).text
    linked = by_name.sign_in()
    assert (linked.id, is_signed_in(gus), holds(root, "gus")) == (
        gus.id,
        False,
        (None, ["oa-app"], ["viewer"]),
    )
    login = {"username": "gus", "password": PASSWORD, "environment": ENVIRONMENT}
    assert Person(root.url).request("POST", "/api/v1/auth/login", login).status_code == 401

    assert root.request("DELETE", path).is_success
    assert (is_signed_in(linked), holds(root, "gus")) == (False, (None, ["oa-app"], []))
    assert "already has a user" in by_name.sign_in()


def test_root_and_other_environments_cannot_be_linked(provider, root, operator):
    assert "a user with the username 'root'" in provider.knows("root", "owners").sign_in()
    assert root.request("PUT", "/api/v1/users/1/identity", {"subject": "root"}).status_code == 403
    neighbour = operator.add_environment()
    path = f"/api/v1/users/{neighbour.add_user('local').id}/identity"
    assert "not set up here" in neighbour.request("PUT", path, {"subject": "local"}).text


def test_a_callback_works_once_in_its_own_browser_on_any_gateway(provider, root, stack):
    hal, other = provider.knows("hal", "staff"), provider.knows("hal", "staff")
    callback = hal.at_provider(hal.leave())
    assert other.come_back(callback) == STALE
    other.leave()
    assert other.come_back(callback) == STALE

    flow = hal.http.cookies["deputy_sign_on"]
    assert isinstance(hal.come_back(callback.copy_with(port=stack.port + 1)), Person)
    assert hal.come_back(callback) == STALE
    hal.http.cookies.set("deputy_sign_on", flow)
    assert hal.come_back(callback) == STALE


def test_a_code_from_another_flow_fails_the_pkce_check(provider, root):
    ida, other = provider.knows("ida", "staff"), provider.knows("ida", "staff")
    callback = ida.at_provider(ida.leave()).copy_set_param("state", other.leave().params["state"])
    assert "invalid_grant" in other.come_back(callback)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"nonce": "another"}, "nonce"),
        ({"aud": "another-client"}, "aud"),
        ({"iss": "https://else.example"}, "iss"),
        ({"exp": 1000}, "expired"),
        ({"otherKey": True}, "signature"),
    ],
)
def test_a_wrong_id_token_is_refused(provider, root, fault, cause):
    said = provider.knows("jon", "staff", faulty=fault).sign_in()
    assert said.startswith("The sign-in provider's answer cannot be used")
    assert cause in said
    assert user(root, "jon") is None


def test_a_refusal_at_the_provider_is_named(provider, root):
    kim = provider.knows("kim", "staff")
    callback = kim.at_provider(kim.leave().copy_set_param("prompt", "none"))
    assert kim.come_back(callback) == "The provider did not sign you in (login_required)."


def test_neither_a_header_nor_a_link_sends_anyone_elsewhere(provider, root):
    lea = provider.knows("lea", "staff")
    sent = lea.leave({"host": "else.example", "x-forwarded-host": "else.example"})
    assert sent.params["redirect_uri"] == f"{root.url}/auth/oidc/callback"
    for elsewhere in ("https://else.example", "//else.example", "/\\else.example", "/\t/else.example"):
        assert lea.leave(returnTo=elsewhere) == f"{root.url}/?sso=failed"
        assert lea.failure().startswith("returnTo")
    back = lea.http.get(lea.at_provider(lea.leave(returnTo="/audit?user=a%20b")))
    assert back.headers["location"] == "/audit?user=a%20b"


def test_undoing_a_deletion_restores_the_link(provider, root):
    visitor = provider.knows("max", "staff")
    id = visitor.sign_in().id
    asked = root.ask(call("delete_user", id=id))
    assert f"Unlink user {id} and the subject `max`" in asked
    root.ask(f"approve {code_in(asked)}")
    assert user(root, "max") is None
    root.api("POST", f"changes/{root.api('GET', 'changes')['items'][0]['id']}/undo")
    assert visitor.sign_in().id == id


def test_export_and_erasure_cover_the_link(provider, root, stack):
    ned = provider.knows("ned-subject", "staff", preferred_username="ned-name").sign_in()
    [link] = [record for record in exported(ned) if record["type"] == "identity"]
    assert (link["issuer"], link["subject"]) == (provider.url, "ned-subject")
    assert link["given"]["roles"] == ["oa-app/viewer"]
    change = root.api("GET", "changes")["items"][0]["id"]
    root.api("POST", f"users/{ned.id}/erasure", confirm="ned-name")
    wait_until_erased(root, ned.id)
    stored = repr(rows_of(stack, env=ENVIRONMENT))
    assert ("ned-subject" in stored, "ned-name" in stored) == (False, False)
    assert root.request("POST", f"/api/v1/changes/{change}/undo").status_code == 404


def test_a_provider_that_is_down_is_named_and_passwords_still_work(provider, root):
    ola = provider.knows("ola", "staff")
    callback = ola.at_provider(ola.leave())
    provider.stop()
    assert ola.come_back(callback).startswith("Deputy cannot reach the sign-in provider")
    assert ola.leave() == f"{root.url}/?sso=failed"
    Person.sign_in(root.url, "root", PASSWORD, ENVIRONMENT)
    provider.start()
    assert isinstance(provider.knows("ola", "staff").sign_in(), Person)


def test_a_super_user_links_and_unlinks_someone_on_the_users_page(console, provider, root):
    jack = root.add_user("jack")
    page = console.go("/access/users?key=jack")
    console.press("Single sign-on for jack")
    page.get_by_label("Subject at the provider").press_sequentially("jk")  # which also move between rows
    console.inspect("single-sign-on-link")
    console.press("Link")
    expect(page.get_by_role("dialog")).to_contain_text(provider.url)
    linked = provider.knows("jk", "staff").sign_in()
    assert linked.id == jack.id
    assert page.get_by_role("dialog").evaluate("e => e.scrollWidth <= e.clientWidth")

    console.press("Unlink")
    expect(page.get_by_label("Subject at the provider")).to_have_value("")
    assert not is_signed_in(linked)
