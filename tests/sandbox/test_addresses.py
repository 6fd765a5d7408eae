"""Classifying addresses. Nothing here connects or looks a name up."""

import pytest

from deputy.workflows.authorship import written_hosts
from deputy.workflows.templates import Data
from deputy_toolrunner.sandbox.guard import is_listed, is_public

DATA = Data("x")


def test_only_addresses_of_the_open_internet_are_public():
    private = """0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.2 169.254.169.254 172.16.0.1 192.168.1.1 168.63.129.16
    224.0.0.1 255.255.255.255 :: ::1 fd00::1 fe80::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1
    64:ff9b::10.0.0.1 2002:a00:1::"""
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:4700::1111", "64:ff9b::93.184.216.34"]))


@pytest.mark.parametrize(
    ("pattern", "host", "matches"),
    [
        ("Wiki.Test", "wiki.test", True),
        ("wiki.test", "wiki.test.evil.test", False),
        ("wiki.test:81", "wiki.test", False),
        ("*.test:80", "wiki.test", True),
        ("*.wiki.test", "notwiki.test", False),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("[fd00::1]:80", "fd00::1", True),
        ("10.0.*", "10.0.evil.test", False),
    ],
)
def test_allow_lists(pattern, host, matches):
    assert is_listed([pattern], host, 80) == matches


@pytest.mark.parametrize(
    ("parts", "hosts"),
    [
        (["https://Wiki.test"], [("wiki.test", 443)]),
        (["http://u:p@[::1]:81/", DATA], [("::1", 81)]),
        (["wiki.test:81?q=", DATA], [("wiki.test", 81)]),
        (["http://wiki.test", DATA], []),
        (["http://wiki.test:", DATA, "/"], []),
        (["http://", DATA, "@wiki.test/"], []),
        (["http:/", DATA], []),
        ([DATA, "://wiki.test/"], []),
    ],
)
def test_a_host_is_the_authors_only_if_no_data_comes_before_its_end(parts, hosts):
    assert written_hosts(parts) == hosts
