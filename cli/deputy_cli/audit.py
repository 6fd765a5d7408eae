"""The audit log's public key, its export, and checking an export with no server."""

import os
import shlex
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from deputy.faults import StartupError
from deputy.verification import Broken, Verification
from deputy_cli.client import signed_in
from deputy_cli.saving import replacing


def key() -> None:
    with signed_in() as client:
        print(client.call("GET", "/api/v1/audit/key")["key"])


def export(file: Path) -> None:
    with (
        replacing(file) as out,
        signed_in() as client,
        client.request("GET", "/api/v1/audit/export") as response,
    ):
        out.writelines(response.iter_bytes())
    print(f"Wrote {file}. Check it with: deputy audit verify {shlex.quote(str(file))} --key KEY")


def verify(file: Path, key: str) -> None:
    try:
        given = Path(key).read_text("utf-8-sig") if os.path.isfile(key) else key  # noqa: PTH113
        check = Verification(Ed25519PublicKey.from_public_bytes(bytes.fromhex(given.strip())))
    except OSError as error:
        raise StartupError(f"{key} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise StartupError("--key must be what `deputy audit key` prints, or a file that holds it.") from None
    try:
        with file.open(encoding="utf-8-sig") as lines:
            print(check.run(lines))
    except OSError as error:
        raise StartupError(f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise StartupError(f"{file} does not verify: it is not UTF-8 text.") from None
    except Broken as broken:
        raise StartupError(f"{file} does not verify: {broken}.") from None
