import pytest
from playwright.sync_api import expect

from tests.support.people import Person
from tests.support.rows import rows_of

pytestmark = pytest.mark.browser


def pick(page, label, text, option=None):
    page.get_by_role("combobox", name=label, exact=True).last.fill(text)
    page.get_by_role("option", name=option or text).first.click()


def follow(page, *links):
    for name in links:
        page.get_by_role("link", name=name, exact=True).click()


def create(console, noun, fields, picks=()):
    expect(console.page.get_by_role("button", name=f"New {noun}")).to_be_visible()
    console.inspect(f"{noun}-empty")
    console.press(f"New {noun}")
    console.fill(fields)
    for label, text in picks:
        pick(console.page, label, text)
    if noun in ("user", "role", "resource"):  # which have every kind of control between them
        console.inspect(f"new-{noun}")
    console.press("Create")


def test_an_application_is_set_up_from_nothing_and_guards_a_path(console, root):
    for app in ("oa-app", "legacy-app"):
        root.wolf("DELETE", "application", id=app)
    page = console.go("/access/roles")
    expect(page.get_by_text("You have no application")).to_be_visible()
    follow(page, "Applications")
    create(console, "application", {"ID": "shop", "Name": "Shop", "Secret": "hush"})
    expect(page.get_by_role("row", name="Shop")).to_be_visible()
    console.inspect("applications")
    console.press("Secret of Shop")
    expect(page.get_by_role("dialog")).to_contain_text("hush")
    page.keyboard.press("Escape")
    follow(page, "Diagram")
    expect(page.get_by_text("Nobody to draw")).to_be_visible()
    console.inspect("diagram-empty")

    follow(page, "Roles and permissions", "Categories")
    create(console, "category", {"Name": "Orders"})
    expect(page.get_by_role("row", name="Orders")).to_be_visible()
    console.inspect("categories")
    follow(page, "Permissions")
    create(console, "permission", {"ID": "refund", "Name": "Refund <b>"}, [("Category", "ord")])
    expect(page.get_by_role("row", name="Refund <b>")).to_contain_text("Orders")
    follow(page, "Roles")
    create(console, "role", {"ID": "clerk", "Name": 'Clerk "A"'}, [("Permissions", "refund")])
    follow(page, "Resources")
    create(console, "resource", {"Path": "/refunds"}, [("Permission", "refund")])
    follow(page, "Users")
    create(console, "user", {"Username": "mia", "Display name": "Mia"}, [("Applications", "shop")])
    password = page.get_by_role("dialog", name="New password").locator("pre").inner_text()
    console.press("Close")
    mia = root.in_app("mia", "shop", password)
    assert mia.check("/refunds") == 403
    follow(page, "User roles")
    create(console, "grant", {}, [("User", "mia"), ("Roles", "clerk")])
    expect(page.get_by_role("row", name="mia")).to_contain_text("clerk")
    assert root.wolf("GET", "access/explain", appID="shop", username="mia", resName="/refunds")["allowed"]
    console.inspect("user-roles")

    console.press("New grant")
    pick(page, "User", "mia")
    console.press("Create")
    expect(page.get_by_role("alert")).to_contain_text("already has grants")
    console.press("Cancel")
    follow(page, "Applications", "Diagram")
    expect(page.get_by_role("img", name="Diagram")).to_be_visible()
    console.inspect("diagram")


