"""Argon2id hashing, off the event loop."""

import asyncio
import secrets
import string
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from pydantic import SecretStr

from deputy.settings import ToolrunnerSettings

_THREADS = ThreadPoolExecutor(2, "argon2")  # few, because each hash takes much memory


@cache
def _hasher() -> PasswordHasher:
    return PasswordHasher(memory_cost=ToolrunnerSettings.load().password_megabytes << 10)


def new_password() -> SecretStr:
    return SecretStr("".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(12)))


async def hash_password(password: SecretStr) -> str:
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(_THREADS, _hasher().hash, password.get_secret_value())


async def is_password(password: SecretStr, hashed: str | None) -> bool:
    if hashed is None:
        await hash_password(password)  # so that an unknown user takes as long as a known one
        return False
    try:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(_THREADS, _hasher().verify, hashed, password.get_secret_value())
    except VerificationError:
        return False
