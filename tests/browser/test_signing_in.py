import pytest
from playwright.sync_api import expect

from tests.support.people import PASSWORD
from tests.support.stack import eventually

pytestmark = pytest.mark.browser


def test_a_wrong_password_is_named_and_the_right_one_lets_you_in(open_console, root):
    console = open_console()
    page = console.go("/account")
    page.get_by_text("Another environment").click()
    console.fill({"Username": "root", "Password": "wrong", "Environment": root.environment})
    with console.refused(401):
        console.press("Sign in")
    expect(page.get_by_role("alert")).to_have_text("The username or the password is wrong.")
    console.inspect("sign-in")

    console.fill({"Password": PASSWORD})
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation", name="Menu")).to_contain_text(root.environment)
    assert page.url.endswith("/account")
    assert page.evaluate("document.cookie + JSON.stringify([localStorage, sessionStorage])") == "[{},{}]"
    [cookie] = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
    console.inspect("signed-in")


@pytest.mark.parametrize(("locale", "title"), [("zh-CN", "登录 Deputy"), ("ja", "Deputy にサインイン")])
def test_the_browsers_language_is_used_until_another_is_chosen(open_console, locale, title):
    page = open_console(locale=locale).go("/")
    expect(page.get_by_role("heading")).to_have_text(title)
    page.get_by_role("combobox").first.select_option("English")
    page.reload()
    expect(page.get_by_role("heading")).to_have_text("Sign in to Deputy")


def test_going_back_after_signing_out_shows_nothing_of_yours(open_console, root):
    console = open_console(root.add_user("ann"))
    for path, title in (("/ai/memory", "Memory"), ("/account", "Account")):
        expect(console.go(path).get_by_role("heading", level=1)).to_have_text(title)
    page = console.page
    console.press("Sign out")
    for path in ("/account", "/ai/memory"):
        expect(page.get_by_role("heading", level=1)).to_have_text("Sign in to Deputy")
        page.evaluate("history.back()")
        expect(page).to_have_url(path)
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in to Deputy")


def test_a_save_after_the_session_ended_keeps_its_text_until_you_are_back(open_console, root):
    ann = root.add_user("ann")
    console = open_console(ann)
    page = console.go("/ai/memory")
    console.press("Add a memory")
    text = page.get_by_role("dialog").get_by_role("textbox").first
    text.fill("I like tables.")
    ann.wolf("POST", "user/logout")
    eventually(lambda: ann.request("GET", "/wolf/ai-chat/memories").status_code == 401)
    with console.refused(401):
        console.press("Save")
    console.fill({"Password": PASSWORD})
    console.press("Sign in")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("You were signed out.")
    console.press("Save")
    expect(page.get_by_role("listitem")).to_contain_text("I like tables.")


def test_a_window_follows_whoever_signed_in_beside_it(console, root):
    page, bob = console.go("/account"), root.add_user("bob")
    expect(page.get_by_role("navigation", name="Menu")).to_contain_text("Recent changes")
    page.context.add_cookies([{"name": "deputy_session", "value": bob.token, "url": root.url}])
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.get_by_role("navigation", name="Menu")).to_contain_text("Bob")
