import getpass
import sys
from pathlib import Path

from pydantic import SecretStr
from pydantic_settings import SettingsConfigDict

from deputy.faults import StartupError
from deputy.settings import Settings

MIN_LENGTH = 12


class PassphraseSettings(Settings):
    model_config = SettingsConfigDict(str_strip_whitespace=False)

    backup_passphrase: SecretStr | None = None
    backup_passphrase_file: Path | None = None


def new_passphrase() -> str:
    given = _given()
    if len(passphrase := _ask("A passphrase for the backup: ") if given is None else given) < MIN_LENGTH:
        raise StartupError(f"The passphrase guards every key, so it needs at least {MIN_LENGTH} characters.")
    if given is None and _ask("Once more: ") != passphrase:
        raise StartupError("The two passphrases differ.")
    return passphrase


def known_passphrase() -> str:
    return _ask("The backup's passphrase: ") if (given := _given()) is None else given


def _given() -> str | None:
    """Without a closing line end, so that a variable and a file made from one secret agree."""
    settings = PassphraseSettings.load()
    if settings.backup_passphrase:
        return settings.backup_passphrase.get_secret_value().rstrip("\r\n")
    try:
        return (
            file.read_text("utf-8-sig").rstrip("\r\n") if (file := settings.backup_passphrase_file) else None
        )
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise StartupError(f"DEPUTY_BACKUP_PASSPHRASE_FILE cannot be read: {cause}.") from None


def _ask(prompt: str) -> str:
    if not sys.stdin.isatty():
        raise StartupError(
            "There is no terminal to ask for the passphrase; "
            "set DEPUTY_BACKUP_PASSPHRASE or DEPUTY_BACKUP_PASSPHRASE_FILE."
        )
    try:
        return getpass.getpass(prompt)
    except EOFError:
        raise StartupError("No passphrase was given.") from None
