"""A NATS server that clusters well, which Debian 12's own 2.9 does not."""

import re
import shutil
import subprocess
from pathlib import Path

from deputy_cli.launcher.programs import cache_folder, cache_lock, find_or_install, from_apt

OLDEST = (2, 10, 23)
SUITE = "trixie"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def is_recent(program):
    return tuple(map(int, re.findall(r"\d+", output(program, "--version"))[:3])) >= OLDEST


def debian_mirror():
    """From this machine's own sources, whether or not their lists have been fetched."""
    listed = output("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)")
    sources = [line.split() for line in listed.splitlines()]
    mirrors = [uri for release, uri in sources if "-" not in release and uri.endswith("/debian/")]
    assert mirrors, "Put nats-server 2.10.23 or later on PATH: apt knows of no Debian mirror to get it from."
    return mirrors[0]


async def recent_nats():
    for found in (shutil.which("nats-server"), await find_or_install("nats-server")):
        if found and is_recent(found):
            return Path(found)
    prefix = cache_folder() / "programs" / f"nats-server-{SUITE}"
    program = prefix / "bin" / "nats-server"
    async with cache_lock(prefix.name):
        if not program.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            from_apt("nats-server", prefix, f"deb [signed-by={KEYRING}] {debian_mirror()} {SUITE} main")
    return program
