"""Confirmation codes: how they are made, recognised in a reply, and kept from models."""

import re
import secrets

from msgspec import Struct

_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # nothing that reads as 0 or 1
# A code always has a digit, so "approve requests" stays an ordinary sentence.
_COMMAND = r"(approve|reject)\s+((?=[a-z]{0,7}\d)[a-z\d]{8})\b"
_LONG_WORD = re.compile(r"[a-z\d]{8,}", re.IGNORECASE)
_ANYWHERE = re.compile(_COMMAND, re.IGNORECASE)
_ALONE = re.compile(rf"[\s`*]*{_COMMAND}[\s`*.。]*", re.IGNORECASE)


class Decision(Struct, frozen=True):
    code: str
    approve: bool


def new_code() -> str:
    while True:
        code = "".join(secrets.choice(_ALPHABET) for _ in range(8))
        if not code.isalpha():
            return code


def read_decision(message: str) -> Decision | None:
    match = _ALONE.fullmatch(message)
    return Decision(match[2].upper(), match[1].lower() == "approve") if match else None


def find_codes(text: str) -> list[str]:
    lowered = text.lower()
    if "approve" not in lowered and "reject" not in lowered:  # far quicker than the pattern
        return []
    return [code.upper() for _, code in _ANYWHERE.findall(text)]


def without_codes(text: str, codes: set[str]) -> str:
    """A few are looked for first, which is far quicker than the pattern."""
    if len(codes) <= 100 and not any(map(text.upper().__contains__, codes)):
        return text

    def kept(found: re.Match[str]) -> str:
        word = found[0].upper()
        return "" if any(word[at : at + 8] in codes for at in range(len(word) - 7)) else found[0]

    return _LONG_WORD.sub(kept, text)
