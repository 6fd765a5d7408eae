"""What the flags of `deputy up` come to, with nothing started."""

import os
import sys
from unittest.mock import patch

import pytest

from deputy.settings import ConcurrencySettings
from deputy_cli.launcher import up
from deputy_cli.launcher.flags import Flags
from deputy_cli.main import main
from tests.support.definitions import shared, write_folder


@pytest.fixture
def flags(tmp_path, monkeypatch):
    profiles = {f"Users/{name}": {"allowSharedWorkflows": True, "port": 5007} for name in ("ann", "bob")}
    write_folder(tmp_path / "Configs", profiles | shared(flow=[{"type": "StaticResponse", "content": "Hi"}]))
    monkeypatch.chdir(tmp_path)
    read = []
    monkeypatch.setattr(up, "up", lambda **given: read.append(Flags(**given)))

    def parse(line=""):
        monkeypatch.setattr(sys, "argv", ["deputy", "up", "--ConfigDirectory", "Configs", *line.split()])
        main()
        return read[-1]

    with patch.dict(os.environ):
        yield parse


@pytest.mark.parametrize(
    ("line", "port"),
    [("", 12180), ("--User ann", 5007), ("--User ann --User bob", 5050), ("--User ann --port 6001", 6001)],
)
def test_the_port_is_the_flags_or_one_profiles_or_5050_for_several(flags, line, port):
    assert flags(line).first_port == port


def test_listen_alone_means_every_interface(flags):
    assert [flags(line).listen for line in ("", "--listen", "--listen ::1")] == [None, "0.0.0.0", "::1"]


def test_logs_go_to_the_folder_given_or_else_the_public_one(flags):
    lines = ("--PublicDirectory pub", "--PublicDirectory pub --User ann --LoggingDirectory kept/<user>")
    assert [str(flags(line).log_folder) for line in lines] == ["pub/logs", "kept/ann"]


def test_concurrency_is_unlimited_until_the_flags_set_it(flags):
    def limits(line):
        flags(line)
        return [*ConcurrencySettings.load().model_dump().values()]

    assert limits("") == [0, 900, "wilmer"]
    assert limits("--concurrency 2 --concurrency-timeout 5 --concurrency-level endpoint") == [
        2,
        5,
        "endpoint",
    ]
