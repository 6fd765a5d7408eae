"""What the flags of `deputy up` come to. WilmerAI's are among them."""

import os
from dataclasses import dataclass
from pathlib import Path

from deputy.faults import StartupError
from deputy.named_secrets import FOLDER
from deputy.workflows.library import Library
from deputy_cli.defaults import DEFAULT_DATA, DEFAULT_PORT
from deputy_cli.launcher.config import ConfigFolder
from deputy_cli.launcher.ports import LOOPBACK

SEVERAL_PROFILES_PORT = 5050


@dataclass
class Flags:
    data: Path | None
    port: int | None
    listen: str | None
    replicas: list[tuple[str, int]]
    local_model: str | None
    sample_data: bool
    config: Path | None
    profiles: list[str]
    positional: list[str]  # a folder, then a profile
    public: Path | None
    logs: str | None
    needless: list[tuple[str, str]]  # each with the reason
    concurrency: str | None
    concurrency_timeout: str | None
    concurrency_level: str | None

    def __post_init__(self) -> None:
        if len(self.positional) > 2:
            raise StartupError(f"{self.positional[2]!r} is one argument too many.")
        self.profiles = [*self.profiles, *self.positional[1:]]
        in_public = self.public and self.public / "Configs"
        folder = self.config or (Path(self.positional[0]) if self.positional else in_public)
        if self.profiles and not folder:
            raise StartupError("--User needs the folder that has its file; pass --config.")
        if folder:
            self._check_apart(folder.expanduser().resolve())
        self.folder = ConfigFolder(folder.expanduser(), tuple(self.profiles)) if folder else None
        for name in ("concurrency", "concurrency_timeout", "concurrency_level"):
            if (value := getattr(self, name)) is not None:
                os.environ[f"DEPUTY_{name.upper()}"] = value
        for flag, reason in self.needless:
            print(f"{flag} is not needed: {reason}.", flush=True)

    def _check_apart(self, definitions: Path) -> None:
        """Workflows can read all that is in it, and it is loaded again at every change."""
        others = {
            "--data": self.data_folder,
            "--LoggingDirectory": self.log_folder,
            FOLDER: os.getenv(FOLDER),
        }
        for setting, other in others.items():
            if other and Path(other).resolve().is_relative_to(definitions):
                raise StartupError(f"{other} is inside the definitions folder. Move it out with {setting}.")

    @property
    def data_folder(self) -> Path:
        return self.data or (self.public or Path()) / DEFAULT_DATA

    @property
    def log_folder(self) -> Path | None:
        if self.logs:
            return Path(self.logs.replace("<user>", "+".join(self.profiles))).expanduser()
        return self.public and self.public / "logs"

    @property
    def first_port(self) -> int:
        if self.port or not (self.folder and self.profiles):
            return self.port or DEFAULT_PORT
        library = Library(self.folder.snapshot)
        first, *others = library.profiles
        return SEVERAL_PROFILES_PORT if others else library.shelf(first).profile.port

    @property
    def address(self) -> str:
        """At which this machine reaches the gateway, as a URL spells it."""
        host = {None: LOOPBACK, "0.0.0.0": LOOPBACK, "::": "::1"}.get(self.listen, self.listen or "")
        return f"[{host}]" if ":" in host else host
