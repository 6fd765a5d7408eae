import pytest
from playwright.sync_api import expect

from tests.support.people import PASSWORD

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
