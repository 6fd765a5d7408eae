import pytest
from playwright.sync_api import expect

from tests.support.definitions import agent_with, apply, declare
from tests.support.people import Person, call

pytestmark = pytest.mark.browser


def card(page, text):
    return page.get_by_role("article").filter(has_text=text)


def test_a_delete_is_approved_and_undone_and_another_is_rejected(console, root):
    page = console.go("/ai/approvals")
    expect(page.get_by_text("Nothing is waiting.")).to_be_visible()
    console.inspect("approvals-empty")

    root.grant(ann := root.add_user("ann"), "viewer")
    root.ask(call("delete_role", appID="oa-app", id="editor"))
    root.ask(call("delete_user", id=ann.id))
    page.reload()
    role, user = card(page, "Delete role"), card(page, "Delete user")
    expect(page.get_by_role("link", name="Approvals")).to_have_text("Approvals2")
    console.press("Reject", user)
    console.fill({"Reason": "<b>She stays</b>"})
    console.inspect("approvals-reject")
    console.press("Reject", page.get_by_role("dialog"))
    expect(user.get_by_role("blockquote")).to_have_text("<b>She stays</b>")
    console.press("Approve", role)
    expect(role).to_contain_text("Approved by root")
    expect(page.get_by_role("link", name="Approvals")).to_have_text("Approvals")
    assert "editor" not in root.ids("role")

    console.press("Decided")
    expect(page.get_by_role("row")).to_contain_text(["Status", "Rejected", "Done"])
    console.inspect("approvals-decided")
    page.get_by_role("button", name="Delete role").click()
    console.press("Undo")
    console.press("Undo", page.get_by_role("dialog", name="Undo these changes?"))
    expect(role.get_by_role("status")).to_contain_text("Create role editor")
    expect(role.get_by_role("button", name="Undo")).to_have_count(0)
    assert "editor" in root.ids("role")
    console.inspect("approvals-undone")


def test_a_plan_shows_its_diff_and_is_asked_again_when_its_effect_has_changed(console, root):
    root.grant(root.add_user("ann"), "viewer")
    root.ask(call("update_role", appID="oa-app", id="viewer", name="Readers", permIDs=["delete_user"]))
    page = console.go("/ai/approvals")
    change = card(page, "Change role")
    shifts = change.get_by_role("list", name="Who gains").get_by_role("listitem")
    expect(shifts).to_have_text(["1 gains delete_user oa-app ann", "1 loses read_document oa-app ann"])
    expect(change.locator("del")).to_have_text(["Viewer", "read_document"])
    expect(change.locator("ins")).to_have_text(["Readers", "delete_user"])

    root.grant(root.add_user("bob"), "viewer")
    with console.refused(409):
        console.press("Approve")
    expect(change.get_by_role("alert")).to_contain_text("The data has changed")
    expect(shifts.first).to_have_text("2 gain delete_user oa-app ann, bob")
    console.inspect("approvals")
    console.press("Approve")
    expect(change).to_contain_text("Approved by root")


def test_a_new_password_is_shown_once(console, root):
    root.ask(call("reset_user_password", id=root.add_user("ann").id))
    page = console.go("/ai/approvals")
    console.press("Approve")
    console.press("Show the new password")
    Person.sign_in(root.url, "ann", page.locator(".copyable").inner_text().strip(), root.environment)
    console.inspect("approvals-password")
    console.press("Hide")
    expect(page.get_by_role("article").get_by_role("button")).to_have_count(0)


def test_only_someone_who_may_decide_is_offered_it(open_console, console, operator, root):
    tool = declare("Actions", "send", type="api", target=f"{root.url}/healthz", params=["note"])
    apply(operator, tool | agent_with("action_send"), environment=root.environment)
    root.grant(ann := root.add_user("ann", apps=["deputy"]), permissions=["ai:author"], app="deputy")
    ann.ask(call("action_send", note="![x](/x) <i>hi</i>"), model="helper")
    ann.ask(
        call("create_object", name="invoice", label="Invoice", fields=[{"name": "total"}]), model="builder"
    )

    hers = open_console(ann).go("/ai/approvals")
    expect(card(hers, "Waiting for an approver").get_by_role("button")).to_have_text(["Withdraw"])
    expect(card(hers, "needs your confirmation").get_by_role("button")).to_have_text(["Approve", "Reject"])

    page = console.go("/ai/approvals")
    outside = card(page, "Waiting for ann to confirm")
    expect(outside.get_by_role("listitem")).to_contain_text("![x](/x) <i>hi</i>")
    expect(outside.get_by_role("button")).to_have_count(0)
    expect(page.get_by_role("link", name="Approvals")).to_have_text("Approvals1")
    page.get_by_text("Changes (").click()
    outside.get_by_text("Tool calls (1)").click()
    expect(card(page, "needs your approval").locator("ins").filter(has_text="Invoice").last).to_be_visible()
    console.inspect("approvals-definition")
    console.press("Approve")
    expect(card(page, "invoice")).to_contain_text("Approved by root")
    assert [item["name"] for item in root.api("GET", "objects")["items"]] == ["invoice"]


def test_a_memory_is_added_edited_and_deleted(open_console, root):
    console = open_console(ann := root.add_user("ann"))
    page = console.go("/ai/memory")
    expect(page.get_by_text("No memories yet.")).to_be_visible()
    console.inspect("memory-empty")

    ann.wolf("POST", "ai-chat/memory", category="knowledge", content="The OA system's appID is oa-app")
    ann.wolf("POST", "ai-chat/memory", category="pattern", content="Reviews the editors every Monday")
    console.press("Add a memory")
    console.fill({"What to remember": "x" * 1001})
    with console.refused(400):
        console.press("Save")
    expect(page.get_by_role("alert")).to_contain_text("over 1000 characters")
    expect(page.get_by_label("What to remember")).to_have_value("x" * 1001)
    console.fill({"What to remember": "Likes <b>tables</b>"})
    console.inspect("memory-add")
    console.press("Save")
    preferences, decisions = (
        page.get_by_role("region", name=name) for name in ("Preferences", "Past decisions")
    )
    expect(preferences).to_contain_text("Likes <b>tables</b>Written by you")
    console.inspect("memory")

    console.press("Edit", preferences)
    console.fill({"What to remember": "Chose lists"})
    page.get_by_label("Category").select_option("Past decisions")
    console.press("Save")
    expect(decisions).to_contain_text("Chose lists")
    expect(preferences).to_have_count(0)

    console.press("Delete", decisions)
    console.press("Delete", page.get_by_role("dialog"))
    expect(decisions).to_have_count(0)
    assert ann.wolf("GET", "ai-chat/memories")["total"] == 2
