import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.support.definitions import apply, declare, shared
from tests.support.people import call

pytestmark = pytest.mark.browser

DESK = (
    declare("Objects", "ticket", fields=[{"name": "subject", "required": True}])
    | declare("Actions", "open", type="record", objectName="ticket", mode="create", params=["subject"])
    | declare("Skills", "tickets", tools=["action_open"], triggerPhrases=["Open a ticket"])
    | declare("Agents", "support", skills=["tickets"], description="Opens and finds tickets.")
    | declare("Agents", "billing")
    | declare("Apps", "desk", defaultAgent="support", objects=["ticket"])
    | shared(greeter=[{"type": "StaticResponse", "content": "Hello from a **workflow**."}])
)
RICH = """Here are the roles of `oa-app`:

| Role | Permissions |
|---|---|
| viewer | read_document |
| editor | read_document, write_document |

```mermaid
graph LR
  ann --> editor --> write_document
```
"""
WATCH = """() => {
    const seen = (window.seen = { outside: 0, batches: 0, frames: 0 });
    const draft = document.querySelector(".chat-draft");
    const tick = () => { seen.frames++; requestAnimationFrame(tick) };
    tick();
    new MutationObserver((changes) => {
        seen.batches++;
        seen.outside += changes.filter(({ target }) => target.isConnected && !draft.contains(target)).length;
    }).observe(document.body, { subtree: true, childList: true, characterData: true, attributes: true });
}"""
GAP = "e => e.scrollHeight - e.scrollTop - e.clientHeight"


