"""Where a script is, and which packages it declares (PEP 723)."""

import platform
import posixpath
import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from deputy.workflows.findings import invalid, suggestion
from deputy.workflows.folder import Folder
from deputy.workflows.paths import Place, as_text, read_mounted

MAX_NEIGHBOURS = 200
_METADATA = re.compile(r"(?m)^# /// script$\s((?:^#(?! /// script$)(?:| .*)$\s)+?)^# ///$")


def find_script(written: str, folder: Folder) -> tuple[str, dict[str, bytes]]:
    """Its name, and its folder's Python files, for it to import. A user's own files are never looked at."""
    place = Place.of(written)
    if not place.path.lower().endswith(".py"):
        raise invalid(f"{written[:200]!r} is not a script: its name must end in .py.")
    if found := place.in_definitions(folder):
        name = posixpath.basename(found)
        start = found.removesuffix(name)
        near = (path for path in folder.files if path.startswith(start) and path.lower().endswith(".py"))
        return name, {path.removeprefix(start): folder.files[path] for path in near}
    if file := place.in_mounts():
        others = [other for other in sorted(file.parent.glob("*.py")) if _is_plain(other)]
        return file.name, {f.name: read_mounted(f.name, f) for f in (file, *others[:MAX_NEIGHBOURS])}
    hint = suggestion(place.path, (path for path in folder.files if path.endswith(".py")))
    raise invalid(
        f"There is no script {written[:200]!r} in the definitions folder or in DEPUTY_MOUNTS.{hint}"
    )


def packages_of(name: str, source: bytes) -> list[str]:
    if not (block := _METADATA.search(as_text(name, source))):
        return []
    try:
        metadata = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1]))
        python = SpecifierSet(metadata.get("requires-python", ""))
        if not isinstance(listed := metadata.get("dependencies", []), list):
            raise TypeError("dependencies must be a list")
        packages = sorted(str(Requirement(package)) for package in listed)
    except (ValueError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise invalid(f"The `# /// script` block of {name} cannot be read: {cause}.") from None
    if not python.contains(version := platform.python_version(), prereleases=True):
        raise invalid(f"{name} needs Python {python}, and Deputy runs on {version}.")
    return packages


def _is_plain(file: Path) -> bool:
    return file.is_file() and not file.is_symlink()
