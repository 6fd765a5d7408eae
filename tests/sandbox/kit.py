"""A web server on loopback that records what it is sent, and a way to play a few nodes."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

from tests.support.definitions import apply, shared

SAID = "{chat_user_prompt_last_one}"


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        url, site = urlsplit(self.path), self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        query = dict(parse_qsl(url.query))
        request = {"method": self.command, "target": self.path, "path": url.path, "query": query}
        site.requests.append(SimpleNamespace(**request, headers=self.headers, body=body.decode()))
        if url.path == "/held":
            site.let_go.wait(60)
        status, headers, reply = site.pages.get(url.path, (200, {}, b"fine"))
        if url.path == "/redirect":
            status, headers = int(query.get("status", 302)), {"Location": query["to"]}
        with suppress(OSError):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(reply)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.requests, self.pages, self.let_go = [], {}, threading.Event()
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"

    def page(self, path, body, status=200, **headers):
        body = json.dumps(body) if isinstance(body, dict | list) else body
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.pages[path] = status, headers, body.encode() if isinstance(body, str) else body
        return self.url + path


@contextmanager
def serving(site):
    with site:
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        yield site
        site.let_go.set()
        site.shutdown()


class Player:
    def __init__(self, operator):
        self.operator = operator

    def __call__(self, *nodes, said="hi", files=None, variables=None, by=None):
        self.define(*nodes, files=files, variables=variables)
        return self.again(said, by=by)

    def define(self, *nodes, files=None, variables=None):
        apply(self.operator, shared(flow={"nodes": nodes} | (variables or {})) | (files or {}))

    def again(self, *said, by=None, model="flow", headers=None):
        """The answer, or the error's code and message."""
        body = {"model": model, "messages": [{"role": "user", "content": text} for text in said or ["hi"]]}
        reply = (by or self.operator).request("POST", "/v1/chat/completions", body, headers).json()
        if "error" in reply:
            return f"{reply['error']['code']}: {reply['error']['message']}".partition(" Changes made")[0]
        self.run = reply["id"]
        return reply["choices"][0]["message"]["content"] or ""

    @property
    def trace(self):
        return self.operator.api("GET", f"runs/{self.run}")["nodes"]
