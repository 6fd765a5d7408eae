"""The wheel's build step, which builds the console."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FOLDER = Path(__file__).parent
node = runpy.run_path(str(FOLDER / "node.py"))


class BuildConsole(BuildHookInterface):  # type: ignore[type-arg]
    def dependencies(self) -> list[str]:
        return [] if node["has_node"]() else ["msgspec", "platformdirs", "py-rattler>=0.30,<0.31"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        installed, lock = FOLDER / "node_modules/.package-lock.json", FOLDER / "package-lock.json"
        if not installed.exists() or installed.stat().st_mtime < lock.stat().st_mtime:
            _npm("ci", "--omit=dev")
        if version == "editable":
            _npm("run", "build")
        else:  # elsewhere, so that a Deputy which runs from this checkout keeps its files
            self._built = tempfile.TemporaryDirectory()
            _npm("run", "build", "--", "--outDir", self._built.name)
            build_data["force_include"][self._built.name] = "deputy_gateway/console/built"


def _npm(*arguments: str) -> None:
    if node["npm"](*arguments):
        raise RuntimeError(f"The console could not be built: `npm {' '.join(arguments)}` failed.")
