"""One HTTP request and its redirects, each vetted by the guard."""

import asyncio
import re
import ssl
from functools import lru_cache

import httpx2
from msgspec.structs import replace
from socksio import SOCKSError

from deputy.faults import Fault, Json
from deputy.messages.sandbox import Fetch, after_start, failure, refusal
from deputy_toolrunner.sandbox.guard import Guard
from deputy_toolrunner.sandbox.html_text import visible_text

MAX_REDIRECTS = 10
CONNECT_SECONDS = 10
_PORTS = {"http": 80, "https": 443}
_PROXY_PORTS = _PORTS | {"socks5": 1080, "socks5h": 1080}
_FOR_ANYONE = re.compile(r"(?i)accept(-\w+)?|user-agent|content-type|range")
_BROKEN = (httpx2.HTTPError, httpx2.InvalidURL, SOCKSError, OSError, LookupError, ValueError)


def failed(message: str) -> Fault:
    return failure("ERR_REQUEST_FAILED", message)


def not_sent(message: str) -> Fault:
    return refusal("ERR_REQUEST_FAILED", message)


def address(text: str, noun: str = "URL", ports: dict[str, int] = _PORTS) -> tuple[httpx2.URL, str, int]:
    """With its host and port. No error quotes it, since it may hold a key."""
    try:
        url = httpx2.URL(text)
        if url.scheme in ports and url.host and (port := url.port or ports[url.scheme]) in range(65536):
            return url, url.raw_host.decode(), port
    except (httpx2.InvalidURL, UnicodeError):
        pass
    raise not_sent(f"The {noun} is not valid. It needs a host, after {':// or '.join(ports)}://.")


def checked(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or re.search(r"[\0\n-\r]", value.strip()):
            raise not_sent(f"The header {name[:100]!r} must be one line, under a name with no spaces.")
    return {name: value.strip() for name, value in headers.items()}


async def fetch(job: Fetch, guard: Guard) -> Json:
    try:
        async with asyncio.timeout(job.seconds):
            reply = await _follow(job, guard)
    except TimeoutError:
        raise failure("ERR_TIMED_OUT", f"The request took over {job.seconds:g} s.") from None
    if job.strip_html:
        reply["body"] = await asyncio.to_thread(visible_text, reply["body"])
    return reply


async def _follow(job: Fetch, guard: Guard) -> Json:
    proxy = await _proxy(job.proxy, guard) if job.proxy else None
    unshared = httpx2.Limits(max_keepalive_connections=0)  # two names at one address each need a check
    trust = tls(job.verify, job.authorities)
    async with httpx2.AsyncHTTPTransport(trust, proxy=proxy, limits=unshared) as transport:
        for redirects in range(MAX_REDIRECTS + 1):
            try:
                url, host, port = address(job.url)
                response = await _send(transport, job, guard)
                if not (job.redirects and response.has_redirect_location):
                    return await _read(response, job.max_bytes)
                await response.aclose()
                job = _redirected(job, url, response)
            except Fault as fault:
                raise after_start(fault) if redirects else fault from None
            except _BROKEN as error:
                cause = str(error).rstrip(".") or type(error).__name__
                is_unsent = not redirects and isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
                message = f"The request to {host}:{port} failed: {cause}."
                raise (not_sent if is_unsent else failed)(message) from None
    raise failed(f"The request was redirected more than {MAX_REDIRECTS} times.")


async def _proxy(text: str, guard: Guard) -> httpx2.URL:
    url, host, port = address(text, "proxy", _PROXY_PORTS)
    addresses = await guard.for_proxy().vet(host, port)
    is_pinned = url.scheme != "https" and (host, port) not in guard.reach.written  # a certificate pins it too
    return url.copy_with(host=addresses[0]) if is_pinned else url


async def _send(transport: httpx2.AsyncHTTPTransport, job: Fetch, guard: Guard) -> httpx2.Response:
    url, host, port = address(job.url)
    headers = httpx2.Headers({"User-Agent": "Deputy", "Accept": "*/*", "Accept-Encoding": "gzip"}, "utf-8")
    headers.update(httpx2.Headers(checked(job.headers), "utf-8"))
    request = httpx2.Request(job.method, url, headers=headers, content=job.body)
    if url.userinfo:
        request = next(httpx2.BasicAuth(url.username, url.password).auth_flow(request))
    if job.proxy:
        await guard.vet_behind_proxy(host, port)
        return await transport.handle_async_request(request)
    request.extensions = {"sni_hostname": host, "timeout": {"connect": CONNECT_SECONDS}}
    *others, last = await guard.vet(host, port)
    for other in others:
        request.url = url.copy_with(host=other)
        try:
            return await transport.handle_async_request(request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            continue  # nothing was sent
    request.url = url.copy_with(host=last)
    return await transport.handle_async_request(request)


def _redirected(job: Fetch, url: httpx2.URL, response: httpx2.Response) -> Fetch:
    to, status = url.join(response.headers["location"]), response.status_code
    if (status == 303 and job.method != "HEAD") or (status in (301, 302) and job.method == "POST"):
        job = replace(job, method="GET", body=None)
    if (to.host, to.port) != (url.host, url.port) or to.scheme not in (url.scheme, "https"):
        job = replace(job, headers={k: v for k, v in job.headers.items() if _FOR_ANYONE.fullmatch(k)})
    return replace(job, url=str(to))


async def _read(response: httpx2.Response, limit: int) -> Json:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limit:
            raise failure("ERR_LIMIT_EXCEEDED", f"The reply is over {limit:,} bytes (maxResponseBytes).")
    text = body.decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")
    return {"status_code": response.status_code, "headers": dict(response.headers), "body": text}


@lru_cache(maxsize=16)
def tls(verify: bool = True, authorities: str = "") -> ssl.SSLContext:
    if not (verify and authorities):
        return httpx2.create_ssl_context(verify)
    try:
        return ssl.create_default_context(cadata=authorities.encode("ascii", "ignore").decode())
    except (ssl.SSLError, ValueError):
        raise failed("The file in caBundle holds no PEM certificate.") from None
