"""The folder that holds one Deputy's data, its generated credentials and its logs."""

import base64
import fcntl
import os
import secrets
from pathlib import Path

import msgspec
from msgspec import Struct, field

from deputy.faults import StartupError
from deputy.sealing import new_key
from deputy_cli.launcher.ports import LOOPBACK, free_port


def _password() -> str:
    return secrets.token_hex(24)


class State(Struct):
    nats_password: str = field(default_factory=_password)
    sandbox_password: str = field(default_factory=_password)
    mongo_key: str = field(default_factory=_password)
    mongo_passwords: dict[str, str] = {}
    ports: dict[str, int] = {}
    master_key: str | None = None  # none while DEPUTY_MASTER_KEY supplies it
    welcomed: bool = False


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self._state_file = self.path / "credentials.json"
        try:
            self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
            self.lock = (self.path / "lock").open("w")
            stored = self._state_file.read_text("utf-8-sig") if self._state_file.exists() else None
            self.state = State() if stored is None else msgspec.json.decode(stored, type=State)
        except OSError as error:
            raise StartupError(f"The data folder {self.path} cannot be used: {error.strerror}.") from None
        except (ValueError, msgspec.DecodeError) as error:
            raise StartupError(
                f"{self._state_file} is damaged ({error}); restore it from a backup."
            ) from None
        if stored is None and (self.path / "mongodb").exists():
            raise StartupError(
                f"{self._state_file} is missing and the data cannot be opened without it; restore it."
            )

    @staticmethod
    def take(path: Path) -> "DataFolder":
        folder = DataFolder(path)
        if not folder._try_lock():
            raise StartupError(
                f"Another Deputy is using the data folder {folder.path}; stop it or pass --data."
            )
        folder.save()
        return folder

    @staticmethod
    def in_use(path: Path) -> "DataFolder":
        if not (path.expanduser() / "lock").exists() or (folder := DataFolder(path))._try_lock():
            raise StartupError(
                f"No Deputy is running on the data folder {path}; start it with `deputy up` first."
            )
        return folder

    def subfolder(self, name: str) -> Path:
        (self.path / name).mkdir(exist_ok=True, mode=0o700)
        return self.path / name

    def write_private(self, name: str, text: str) -> Path:
        """Replaces a file whole, so that a crash cannot leave half of a key."""
        draft = self.path / f"{name}.new"
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        return draft.replace(self.path / name)

    def save(self) -> None:
        self.write_private(
            self._state_file.name, msgspec.json.format(msgspec.json.encode(self.state)).decode()
        )

    def port(self, name: str) -> int:
        """The same as last time, if that is free."""
        self.state.ports[name] = free_port(self.state.ports.get(name))
        self.save()
        return self.state.ports[name]

    def master_key(self) -> str:
        if self.state.master_key is None:
            if self.state.welcomed:
                raise StartupError("This data was sealed with DEPUTY_MASTER_KEY, which is not set now.")
            self.state.master_key = base64.b64encode(new_key()).decode()
            self.save()
        return self.state.master_key

    @property
    def nats_url(self) -> str:
        return f"nats://deputy:{self.state.nats_password}@{LOOPBACK}:{self.state.ports['nats']}"

    @property
    def sandbox_url(self) -> str:
        return f"nats://sandbox:{self.state.sandbox_password}@{LOOPBACK}:{self.state.ports['nats']}"

    def mongo_password(self, user: str) -> str:
        if user not in self.state.mongo_passwords:
            self.state.mongo_passwords[user] = _password()
            self.save()
        return self.state.mongo_passwords[user]

    def mongo_url(self, user: str) -> str:
        return f"mongodb://{user}:{self.mongo_password(user)}@{LOOPBACK}:{self.state.ports['mongodb']}/?directConnection=true"

    def _try_lock(self) -> bool:
        try:
            fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True
