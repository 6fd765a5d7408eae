import json
import time

import jwt
import pytest
from playwright.sync_api import expect

from tests.support.people import PASSWORD, Person

pytestmark = pytest.mark.browser


def test_a_key_is_shown_once_with_settings_that_work_and_is_revoked(open_console, root, capsys):
    console = open_console(ann := root.add_user("ann"))
    page = console.go("/ai/memory")
    page.get_by_role("link", name="Ann").click()
    expect(page.get_by_text("You have no API keys.")).to_be_visible()
    console.inspect("account-empty")

    console.press("New key")
    expect(page.get_by_role("checkbox")).to_have_count(0)
    console.fill({"Name": "laptop"})
    page.get_by_label("Expires").select_option("In 7 days")
    console.press("Create")
    dialog = page.get_by_role("dialog", name="Your new key")
    expect(dialog).to_be_visible()
    key, program = dialog.locator("pre").all_inner_texts()
    exec(program, {})
    assert capsys.readouterr().out.strip() == ann.ask("Hello").strip()
    console.inspect("account-key")
    console.press("SillyTavern", dialog)
    expect(dialog.locator("pre")).to_have_text([key, f"{root.url}/v1", key, "assistant"])
    console.press("Done")
    expect(page.get_by_role("cell", name="laptop")).to_be_visible()
    assert key not in page.content()
    [stored] = ann.api("GET", "keys")["items"]
    assert round((stored["expiresAt"] - stored["createTime"]) / 86400) == 7
    console.inspect("account")

    console.press("Revoke")
    console.press("Revoke", page.get_by_role("dialog"))
    expect(page.get_by_text("You have no API keys.")).to_be_visible()
    assert Person(root.url, key).request("GET", "/v1/models").status_code == 401


def test_a_super_user_makes_a_front_ends_key(console, root):
    root.wolf("POST", "user", username="ann", nickname="Ann", email="ann@example.com")
    page = console.go("/account")
    console.press("New key")
    console.fill({"Name": "open-webui"})
    page.get_by_label("Expires").select_option("Never")
    page.get_by_label("For a front end").check()
    console.inspect("account-new-key")
    console.press("Create")
    lines = page.get_by_role("dialog").get_by_text("OPENAI_API_KEY").inner_text().splitlines()
    given = dict(line.split("=", 1) for line in lines)
    claims = {"email": "ann@example.com", "exp": time.time() + 60}
    secret = jwt.Key.load(given["FORWARD_USER_INFO_HEADER_JWT_SECRET"].encode(), "HS256")
    forwarded = {"X-OpenWebUI-User-Jwt": jwt.encode(claims, secret, "HS256")}
    assert Person(root.url, given["OPENAI_API_KEY"]).ask("Hello", extra_headers=forwarded)
    assert root.api("GET", "keys")["items"][0]["expiresAt"] is None


def test_someone_changes_their_password_takes_their_data_and_signs_out(open_console, root):
    console = open_console(ann := root.add_user("ann"))
    page = console.go("/account")
    console.press("Change password")
    console.fill(
        {"Current password": "wrong", "New password": "a-new-one", "New password again": "a-new-two"}
    )
    console.press("Save")
    expect(page.get_by_role("alert")).to_have_text("The two new passwords differ.")
    console.fill({"New password again": "a-new-one"})
    with console.refused(403):
        console.press("Save")
    expect(page.get_by_role("alert")).to_have_text("Old password is incorrect.")
    console.inspect("account-password")
    console.fill({"Current password": PASSWORD})
    console.press("Save")
    expect(page.get_by_text("Password changed")).to_be_visible()
    Person.sign_in(root.url, "ann", "a-new-one", root.environment)

    with page.expect_download() as download:
        console.press("Download my data")
    kinds = [json.loads(line)["type"] for line in download.value.path().read_text().splitlines()]
    assert (download.value.suggested_filename, kinds[:2], kinds[-1]) == (
        "deputy-ann.jsonl",
        ["start", "profile"],
        "end",
    )

    page.get_by_role("combobox", name="Theme").select_option("Dark")
    page.get_by_role("combobox", name="Language").select_option("日本語")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    console.press("サインアウト")
    expect(page.get_by_role("heading", level=1)).to_have_text("Deputy にサインイン")
    assert ann.request("GET", "/api/v1/keys").status_code == 401


def test_an_expired_session_asks_for_the_password_and_loses_nothing_typed(console, root):
    page = console.go("/ai/memory")
    console.press("Add a memory")
    console.fill({"What to remember": "A long thought"})
    page.wait_for_load_state("networkidle")
    root.wolf("POST", "user/logout")
    with console.refused(401):
        console.press("Save")
    asking = page.get_by_role("dialog", name="Sign in again to go on")
    expect(asking.get_by_label("Username")).to_have_value("root")
    console.inspect("session-expired")
    page.keyboard.press("Escape")
    console.fill({"Password": PASSWORD})
    page.keyboard.press("Enter")
    expect(asking).to_have_count(0)
    expect(page.get_by_label("What to remember")).to_have_value("A long thought")
    console.press("Save")
    expect(page.get_by_role("region", name="Preferences")).to_contain_text("A long thought")
