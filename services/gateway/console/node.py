"""Runs npm in this folder, with Node from PATH or conda-forge: `python node.py ARGUMENTS`."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
_CHECK = "[a, b] = process.versions.node.split('.'); a > 22 || b >= {20: 19, 22: 12}[a] || process.exit(1)"


def has_node() -> bool:
    """One that Vite runs on."""
    return all(map(shutil.which, ("node", "npm"))) and not subprocess.call(["node", "-e", _CHECK])


def search_path() -> str:
    if has_node():
        return os.environ["PATH"]
    sys.path += [str(FOLDER.parents[2] / package) for package in ("cli", "shared")]  # not installed yet
    from deputy_cli.launcher.programs import find_or_install

    node = asyncio.run(find_or_install("node", from_path=False))
    return f"{node.parent}{os.pathsep}{os.environ['PATH']}"


def npm(*arguments: str) -> int:
    return subprocess.call(["npm", *arguments], cwd=FOLDER, env=os.environ | {"PATH": search_path()})


if __name__ == "__main__":
    sys.exit(npm(*sys.argv[1:]))
