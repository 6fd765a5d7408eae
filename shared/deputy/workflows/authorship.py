"""Which parts of a path or an address the author wrote. Those are trusted; data is not."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from urllib.parse import quote, urlsplit

from deputy.messages.sandbox import failure
from deputy.workflows.scope import Scope
from deputy.workflows.templates import Data, Parts, Template, text_of

_PORTS = {"http": 80, "https": 443, "ftp": 21, "sftp": 22, "socks5": 1080, "socks5h": 1080}
_ORIGIN = re.compile(r"\s*+(?:[A-Za-z][\w+.-]*://)?+[^/?#]+(?=[/?#])")


class Mixed(Data):
    """The output of Jinja, in which data and the author's text can no longer be told apart."""


def parts_of(scope: Scope, template: Template) -> Parts:
    parts = scope.parts(template)
    if not scope.node.jinja2 or not has_data(parts):
        return parts
    text = text_of(parts)
    if not any(_is_data(scope, name) for name in template.names(jinja=True)):
        return [text]
    start = re.split("{[{%#]", template.source)[0]
    return [start, Mixed(text[len(start) :])] if text.startswith(start) else [Mixed(text)]


def has_data(parts: Parts) -> bool:
    return any(isinstance(part, Data) for part in parts)


def written_start(parts: Parts) -> str:
    return text_of([*takewhile(lambda part: isinstance(part, str), parts)])


def written_hosts(parts: Parts) -> list[tuple[str, int]]:
    """The host and port, if the author wrote all of the URL up to the character that ends them."""
    start = written_start(parts) if has_data(parts) else text_of(parts) + "/"
    if not (origin := _ORIGIN.match(start)) or (origin[0].endswith(":") and start == f"{origin[0]}/"):
        return []
    with suppress(ValueError):
        url = urlsplit(origin[0].strip() if "://" in origin[0] else f"http://{origin[0].strip()}")
        if url.hostname and (port := url.port or _PORTS.get(url.scheme)):
            return [(url.hostname, port), *([(url.hostname, 443)] if port == 80 else [])]
    return []


def url_of(parts: Parts) -> str:
    """Data in the path or the query stays a value there. Data that makes up the host is a URL already."""
    url = ""
    for part in parts:
        text = text_of([part])
        if type(part) is Data and _ORIGIN.match(url) and not url.endswith(":/"):
            text = quote(text, safe="" if "?" in url else "/")
            if "?" not in url and ".." in (url.rpartition("/")[2] + text).split("/"):
                raise failure("ERR_ADDRESS_REFUSED", "Data may not put '..' in the path of a URL.")
        url += text
    return url.strip()


def origin_of(url: str) -> str:
    """All of a URL that is safe to show: keys are found in every other part."""
    origin = _ORIGIN.match(url + "/")
    return re.sub(r"(?<![^/])[^/]*@", "", origin[0])[:200] if origin else ""


@contextmanager
def tracing_only_data(scope: Scope, *but: str) -> Iterator[None]:
    """The run's owner reads its trace, and what an author writes in a request may be a credential."""
    try:
        yield
    finally:
        for field in scope.input.keys() - {*but}:
            shown = [[] if scope.node.jinja2 else parts for parts in scope.input.pop(field)]
            if shown := [
                [p if isinstance(p, Data) else "…" for p in parts] for parts in shown if has_data(parts)
            ]:
                scope.input[field] = shown


def _is_data(scope: Scope, name: str) -> bool:
    with suppress(KeyError):
        return isinstance(scope.look_up(name), Data)
    return False
