"""Running the Kubernetes operator, and writing resources for it."""

from importlib.util import find_spec
from pathlib import Path

from deputy.faults import StartupError
from deputy.workflows.folder import Folder
from deputy_cli.definitions import read, usable
from deputy_operator.manifests import manifests
from deputy_operator.yaml_text import as_yaml


def operator() -> None:
    if not find_spec("kopf"):
        raise StartupError("The operator is an optional extra. In a clone, run: pip install '.[operator]'")
    from deputy_operator.main import run

    run()


def write_manifests(folder: Path) -> None:
    files = usable(read(folder, []), folder).files
    print("---\n".join([*map(as_yaml, manifests(Folder(files)))]), end="")
