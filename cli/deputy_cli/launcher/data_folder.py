"""The folder that holds one Deputy's data, its generated credentials and its logs."""

import base64
import fcntl
import hmac
import os
import secrets
from pathlib import Path

import msgspec
from msgspec import Struct, field

from deputy.bus.permissions import ADMINISTRATOR
from deputy.faults import StartupError
from deputy.sealing import new_key
from deputy_cli.launcher.ports import LOOPBACK, free_port
from deputy_cli.saving import replacing

_KEY_FILE = "DEPUTY_MASTER_KEY_FILE"


def as_text(key: bytes) -> str:
    return base64.b64encode(key).decode()


def new_master_key() -> str:
    return as_text(new_key())


def _password() -> str:
    return secrets.token_hex(24)


class State(Struct):
    nats_password: str = field(default_factory=_password)
    mongo_key: str = field(default_factory=_password)
    mongo_passwords: dict[str, str] = {}
    ports: dict[str, int] = {}
    master_key: str | None = None  # where it was kept before it had a file of its own
    master_key_is_given: bool = False
    welcomed: bool = False
    is_restoring: bool = False


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self._state_file = self.path / "credentials.json"
        self.master_key_file = self.path / "master.key"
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
    def take(path: Path, *, to_restore: bool = False) -> "DataFolder":
        folder = DataFolder(path)
        if not folder.try_lock():
            raise StartupError(
                f"Another Deputy is using the data folder {folder.path}; stop it or pass --data."
            )
        if not to_restore:
            folder._require_whole()
        folder.save()
        return folder

    @staticmethod
    def existing(path: Path) -> "DataFolder":
        if not os.path.isfile(path.expanduser() / "credentials.json"):  # noqa: PTH113
            raise StartupError(f"{path} is not a data folder; pass --data.")
        (folder := DataFolder(path))._require_whole()
        return folder

    @staticmethod
    def in_use(path: Path) -> "DataFolder":
        if not (path.expanduser() / "lock").exists() or (folder := DataFolder(path)).try_lock():
            raise StartupError(
                f"No Deputy is running on the data folder {path}; start it with `deputy up` first."
            )
        return folder

    def subfolder(self, name: str) -> Path:
        (self.path / name).mkdir(exist_ok=True, mode=0o700)
        return self.path / name

    def write_private(self, name: str, text: str) -> Path:
        with replacing(file := self.path / name) as out:
            out.write(text.encode())
        return file

    def save(self) -> None:
        self.write_private(
            self._state_file.name, msgspec.json.format(msgspec.json.encode(self.state)).decode()
        )

    def mark_restoring(self, is_restoring: bool) -> None:
        self.state.is_restoring = is_restoring
        self.save()

    def port(self, name: str) -> int:
        """The same as last time, if that is free."""
        self.state.ports[name] = free_port(self.state.ports.get(name))
        self.save()
        return self.state.ports[name]

    def master_key_settings(self, settings: dict[str, str]) -> dict[str, str]:
        """Makes a master key, unless the operator supplies one."""
        state = self.state
        state.master_key_is_given = bool(settings.get("DEPUTY_MASTER_KEY") or settings.get(_KEY_FILE))
        if state.master_key or not (state.master_key_is_given or self.master_key_file.exists()):
            if state.welcomed and not state.master_key:
                raise StartupError(
                    f"This data was sealed with DEPUTY_MASTER_KEY, which is not set now, or with "
                    f"{self.master_key_file}, which is missing."
                )
            self.save_master_keys([state.master_key or new_master_key()])
        state.master_key = None
        self.save()
        return {} if state.master_key_is_given else {_KEY_FILE: str(self.master_key_file)}

    def master_keys(self) -> list[str]:
        """The newest first. There are two during a rotation."""
        return self.master_key_file.read_text("utf-8-sig").split()

    def save_master_keys(self, keys: list[str]) -> None:
        self.write_private(self.master_key_file.name, "".join(f"{key}\n" for key in keys))

    @property
    def nats_url(self) -> str:
        return self.nats_url_of(ADMINISTRATOR)

    def nats_url_of(self, user: str) -> str:
        return f"nats://{user}:{self.nats_password(user)}@{LOOPBACK}:{self.state.ports['nats']}"

    def nats_password(self, user: str) -> str:
        stored = self.state.nats_password
        return (
            stored if user == ADMINISTRATOR else hmac.digest(stored.encode(), user.encode(), "sha256").hex()
        )

    def mongo_password(self, user: str) -> str:
        if user not in self.state.mongo_passwords:
            self.state.mongo_passwords[user] = _password()
            self.save()
        return self.state.mongo_passwords[user]

    def mongo_url(self, user: str) -> str:
        return f"mongodb://{user}:{self.mongo_password(user)}@{LOOPBACK}:{self.state.ports['mongodb']}/?directConnection=true"

    def _require_whole(self) -> None:
        if self.state.is_restoring:
            raise StartupError(f"A restore to {self.path} has not finished; run `deputy restore` again.")

    def try_lock(self) -> bool:
        try:
            fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True