def test_thousands_of_rows_are_paged_sorted_searched_and_picked_on_the_server(console, root, stack):
    with stack.mongo() as client:
        for kind in ("permission", "role", "resource"):
            client.deputy_toolrunner[f"{kind}s"].insert_many(
                {"env": root.environment, "createTime": 1790000000} | row for row in rows_of(kind, 3000)
            )
    page = console.go("/access/resources?app=oa-app")
    pick(page, "Application", "LEG")
    console.press("Last page")
    expect(page.get_by_text("of 3,000")).to_contain_text("2,976")
    console.inspect("resources")
    console.go("/access/roles")
    expect(page).to_have_url(f"{stack.url}/access/roles?app=legacy-app")
    console.press("Name")
    expect(page.get_by_role("row").nth(2)).to_contain_text("Role 100")
    page.get_by_role("searchbox").fill("role 2999")
    expect(page.get_by_role("row")).to_have_count(2)

    console.press("Role 2999")
    console.fill({"Name": "Another"})
    console.fill({"Name": "Role 2999"})
    page.get_by_role("combobox", name="Permissions").click()
    expect(page.get_by_role("listbox")).to_contain_text("2,980 more")
    console.inspect("picker")
    page.keyboard.press("Escape")
    page.keyboard.type("p2777\n")
    expect(page.get_by_role("button", name="Remove p2777")).to_be_visible()
    console.press("Remove p2999")
    with page.expect_request(lambda request: request.method == "PUT") as sent:
        console.press("Save")
    assert sent.value.post_data_json == {"appID": "legacy-app", "id": "r2999", "permIDs": ["p2777"]}


def test_a_refused_save_keeps_its_text_and_a_deletion_is_undone(console, root):
    root.grant(root.add_user("mia"), "editor")
    page = console.go("/access/roles?app=oa-app")
    console.press("Viewer")
    console.fill({"Name": "Editor", "Description": "Typed with care"})
    with console.refused(400):
        console.press("Save")
    expect(page.get_by_role("alert")).to_contain_text("There is already one role")
    expect(page.get_by_label("Description")).to_have_value("Typed with care")
    console.press("Cancel")
    console.press("Delete Viewer")
    console.press("Delete")
    expect(page.get_by_role("row")).to_have_count(3)
    console.inspect("roles")

    follow(page, "Permissions")
    console.inspect("permissions")
    console.press("Who holds write_document")
    expect(page.get_by_role("row", name="mia")).to_contain_text("the role editor")
    console.inspect("holders")
    follow(page, "Recent changes")
    console.inspect("changes")
    console.press("delete_role")
    expect(page.get_by_role("dialog")).to_contain_text("oa-app / viewer")
    console.inspect("change")
    console.press("Undo")
    expect(page.get_by_role("button", name="undo_change")).to_be_visible()
    assert "viewer" in root.ids("role")

    follow(page, "Users")
    console.inspect("users")
    console.press("Reset the password of mia")
    console.press("Reset")
    password = page.get_by_role("dialog", name="New password").locator("pre").inner_text()
    assert Person.sign_in(root.url, "mia", password, root.environment).token
    console.press("Close")
    expect(page.get_by_text(password)).to_have_count(0)


@pytest.mark.parametrize("tier", ["admin", None])
def test_people_are_offered_only_what_their_rights_allow(open_console, root, tier):
    console = open_console(root.add_user("ada", tier))
    console.page.add_init_script("localStorage.setItem('application', 'legacy-app')")  # someone else's
    page = console.go("/access/roles")
    expect(page.get_by_role("row")).to_have_count(4)
    for role, name in (
        ("button", "New role"),
        ("button", "Delete Viewer"),
        ("link", "Holders"),
        ("link", "Recent changes"),
    ):
        expect(page.get_by_role(role, name=name)).to_have_count(1 if tier else 0)
    follow(page, "Applications")
    expect(page.get_by_role("row").get_by_role("button").last).to_have_text("Oa-App")
    expect(page.get_by_role("row")).to_have_count(2)
    follow(page, "Users")
    console.press("ada")
    expect(page.get_by_role("dialog")).to_contain_text("oa-app")
    expect(page.get_by_role("button", name="Save").or_(page.get_by_text("New user"))).to_have_count(0)


def test_a_percent_sign_in_a_filter_stays_as_typed(console, root):
    root.add_rule("/a%20b", "ALLOW_ALL")
    root.add_rule("/a b", "DENY_ALL")
    page = console.go("/access/resources?app=oa-app")
    expect(page.get_by_role("row")).to_have_count(3)
    page.get_by_role("searchbox").fill("a%20b")
    expect(page.get_by_role("row")).to_have_count(2)
    expect(page.get_by_role("row").last).to_contain_text("ALLOW_ALL")
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("a%20b")
