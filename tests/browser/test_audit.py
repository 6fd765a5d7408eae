import csv
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from deputy_cli import audit

pytestmark = pytest.mark.browser


def download(console, button):
    with console.page.expect_download() as saving:
        console.press(button)
    return saving.value.path()


def rows_in(file):
    return [*csv.DictReader(file.read_text("utf-8-sig").splitlines())]


def test_the_log_is_filtered_and_exported_and_a_refusal_is_explained(open_console, root):
    console = open_console(root, timezone_id="Pacific/Kiritimati")
    page = console.go("/audit/log")
    expect(page.get_by_text("This log has no entries")).to_be_visible()
    console.inspect("log-empty")
    root.use_tool("list_roles", appID="oa-app")
    root.add_rule("/docs", "read_document")
    root.add_rule("/users", "delete_user")
    root.grant(root.add_user("=米"), "viewer")
    member = root.in_app("=米")
    assert [member.check(path) for path in ("/docs/1", "/docs/2", "/users/7?a=1&b")] == [200, 200, 403]
    root.log("oa-app", 3)
    root.log("ai-agent")

    page.reload()
    page.get_by_role("row", name="list_roles").get_by_role("button").click()
    expect(page.get_by_role("dialog")).to_contain_text('"id": "viewer"')
    console.inspect("log-entry")
    page.keyboard.press("Escape")
    page.get_by_role("combobox", name="Log").fill("oa")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row")).to_have_count(4)
    console.inspect("log")
    there = datetime.now(UTC) + timedelta(hours=14)
    console.fill({"From": f"{there + timedelta(minutes=5):%Y-%m-%dT%H:%M}"})
    expect(page.get_by_text("Nothing matches.")).to_be_visible()
    console.fill({"From": f"{there - timedelta(minutes=5):%Y-%m-%dT%H:%M}", "Status": "403"})
    expect(page.get_by_role("row")).to_have_count(2)
    [row] = rows_in(download(console, "Export CSV"))
    assert (row["username"], row["status"], row["permID"]) == ("'=米", "403", "delete_user")

    page.get_by_role("row", name="403").get_by_role("button").click()
    page.get_by_role("link", name="Why was this refused?").click()
    expect(page.get_by_text("The rule needs delete_user, which =米 does not hold.")).to_be_visible()
    expect(page.get_by_label("Path")).to_have_value(row["resName"])
    console.inspect("explain")
    console.fill({"Path": "/docs/1"})
    console.press("Explain")
    expect(page.get_by_role("heading", name="Allowed")).to_be_visible()


def test_the_chain_verifies_here_and_offline_until_it_is_tampered_with(console, root, stack):
    root.log("rbac-console", 9)
    page = console.go("/audit/log/chain")
    expect(page.get_by_role("heading", name="The log verifies")).to_be_visible()
    console.inspect("chain")
    audit.verify(download(console, "Download the whole log"), page.locator("pre").nth(1).inner_text())
    with stack.mongo() as client:
        batch = client.deputy_audit.batches.find_one({"env": root.environment, "first": 1})
        edit = {"$set": {"rows": batch["rows"].replace(b"root", b"toor")}}
        client.deputy_audit.batches.update_one({"_id": batch["_id"]}, edit)
    console.press("Check again")
    expect(page.get_by_role("heading", name="The log does not verify")).to_be_visible()
    expect(page.get_by_text("entry 1 was edited")).to_be_visible()


def test_usage_is_charted_by_day_and_by_user_and_exported(console, root, stack):
    page = console.go("/audit/usage")
    expect(page.get_by_text("No usage in this period")).to_be_visible()
    console.inspect("usage-empty")
    root.add_user("mia").ask("@tokens 5")
    root.log("ai-chat")
    with stack.mongo() as client:
        today = client.deputy_audit.usage.find_one({"env": root.environment}, {"_id": False})
        client.deputy_audit.usage.insert_many(
            today
            | {
                "day": f"{datetime.now(UTC) - timedelta(n):%F}",
                "user": 1,
                "username": "root",
                "inputTokens": n % 7 * 900,
                "cost": n % 7 / 50,
            }
            for n in range(1, 40)
        )
    page.reload()
    expect(page.get_by_role("img", name="as a chart")).to_have_count(2)
    console.inspect("usage")
    page.get_by_label("Period").select_option("Last 7 days")
    expect(page.get_by_role("row")).to_have_count(8)
    page.get_by_label("Grouping").select_option("By user")
    expect(page.get_by_role("row", name="root")).to_contain_text("18,900")
    console.inspect("usage-by-user")
    assert [(row["username"], row["inputTokens"]) for row in rows_in(download(console, "Export CSV"))] == [
        ("root", "18900"),
        ("mia", "100"),
    ]
