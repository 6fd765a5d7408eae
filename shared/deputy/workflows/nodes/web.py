"""Nodes that make HTTP requests."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec.structs import replace
from pydantic import BeforeValidator, Discriminator, Tag

from deputy.faults import Fault, Json
from deputy.messages.sandbox import MAX_RESULT_BYTES, Curl, Fetch, Http, Reach, failure
from deputy.workflows.authorship import has_data, origin_of, parts_of, url_of, written_hosts, written_start
from deputy.workflows.config import Folded, Secret
from deputy.workflows.folder import read_json
from deputy.workflows.nodes.files import place
from deputy.workflows.nodes.programs import Outside
from deputy.workflows.scope import Scope
from deputy.workflows.templates import EMPTY, Nested, Parts, Template, text_of

Header = Annotated[
    Annotated[Template, Tag("text")] | Annotated[Secret, Tag("secret")],
    Discriminator(lambda given: "secret" if isinstance(given, dict) else "text"),
]
Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
# curl's options whose value is plain text, and so neither another option nor an address.
_TEXT_OPTION = re.compile(
    r"-[sSLfkgGi]*[dHFAbeuX]|--(request|data(-\w+)?|json|header|form(-string)?|user(-agent)?|cookie|referer|url-query)"
)
_ONE_LINE_OPTION = re.compile(r"-[sSLfkgGi]*[HAbeX]|--(header|user-agent|cookie|referer|request)")
_HEADER_OPTION = re.compile(r"-[sSLfkgGi]*H|--header")
_PROXY_OPTION = re.compile(r"-[sSLfkgGi]*x|--(pre)?proxy(1\.0)?$|--socks")
_HARMLESS_HEADER = re.compile(r"(?i)(accept[\w-]*|user-agent|content-type|authorization|cookie):")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_OTHER_SCHEME = re.compile(r"(?i)\s*(?!https?:)[a-z][a-z0-9+.-]*:/")


def refused(message: str) -> Fault:
    return failure("ERR_ADDRESS_REFUSED", message)


class Request(Outside, named=""):
    headers: dict[str, Header] = {}
    proxy: Template = EMPTY
    maxResponseBytes: int = 10 << 20
    blockPrivateAddresses: bool = False
    allowedHosts: list[Template] = []

    def common(self, scope: Scope, urls: list[Parts]) -> Json:
        """The fields of `Http`, for a request to these URLs."""
        proxy, listed = parts_of(scope, self.proxy), [parts_of(scope, host) for host in self.allowedHosts]
        allowed = [text_of(parts) for parts in listed if not has_data(parts)]
        is_pinned = (listed and len(allowed) == len(listed)) or all(
            written_hosts(u) for u in urls if has_data(u)
        )
        if self._secrets and (has_data(proxy) or not is_pinned):
            raise refused(
                "A secret goes only to a host that the author wrote, in the URL or in allowedHosts."
            )
        written = [host for url in (*urls, proxy) for host in written_hosts(url)]
        return {
            "seconds": self.timeout,
            "reach": Reach(written, allowed, [*map(text_of, listed)], self.blockPrivateAddresses),
            "headers": {k: scope.render(v) for k, v in self.headers.items() if isinstance(v, Template)},
            "proxy": text_of(proxy).strip(),
            "max_bytes": min(self.maxResponseBytes, MAX_RESULT_BYTES)
            if self.maxResponseBytes > 0
            else MAX_RESULT_BYTES,
        }

    async def send(self, scope: Scope, operation: str, target: str, job: Http, **more: Any) -> Json:
        scope.input["target"] = [[target]]
        return await self.perform(
            scope, operation, {"target": target, "job": job, "headers": self._secrets, **more}
        )

    @property
    def _secrets(self) -> Json:
        return {name: value.model_dump() for name, value in self.headers.items() if isinstance(value, Secret)}


class WebFetch(Request):
    """Outputs the reply to an HTTP request."""

    url: Template
    method: Annotated[Method, BeforeValidator(lambda name: str(name).strip().upper())] = "GET"
    body: Template | None = None
    jsonBody: Nested | None = None
    allowRedirects: bool = True
    verify: bool = True
    caBundle: Template = EMPTY
    outputFormat: Annotated[Literal["text", "json", "full", "html-stripped"], Folded] = "text"

    @property
    def has_effects(self) -> bool:
        return self.method not in ("GET", "HEAD")

    def warnings(self) -> Iterator[tuple[str, str]]:
        if self.body is not None and self.jsonBody is not None:
            yield "body", "It does nothing, since jsonBody is set."

    def failed(self, fault: Fault) -> str:
        full: Json = {"status_code": None, "headers": {}, "body": None, "error": str(fault)}
        return _json(full) if self.outputFormat == "full" else str(fault)

    async def attempt(self, scope: Scope) -> str:
        job = self._job(scope)
        operation, target = "send_request" if self.has_effects else "fetch_url", origin_of(job.url)
        bundle = place(scope, self.caBundle) if self.caBundle else None
        reply = await self.send(scope, operation, target, job, caBundle=bundle)
        if reply["status_code"] >= 400:
            reply["error"] = f"{target} answered HTTP {reply['status_code']}."
            if self.onError == "raise":
                raise failure("ERR_REQUEST_FAILED", reply["error"])
        if self.outputFormat == "full":
            return _json(reply)
        if self.outputFormat != "json" or "error" in reply:
            return str(reply["body"] or reply.get("error", ""))
        try:
            return _json(read_json(reply["body"]))
        except (ValueError, RecursionError) as error:
            raise failure("ERR_REQUEST_FAILED", f"{target} did not answer with JSON: {error}.") from None

    def _job(self, scope: Scope) -> Fetch:
        url = parts_of(scope, self.url)
        common, body = self.common(scope, [url]), None if self.body is None else scope.render(self.body)
        if self.jsonBody is not None:
            body = _json(scope.render_all(self.jsonBody))
            common["headers"] = {"Content-Type": "application/json"} | common["headers"]
        return Fetch(
            url_of(url),
            self.method,
            body,
            self.verify,
            strip_html=self.outputFormat == "html-stripped",
            redirects=self.allowRedirects,
            **common,
        )


class CurlCommand(Request):
    """Runs curl, with no shell and no files."""

    args: list[Template]
    outputFormat: Annotated[Literal["stdout", "stdout+stderr", "full"], Folded] = "stdout"
    blockOptionInjection: bool = True
    allowSchemeInjection: bool = False

    def failed(self, fault: Fault) -> str:
        full = {"stdout": "", "stderr": "", "returncode": None, "error": str(fault)}
        return _json(full) if self.outputFormat == "full" else str(fault)

    async def attempt(self, scope: Scope) -> str:
        job = self._job(scope)
        target = " ".join(origin_of(arg) for arg in job.args if re.match("(?i)https?://", arg))
        done = await self.send(scope, "run_curl", target, job)
        if done["returncode"] and self.onError == "raise":
            cause = done["stderr"].strip().rpartition("curl: ")[2].partition("\n")[0][:300]
            raise failure("ERR_REQUEST_FAILED", f"curl ended with status {done['returncode']}: {cause}")
        if self.outputFormat == "full":
            return _json(done)
        with_errors = self.outputFormat == "stdout+stderr" or (done["returncode"] and not done["stdout"])
        return str(done["stdout"] + (done["stderr"] if with_errors else ""))

    def _job(self, scope: Scope) -> Curl:
        args, urls, option = [], [], ""
        headers = [f"{name}:" for name in self.headers]
        for parts in (parts_of(scope, arg) for arg in self.args):
            self._guard(parts, option)
            is_number = not has_data(parts) and _NUMBER.fullmatch(text_of(parts))  # 0 is also a host's name
            is_url = not option and not (text_of(parts).startswith("-") or is_number)
            urls += [parts] if is_url else []
            args.append(url_of(parts) if is_url and "://" in text_of(parts) else text_of(parts))
            if _HEADER_OPTION.match(option or args[-1]) and not _HEADER_OPTION.fullmatch(args[-1]):
                headers.append(args[-1])
            option = args[-1] if not option and _TEXT_OPTION.fullmatch(args[-1]) else ""
        common = self.common(scope, urls)
        if self._secrets and not (reach := common["reach"]).only:  # curl sends headers to every address
            common["reach"] = replace(reach, only=[f"{host}:{port}" for host, port in reach.written] or ["-"])
        has_proxy = common["proxy"] or any(map(_PROXY_OPTION.match, args))
        # Of headers, curl keeps only Authorization and Cookie from another origin.
        redirects = not has_proxy and all(map(_HARMLESS_HEADER.match, headers))
        unseen = [text_of(url) for url in urls if has_proxy and (has_data(url) or "://" in text_of(url))]
        return Curl(args, unseen, redirects=redirects, **common)

    def _guard(self, parts: Parts, option: str) -> None:
        if not has_data(parts):
            return
        text, start = text_of(parts), written_start(parts)
        is_literal = option in ("--data-raw", "--form-string")
        reads_file = text.startswith("@") and not start and not is_literal
        is_option = text.startswith("-") and not option and not start.strip("-")
        if self.blockOptionInjection and (reads_file or is_option):
            raise refused(f"Data may not start one of curl's arguments with {text[0]!r}.")
        if _ONE_LINE_OPTION.match(option or start) and re.search(r"[\r\n]", text):
            raise failure("ERR_REQUEST_FAILED", "A header that curl is given must be one line.")
        if not (self.allowSchemeInjection or option) and ":" not in start and _OTHER_SCHEME.match(text):
            raise refused("Data may give curl only http and https addresses.")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
