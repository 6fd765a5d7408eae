import pytest
from playwright.sync_api import expect

from deputy.workflows.snapshot import read_folder
from tests.support.definitions import apply, declare
from tests.support.stack import ROOT

pytestmark = pytest.mark.browser

HELPDESK = {
    p: text for p, text in read_folder(ROOT / "examples/helpdesk").files.items() if "Knowledge" not in p
}
DEAL = [
    {"name": "title", "required": True},
    {"name": "account", "type": "lookup", "reference": "account"},
    {"name": "tags", "type": "multiselect", "options": ["new", "renewal"]},
    {"name": "due", "type": "datetime"},
    {"name": "amount", "type": "number"},
    {"name": "signed", "type": "boolean", "required": True},
]
SALES = {
    **declare("Objects", "deal", fields=DEAL),
    **declare("Objects", "account", fields=[{"name": "company"}]),
    **declare("Apps", "sales", objects=["deal", "account"]),
}


def test_an_ordinary_user_works_on_their_own_tickets_and_asks_the_apps_agent(open_console, root):
    ann = root.add_user("ann")
    console = open_console(ann)
    page = console.go("/apps/helpdesk")
    expect(page.get_by_text("There is no such app")).to_be_visible()
    expect(page.get_by_role("heading", name="Apps")).to_have_count(0)
    apply(root, HELPDESK)
    root.api("POST", "data/ticket", subject="Not hers")
    page.reload()
    expect(page.get_by_text("No records yet")).to_be_visible()
    console.inspect("records-empty")

    console.press("New Ticket")
    console.fill({"Subject": "x" * 2001, "Details": "It drops every ten minutes.\nOnly on the train."})
    with console.refused(400):
        console.press("Create")
    expect(page.get_by_role("alert")).to_contain_text("at most 2,000 characters")
    console.fill({"Subject": "The <b>VPN</b> drops"})
    console.inspect("record-new")
    console.press("Create")
    console.press("The <b>VPN</b> drops")
    console.press("Edit")
    page.get_by_label("Priority").select_option("high")
    console.press("Save")
    expect(page.get_by_role("definition")).to_have_text(
        ["The <b>VPN</b> drops", "It drops every ten minutes. Only on the train.", "high", "open", ""]
    )
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    console.inspect("record")

    [ticket] = ann.api("GET", "data/ticket")["items"]
    page.keyboard.press("Control+j")
    page.get_by_role("textbox", name="Message").fill("@say I see it")
    with page.expect_request(lambda request: request.url.endswith("/chat")) as asked:
        page.keyboard.press("Enter")
    assert asked.value.post_data_json["context"] == {
        "appName": "helpdesk",
        "objectName": "ticket",
        "recordId": ticket["id"],
    }
    expect(page.get_by_role("complementary")).to_contain_text("First-line support")


def test_a_table_pages_sorts_and_searches_and_a_form_has_a_control_for_each_type(open_console, root):
    apply(root, SALES)
    acme = root.api("POST", "data/account", company="Acme")["id"]
    for n in range(26):
        root.api(
            "POST",
            "data/deal",
            title=f"Deal {n:02}",
            amount=n * 1250,
            signed=n % 2 == 0,
            account=acme,
            tags=["new"],
        )
    console = open_console(root, timezone_id="Asia/Tokyo")
    page = console.go("/ai/chat")
    page.get_by_role("link", name="Sales").click()
    first = page.locator("tbody tr").first
    expect(first).to_contain_text("Deal 25Acme")
    console.inspect("records")
    console.press("Amount")
    expect(first).to_contain_text("Deal 00")
    console.press("Next page")
    expect(page.get_by_text("26–26 of 26")).to_be_visible()
    console.fill({"Search": "07"})
    console.press("Deal 07")
    console.press("Delete")
    console.press("Delete", page.get_by_role("dialog"))
    expect(page.get_by_text("Nothing matches.")).to_be_visible()

    console.press("New Deal")
    console.fill({"Title": "Big one", "Due": "2030-01-31T09:00"})
    page.get_by_label("Account").select_option("Acme")
    page.get_by_label("renewal").check()
    console.inspect("record-types")
    console.press("Create")
    expect(page.get_by_role("dialog")).to_have_count(0)
    [made] = root.api("GET", "data/deal", search="big")["items"]
    assert [made[field["name"]] for field in DEAL] == [
        "Big one",
        acme,
        ["renewal"],
        "2030-01-31T00:00:00.000Z",
        None,
        False,
    ]
