"""Keeps secret arguments out of logs, events, stored history and later prompts."""

import re
from typing import Any

import msgspec

from deputy.nesting import shallow

MASK = "[hidden]"
_SECRET_NAME = re.compile("passw|pwd|secret|token$", re.IGNORECASE)
_SECRET_IN_TEXT = re.compile(
    r"""(?ix)
    pass(?:w(?:or)?d|phrase)(?:
        ["']?(?:\s+is\s|\s*[:=])\s*(?P<quote>["'`])[^\n]{1,200}?(?P=quote)
        | =[^\s"'`]{4,}
        | \ ?[:=]\ *[^\s"'`]{4,200}(?=\r?\n|$)
        | \s+is\s+(?!(?:\w+ed|not|too|never|always|only|optional|weak|strong|mandatory|unique)\b)
            \w{4}[^\s"'`]*
    )
    | (?:passw(?:or)?d|passphrase|passcode|pwd|secret|api[\ _-]?key|(?:access|auth|bearer)[\ _-]?token)\b
        [^.\n]{0,40}?(?:\s(?:is|was|to)\s|[:=])\s*["'`]?
        (?=[^\s"'`]{4})(?=\S{0,60}(?:[\d!@\#$%^&*+]|[_-][a-z]{1,20}[_-]))[^\s"'`]+
    | (?:secret|token|api[_-]?key)(?:_access)?(?:_key)?["']?(?:\s+is\s|\s*[:=])\s*["'`]?
        (?=\S{0,60}\d)[^\s"'`]{16,}
    | \bbearer\s+(?=\S{0,60}\d)[\w.~+/=-]{16,}
    | (?:密码|密碼|口令|密钥|パスワード)[^。\n]{0,20}?[是为為は:：=]\s*[!-~]{4,}
    | \b(?:sk|pk|rk|ghp|gho|github_pat|xox[abp]|deputy|hf|gsk|xai)[-_](?=[\w-]{0,200}\d)[\w-]{16,}
    | \b(?-i:AKIA[0-9A-Z]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,200}\.[\w-]{8,}\.[\w-]+)
    | ://[^\s/:@]{0,100}:[^\s/@]{1,200}@
    | -----BEGIN[A-Z\ ]{0,30}PRIVATE\ KEY-----(?:[^-]|-(?!----))*
    """
)


def without_secrets(text: str) -> str:
    """Hides what looks like a password or a key in prose. It goes by shape, so it can miss one."""
    return _SECRET_IN_TEXT.sub(MASK, text)


def redact(value: Any, also: tuple[str, ...] = ()) -> Any:
    """Goes by name rather than by schema, so that it also covers arguments that failed validation."""
    if isinstance(value, dict):
        return {
            name: MASK if name in also or _SECRET_NAME.search(name) else redact(item)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [redact(item) for item in value]
    return value


def redact_json(text: str, also: tuple[str, ...] = ()) -> Any:
    """The redacted value of JSON text. Text that is not JSON is kept unless it mentions a secret."""
    try:
        return redact(msgspec.json.decode(shallow(text)), also)
    except (msgspec.DecodeError, RecursionError):
        return MASK if _SECRET_NAME.search(text) else text
