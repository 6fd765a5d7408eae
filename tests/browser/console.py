"""One person's browser window."""

import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.stack import ROOT, eventually

AXE = ROOT / "services/gateway/console/node_modules/axe-core/axe.min.js"
DESK, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 780}
SERIOUS_FINDINGS = """async () =>
    (await axe.run({ resultTypes: ["violations"], iframes: false, preload: false }))
    .violations.filter(({ impact }) => ["serious", "critical"].includes(impact))
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 200)}`))"""


@contextmanager
def chromium():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "Install Chromium, or name it in CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, ignore_default_args=["--disable-back-forward-cache"]
        )


class Console:
    def __init__(self, browser, url, person, **options):
        context = browser.new_context(**{"base_url": url, "viewport": DESK, "locale": "en-GB"} | options)
        context.set_default_timeout(15_000)
        if person:
            context.add_cookies(
                [{"name": "deputy_session", "value": person.token, "url": url, "httpOnly": True}]
            )
        self.page, self.errors = context.new_page(), []
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("request", self._check_host)

    def _check_host(self, request):
        if not re.match(r"blob:|data:|http://127\.0\.0\.1:", request.url):
            self.errors.append(f"asked another host for {request.url}")

    def go(self, path):
        self.page.goto(path)
        return self.page

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def fill(self, fields):
        """By label."""
        for label, text in fields.items():
            self.page.get_by_label(label, exact=True).last.fill(text)

    @contextmanager
    def refused(self, status):
        """Chromium reports each refused request as an error. This expects one."""
        yield
        found = eventually(
            lambda: self.page.evaluate("1") and [e for e in self.errors if f"status of {status}" in e]
        )
        for error in found:
            self.errors.remove(error)

    def inspect(self, name):
        """Fails on a serious axe finding in either theme, and on a page too wide for a phone.

        With SCREENSHOTS set to a folder, it also keeps a picture of each.
        """
        page = self.page
        expect(page.locator(".loading")).to_have_count(0)
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE.read_text())
        for theme in ("dark", "light"):
            page.emulate_media(color_scheme=theme)
            expect(page.locator("html")).to_have_attribute("data-theme", theme)
            assert page.evaluate(SERIOUS_FINDINGS) == []
            self._picture(f"{name}-{theme}")
        page.set_viewport_size(PHONE)
        self._picture(f"{name}-phone")
        assert page.locator("html, main").evaluate_all(
            "all => all.every(e => e.scrollWidth <= e.clientWidth)"
        )
        page.set_viewport_size(DESK)

    def _picture(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.wait_for_timeout(300)  # for what is drawn again, such as a diagram
            self.page.screenshot(path=Path(folder, f"{name}.png"))
