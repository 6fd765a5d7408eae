"""The console's tables in Chromium, at 100 rows and at 100,000, and a long conversation."""

import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import expect
from rich.table import Table

from tests.browser.console import Console, chromium
from tests.support.people import Person
from tests.support.rows import rows_of
from tests.support.stack import deputy_up, scripted_model

SIZES = (100, 100_000)
ROUNDS = 5
PATHS = {"resource": "resources", "permission": "roles/permissions", "role": "roles", "user": "users"}
STEPS = ("Open", "Next page", "Last page", "Sort", "Search")
# Timed in the page, from the click or the keystroke until other rows have been painted.
TIMED = """async ({ path, selector, text }) => {
    const rows = () => document.querySelector("tbody")?.textContent;
    const [before, element, started] = [rows(), document.querySelector(selector), performance.now()];
    if (path) history.pushState(null, "", path);
    else if (text) {
        element.value = text;
        element.dispatchEvent(new Event("input"));
    } else element.click();
    while (!rows() || rows() === before) {
        if (performance.now() - started > 30_000) throw new Error(`${path ?? selector} changed nothing`);
        await new Promise(requestAnimationFrame);
    }
    await new Promise(requestAnimationFrame);
    return performance.now() - started;
}"""


def milliseconds(window, kind, size):
    """Each round loads the console afresh, so that no answer comes from its cache."""
    actions = [
        {"path": f"/access/{PATHS[kind]}?app=legacy-app"},
        {"selector": '[aria-label="Next page"]'},
        {"selector": '[aria-label="Last page"]'},
        {"selector": "th button"},
        {"selector": "[type=search]", "text": str(size // 4 + 17)},  # which few rows match, so all are read
    ]
    rounds = []
    for _ in range(ROUNDS):
        page = window.go("/access/none")
        page.get_by_role("heading", level=1).wait_for()
        rounds.append([page.evaluate(TIMED, action) for action in actions])
    return [*map(statistics.median, zip(*rounds, strict=True))]


FRAME_GAPS = """async () => {
    const gaps = [];
    for (let last = await new Promise(requestAnimationFrame); gaps.length < 300; ) {
        const now = await new Promise(requestAnimationFrame);
        gaps.push(now - last);
        last = now;
    }
    return gaps;
}"""


def frame_gaps(window, root, length):
    """While 100 words a second are added to a conversation that is shown whole."""
    id = root.api("POST", "ai/conversations")["id"]
    for n in range(length):
        text = f"Message **{n}**, with `code`.\n\n- Some earlier talk.\n- Some more of it."
        root.api("POST", f"ai/conversations/{id}/messages", role=("user", "assistant")[n % 2], content=text)
    page = window.go(f"/ai/chat/{id}")
    for shown in range(100, length, 100):
        expect(page.get_by_role("article")).to_have_count(shown)
        page.get_by_text("Show earlier messages").click()
    expect(page.get_by_role("article")).to_have_count(length)
    page.get_by_role("textbox").fill("@tokens 3000\n@pace 10")
    page.keyboard.press("Enter")
    expect(page.locator(".chat-draft")).to_contain_text("w10 ")
    gaps = page.evaluate(FRAME_GAPS)
    page.get_by_label("Stop", exact=True).click()
    return (
        f"{length} messages: frames came every {statistics.mean(gaps):.1f} ms, and {max(gaps):.0f} at worst."
    )


def bench_console(_, console):
    table = Table("Milliseconds, the median of five", *STEPS, box=None)
    with (
        tempfile.TemporaryDirectory() as folder,
        scripted_model() as model,
        deputy_up(Path(folder, "deputy"), **model.settings) as stack,
        chromium() as browser,
    ):
        for size in SIZES:
            root = Person.sign_in(stack.url).add_environment()
            with stack.mongo() as client:
                for kind in PATHS:
                    client.deputy_toolrunner[f"{kind}s"].insert_many(
                        {"env": root.environment} | row for row in rows_of(kind, size)
                    )
            window = Console(browser, stack.url, root)
            for kind in PATHS:
                table.add_row(f"{size:,} {kind}s", *(f"{ms:.0f}" for ms in milliseconds(window, kind, size)))
            assert window.errors == []
        for length in (10, 500):
            console.print("Streaming after", frame_gaps(window, root, length))
    console.print(table, "A search includes the 200 ms that the console waits for typing to pause.", sep="\n")