def box(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def say(page, text):
    box(page).fill(text)
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    box(page).press("Enter")


def answer(page):
    return page.get_by_role("log").locator(".markdown").last


def add(person, id, role, content):
    person.api("POST", f"ai/conversations/{id}/messages", role=role, content=content)


def test_a_chat_shows_its_tools_and_cost_and_can_be_renamed_and_deleted(console, root):
    page = console.go("/")
    console.press("List the applications in a table")
    expect(box(page)).to_have_value("List the applications in a table")
    console.inspect("chat-empty")

    box(page).fill("@say Applications")
    box(page).press("Shift+Enter")
    box(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    page.keyboard.insert_text("please")
    expect(box(page)).to_have_value("@say Applications\nplease")
    box(page).press("Enter")
    expect(page.get_by_role("log")).to_contain_text(re.compile(r"\d+ tokens in, \d+ out.*\$0\.0"))
    id = int(page.url.rpartition("/")[2])
    [*_, last] = root.api("GET", f"ai/conversations/{id}")["messages"]
    expect(page.get_by_role("link", name="Timeline")).to_have_attribute(
        "href", f"/build/runs/{last['run_id']}"
    )

    row = page.get_by_role("navigation", name="Chats").get_by_role("listitem")
    row.hover()
    console.press("Auto-rename", row)
    expect(page.get_by_role("heading", level=1)).to_have_text("Applications")
    console.press("Rename", row)
    console.fill({"Title": "Roles of <b>oa-app</b>"})
    console.inspect("chat-rename")
    page.keyboard.press("Enter")
    expect(row).to_have_text("Roles of <b>oa-app</b>")

    say(page, call("list_applications", limit=7) + "@say There are two.")
    expect(page.get_by_role("link", name="Timeline")).to_have_count(2)
    add(root, id, "user", "Show me the roles, and draw them.")
    add(root, id, "assistant", RICH)
    page.reload()
    expect(page.get_by_role("cell", name="viewer")).to_be_visible()
    page.locator("summary", has_text="list_applications").click()
    expect(page.locator(".chat-tool pre")).to_contain_text(['"limit": 7', '"legacy-app"'])
    expect(page.locator("summary", has_text="list_applications")).to_be_in_viewport()
    console.inspect("chat")

    row.hover()
    console.press("Delete", row)
    console.press("Delete", page.get_by_role("dialog"))
    expect(page.get_by_role("heading", level=1)).to_have_text("New chat")
    expect(row).to_have_count(0)


def test_an_answer_outlasts_another_page_and_a_reload_until_it_is_stopped(console):
    page = console.go("/ai/chat")
    say(page, "@tokens 3000\n@pace 20")
    expect(answer(page)).to_contain_text("w0 w1")
    page.get_by_role("link", name="New chat").click()
    expect(page.get_by_role("log")).to_have_count(0)
    page.get_by_role("link", name="@tokens 3000").click()
    expect(answer(page)).to_contain_text("w0 w1")
    page.reload()
    expect(page.locator(".chat-question")).to_have_text("@tokens 3000 @pace 20")
    expect(answer(page)).to_contain_text("w0 w1")
    expect(answer(page)).to_contain_text(f"w{len(answer(page).inner_text().split()) + 10} ")
    console.press("Stop")
    expect(page.get_by_text("Stopped", exact=True)).to_be_visible()
    words = answer(page).inner_text().split()
    assert words == [f"w{number}" for number in range(len(words))]
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_held_call_is_a_card_and_the_answer_goes_on_after_the_decision(console, root):
    page = console.go("/ai/chat")
    say(page, call("delete_role", appID="oa-app", id="viewer") + "@say The role is gone.")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    page.reload()
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    expect(page.get_by_role("log")).not_to_contain_text("To go ahead")
    console.inspect("chat-approval")
    console.press("Approve")
    expect(answer(page)).to_have_text("The role is gone.")
    expect(page.locator(".chat-tool")).to_contain_text("Done")
    assert root.ids("role") == ["admin", "editor"]

    say(page, call("delete_role", appID="oa-app", id="editor") + "@say It stays.")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    [plan] = root.api("GET", "ai/pending-actions", status="pending")["items"]
    root.api("POST", f"ai/pending-actions/{plan['id']}/reject")  # as from another window
    expect(answer(page)).to_have_text("It stays.")


def test_what_goes_wrong_is_said_and_loses_no_text(console):
    page = console.go("/ai/chat")
    with console.refused(502):
        say(page, "@fail 401")
    expect(page.locator(".failure")).to_have_count(1)
    expect(box(page)).to_have_value("@fail 401")

    refusal = {"error": {"message": "Too many turns.", "code": "ERR_RATE_LIMITED"}}
    page.route("**/api/v1/ai/chat", lambda route: route.fulfill(status=429, json=refusal))
    with console.refused(429):
        say(page, "Keep this.")
    expect(page.get_by_role("alert")).to_have_text("Too many turns.")
    expect(box(page)).to_have_value("Keep this.")
    console.inspect("chat-failed")

    events = [{"type": "start", "runId": "r"}, {"type": "text", "delta": "Void"}, {"type": "restart"}]
    body = "".join(f"data: {json.dumps(e)}\n\n" for e in [*events, {"type": "text", "delta": "Afresh"}])
    page.route("**/api/v1/ai/chat", lambda route: route.fulfill(body=body))
    page.route("**/ai/conversations/*", lambda _: None)  # unanswered, so that the draft stays
    say(page, "Once more.")
    expect(answer(page)).to_have_text("Afresh")

    unready = {"items": [{"name": "assistant", "kind": "agent", "configured": False}], "total": 1}
    page.route("**/ai/models", lambda route: route.fulfill(json=unready))
    console.go("/ai/chat")
    expect(page.get_by_role("alert")).to_contain_text("No model is configured")


def test_agents_and_workflows_are_picked_and_the_panel_asks_the_apps_own(console, root, operator, model):
    apply(operator, DESK, environment=root.environment)
    page = console.go("/ai/chat?agent=support")
    expect(page.get_by_role("list", name="Examples")).to_have_text("Open a ticket")
    page.get_by_label("Agent or workflow").select_option(label="greeter")
    say(page, "Hi")
    expect(answer(page).locator("strong")).to_have_text("workflow")

    console.go("/apps/desk/ticket")
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    page.keyboard.press("Control+j")
    panel = page.get_by_role("complementary", name="Ask")
    expect(panel.locator(".chat-context")).to_contain_text("desk › ticket")
    expect(panel.get_by_role("button", name="Open a ticket")).to_be_visible()
    expect(box(panel)).to_be_focused()
    console.inspect("panel-empty")
    say(panel, call("action_open", subject="Printer on fire") + "@say I opened it.")
    expect(page.get_by_role("main")).to_contain_text("Printer on fire")
    expect(answer(panel)).to_have_text("I opened it.")
    assert root.api("GET", "ai/conversations")["items"][0]["agent_id"] == "support"
    assert re.search("objectName.{1,9}ticket", model.requests()[0]["messages"][0]["content"])
    console.inspect("panel")

    page.get_by_role("link", name="AI Assistant").click()
    expect(panel.locator(".chat-context")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(panel).to_have_count(0)
    page.keyboard.press("Control+j")
    expect(answer(panel)).to_have_text("I opened it.")


def test_in_a_long_chat_only_the_draft_changes_and_the_reader_keeps_their_place(console, root):
    ids = [root.api("POST", "ai/conversations", title=f"Chat {n}")["id"] for n in range(31)]
    with ThreadPoolExecutor(8) as pool:
        [*pool.map(lambda n: add(root, ids[-1], ("user", "assistant")[n % 2], f"Note *{n}*"), range(500))]
    page = console.go(f"/ai/chat/{ids[-1]}")
    turns, scroller = page.get_by_role("article"), page.locator(".chat-scroller")
    console.press("Show more")
    expect(page.get_by_role("link", name=re.compile(r"^Chat \d+"))).to_have_count(31)
    expect(turns.last).to_be_in_viewport()
    for shown in range(100, 500, 100):
        expect(turns).to_have_count(shown)
        page.get_by_text("Show earlier messages").click()
        expect(turns).to_have_count(shown + 100)
        expect(turns.nth(100)).to_be_in_viewport()

    say(page, "@tokens 9000\n@pace 3")
    draft = page.locator(".chat-draft")
    expect(draft).to_contain_text("w50 ")
    page.evaluate(WATCH)
    expect(draft).to_contain_text(f"w{len(draft.inner_text().split()) + 400} ")
    seen = page.evaluate("seen")
    assert (seen["outside"], 0 < seen["batches"] <= seen["frames"]) == (0, True)
    page.wait_for_function(f"e => ({GAP})(e) < 2", arg=scroller.element_handle())

    scroller.hover()
    page.mouse.wheel(0, -600)
    expect(page.get_by_label("Go to the latest message")).to_be_visible()
    expect(draft).to_contain_text(f"w{len(draft.inner_text().split()) + 100} ")
    assert scroller.evaluate(GAP) > 500
    page.get_by_label("Go to the latest message").click()
    page.get_by_label("Stop", exact=True).click()
    expect(page.get_by_text("Stopped", exact=True)).to_be_in_viewport()


def test_an_unsent_message_outlasts_a_look_at_another_page(console):
    page = console.go("/ai/chat")
    box(page).fill("Half a thought")
    page.get_by_role("link", name="Memory").click()
    expect(box(page)).to_have_count(0)
    page.get_by_role("link", name="AI Assistant").click()
    expect(box(page)).to_have_value("Half a thought")
