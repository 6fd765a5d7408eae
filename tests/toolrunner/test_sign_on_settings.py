import subprocess
import sys

import pytest

from deputy.faults import Fault, StartupError
from deputy.oidc_settings import OidcSettings
from deputy_toolrunner.sign_on.claims import GOOGLE, person_in
from tests.support.people import Person

LEAST = {
    "issuer": "https://id.example",
    "client_id": "deputy",
    "public_url": "https://d.example",
    "admit": "*",
}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"issuer": "http://id.example"}, "ISSUER .* an https URL"),
        ({"issuer": ""}, "CLIENT_ID .* needs DEPUTY_OIDC_ISSUER"),
        ({"client_id": ""}, "CLIENT_ID .* not set"),
        ({"public_url": ""}, "PUBLIC_URL .* not set"),
        ({"public_url": "https://d.example/deputy"}, "PUBLIC_URL .* no path"),
        ({"admit": ""}, "ADMIT .* nobody could sign in"),
        ({"admit": "example.com"}, "ADMIT .* @DOMAIN"),
        ({"groups": "staff=wiki/reader"}, "GROUPS .* JSON"),
        ({"groups": '{"staff": ["reader"]}'}, "GROUPS .* 'reader' is not APPLICATION/ROLE"),
    ],
)
def test_a_bad_or_missing_setting_is_named(monkeypatch, change, complaint):
    for name, value in (LEAST | change).items():
        monkeypatch.setenv(f"DEPUTY_OIDC_{name.upper()}", value)
    with pytest.raises(StartupError, match=f"^DEPUTY_OIDC_{complaint}"):
        OidcSettings.load()


@pytest.mark.parametrize(
    ("name", "claims"),
    [
        ("groups", {"groups": "staff"}),
        ("realm_access.roles", {"realm_access": {"roles": ["staff", {"odd": 1}]}}),
        ("https://acme.example/groups", {"https://acme.example/groups": ["staff"]}),
    ],
)
def test_groups_are_found_where_providers_put_them(name, claims):
    settings = OidcSettings(**LEAST, groups_claim=name, groups={"staff": [], "sta": []})
    assert person_in({"sub": "1"} | claims, settings).groups == ["staff"]


def test_at_google_a_domain_admits_only_the_accounts_that_it_manages():
    settings = OidcSettings(**LEAST | {"issuer": GOOGLE, "admit": "@acme.example"})
    claims = {"sub": "1", "email": "ann@acme.example", "email_verified": True}
    assert not person_in(claims, settings).is_admitted
    assert person_in(claims | {"hd": "acme.example"}, settings).is_admitted


def test_an_unverified_email_is_dropped_and_a_bad_name_is_refused():
    person = person_in({"sub": "1", "email": "ann@acme.example"}, OidcSettings(**LEAST))
    assert (person.username, person.email) == ("1", None)
    with pytest.raises(Fault, match=r"username .* line breaks"):
        person_in({"sub": "1", "preferred_username": "a\nb"}, OidcSettings(**LEAST))


def test_it_is_off_until_it_is_set_up(stack):
    stranger = Person(stack.url)
    assert stranger.wolf("GET", "user/loginOptions")["oidc"]["supported"] is False
    assert "not set up here" in stranger.request("POST", "/api/v1/auth/oidc/begin").text


def test_authlib_is_not_loaded_at_start():
    script = "import sys, deputy_toolrunner.main as m; m.build_catalog(); sys.exit('authlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
