"""One person's window on Open WebUI."""

import os
import re
from pathlib import Path

from playwright.sync_api import expect

from tests.support.people import PASSWORD

SECONDS = 60
_OWN = re.compile(r"blob:|data:|http://127\.0\.0\.1:")
_PASTE = """(editor, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    editor.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""


class Window:
    def __init__(self, browser, url, email):
        expect.set_options(timeout=SECONDS * 1000)
        context = browser.new_context(base_url=url, locale="en-US")
        context.set_default_timeout(SECONDS * 1000)
        self.page = page = context.new_page()
        self._elsewhere = []
        page.on("request", lambda sent: _OWN.match(sent.url) or self._elsewhere.append(sent.url))
        page.add_locator_handler(
            page.get_by_role("dialog").filter(has_text="What's New in"),
            lambda news: news.get_by_role("button", name="Close").first.click(),
        )
        page.goto("/auth")
        page.locator("#email").fill(email)
        page.locator("#password").fill(PASSWORD)
        self.press("Sign in")
        expect(page.locator("#chat-input")).to_be_visible()
        self.last = page.get_by_role("log").locator("[role=listitem]").last

    def close(self):
        self.page.context.close()
        assert self._elsewhere == []

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).last.click()

    def new_chat(self, model="assistant"):
        self.page.get_by_role("link", name="New Chat").first.click()
        expect(self.page.get_by_role("log")).to_have_count(0)
        self.page.get_by_role("button", name="Selected model").click()
        self.page.get_by_role("option", name=f"Select {model} model").click()

    def attach(self, file):
        with self.page.expect_response(re.compile(r"/api/v1/files/")):
            self.page.locator("input[type=file][multiple]").first.set_input_files(file)
        expect(self.page.locator("form .spinner_ajPY")).to_have_count(0)

    def send(self, text):
        """Typing would curl the quotes, and a word that begins with @ would name a model."""
        editor = self.page.locator("#chat-input")
        editor.click()
        editor.evaluate(_PASTE, re.sub("(?m)^@", ".@", text.strip()))
        with self.page.expect_response("**/api/chat/completions"):
            self.press("Send message")

    def sees(self, text):
        """In the last answer, once that has ended."""
        expect(self.last.get_by_role("button", name="Regenerate")).to_be_attached()
        expect(self.last).to_contain_text(text)
        expect(self.page.get_by_role("button", name="Stop", exact=True)).to_have_count(0)

    def code(self):
        self.sees("To go ahead")
        return re.search(r"approve (\w{8})", self.last.inner_text())[1]

    def picture(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=Path(folder, f"{name}.png"))
