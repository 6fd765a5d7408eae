"""Chromium on the real stack. Every test also fails on a console error or a request to another host."""

import pytest
from playwright.sync_api import expect

from deputy_cli.launcher.ports import free_port
from tests.browser.console import Console, chromium
from tests.browser.provider import Provider

expect.set_options(timeout=15_000)


@pytest.fixture(scope="session")
def provider():
    """It runs only during the tests of single sign-on."""
    return Provider(deputy_port=free_port())


@pytest.fixture(scope="session")
def stack_options(provider):
    return provider.settings | {"port": provider.deputy_port}


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_console(browser, stack):
    """Takes a Person, who is then signed in, and the options of a browser context."""
    opened = []

    def open_as(person=None, **options):
        opened.append(Console(browser, stack.url, person, **options))
        return opened[-1]

    yield open_as
    for console in opened:
        console.page.context.close()
    assert [error for console in opened for error in console.errors] == []


@pytest.fixture
def console(open_console, root):
    return open_console(root)
