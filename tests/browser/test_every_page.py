import pytest
from playwright.sync_api import expect

from tests.support.people import PASSWORD, Person

pytestmark = pytest.mark.browser
FIRST_LOAD_BYTES = 200_000


def test_the_first_load_is_small_and_leaves_out_diagrams_and_charts(console):
    requests = []
    console.page.on("requestfinished", lambda request: requests.append(request))
    page = console.go("/")
    expect(page.get_by_role("textbox")).to_be_editable()
    page.wait_for_load_state("networkidle")
    sizes = {request.url: request.sizes()["responseBodySize"] for request in requests}
    print(f"The first load is {sum(sizes.values()):,} bytes.")
    assert sum(sizes.values()) < FIRST_LOAD_BYTES, sizes
    assert [url for url in sizes if "worker" in url.lower() or "Usage" in url] == []


def test_the_pages_that_answer_questions_hold_up_in_an_empty_environment(open_console, operator):
    operator.api("POST", "environments", id="untouched", rootPassword=PASSWORD)
    console = open_console(Person.sign_in(operator.url, "root", PASSWORD, "untouched"))
    for link, tab in (
        ("Roles and permissions", "Holders"),
        ("Resources", "Why was this refused?"),
        ("Recent changes", ""),
    ):
        page = console.go("/account")
        for name in filter(None, (link, tab)):
            page.get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(tab or link)
        expect(page.locator(".empty")).to_be_visible()
        console.inspect(f"{page.url.rpartition('/')[2]}-empty")
