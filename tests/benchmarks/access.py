"""Logged access checks, revocation and listing the log. Wolf, if given, is set up through the same routes."""

import asyncio
import itertools
import os
import random
import statistics
import time
import uuid
from functools import partial
from urllib.parse import quote, urlsplit

import uvloop

from tests.benchmarks.load import cpu_seconds
from tests.benchmarks.measuring import fresh_deputy, in_turns, set_apart
from tests.benchmarks.table import Row, against, figure, tenfold
from tests.support.people import PASSWORD, Person
from tests.support.stack import ROOT_PASSWORD, eventually

CLIENTS = 32
USERS = 20
PATHS = 5000


def rule(n):
    name, match = [(f"/api/item{n}", "equal"), (f"/area{n}/", "prefix"), (f"/file{n}.pdf", "suffix")][n % 3]
    return {"name": name, "matchType": match, "action": ("GET", "ALL")[n % 2], "permID": f"p{n % 10}"}


def path(n):
    return [f"/api/item{n}", f"/area{n}/page", f"/docs/file{n}.pdf"][n % 3]


class Guarded:
    """An application with users who hold nine of its ten permissions."""

    def __init__(self, url, password):
        token = Person(url).wolf("POST", "user/login", username="root", password=password)["token"]
        self.root, self.id, self.tokens = Person(url, token), f"bench-{uuid.uuid4().hex[:8]}", []
        self.post("application", id=self.id, name=self.id)
        for n in range(10):
            self.post("permission", id=f"p{n}", name=f"p{n}")
        self.post("role", id="staff", name="staff", permIDs=[f"p{n}" for n in range(9)])
        for n in range(USERS):
            login = {"username": f"{self.id}-{n}", "password": PASSWORD}
            self.user = self.post("user", **login, nickname="Staff", appIDs=[self.id])["userInfo"]["id"]
            self.post("user-role/set", userID=self.user, roleIDs=["staff"])
            self.tokens.append(self.post("rbac/login.rest", **login, appid=self.id)["token"])

    def post(self, route, **given):
        return self.root.wolf("POST", route, appID=self.id, **given)

    def logged(self, **filters):
        return self.root.wolf("GET", "access-log/list", appID=self.id, **filters)["total"]

    def measure(self, rules, pids, seconds):
        """The clock stops when the last check is in the log."""
        chance = random.Random(rules)
        wanted = [(chance.choice(self.tokens), chance.randrange(rules)) for _ in range(PATHS)]
        address = urlsplit(self.root.url)
        requests = [
            (
                f"GET /wolf/rbac/access_check?appID={self.id}&action=GET&resName={quote(path(n), safe='')}"
                f"&clientIP=10.0.0.{n % 250} HTTP/1.1\r\n"
                f"host: {address.netloc}\r\nx-rbac-token: {token}\r\n\r\n".encode(),
                b"403" if n % 10 == 9 else b"200",
            )
            for token, n in wanted
        ]
        for warming_up in (True, False):
            before, cpu, started = self.logged(), cpu_seconds(pids), time.monotonic()
            count = uvloop.run(_send(address, requests, 0 if warming_up else seconds))
            eventually(lambda total=before + count: self.logged() >= total, 300)
        elapsed = time.monotonic() - started
        return {"rate": count / elapsed, "cpu_us": (cpu_seconds(pids) - cpu) / count * 1e6}

    def revocation_ms(self, other_gateway):
        member, delays = Person(other_gateway, self.tokens[-1]), []
        member.check(path(0))  # loads the rules, which delays an answer and does not make it stale
        for roles, status in [([], 403), (["staff"], 200)] * 10:
            started = time.monotonic()
            self.post("user-role/set", userID=self.user, roleIDs=roles)
            while member.check(path(0)) != status:
                pass
            delays.append(time.monotonic() - started)
        return max(delays) * 1000

    def listing_ms(self, **filters):
        times = []
        for _ in range(9):
            started = time.monotonic()
            self.logged(**filters)
            times.append(time.monotonic() - started)
        return statistics.median(times) * 1000


async def _send(address, requests, seconds):
    """Sends each request at least once, and checks every status."""
    numbers, until = itertools.count(), time.monotonic() + seconds

    async def client():
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        sent = 0
        while (n := next(numbers)) < len(requests) or time.monotonic() < until:
            request, status = requests[n % len(requests)]
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head[9:12] == status, head
            await reader.readexactly(int(head.lower().partition(b"content-length:")[2].partition(b"\r")[0]))
            sent += 1
        writer.close()
        return sent

    return sum(await asyncio.gather(*(client() for _ in range(CLIENTS))))


def access_rows(options):
    with fresh_deputy("--replicas", "gateway=2") as stack:
        set_apart(*(pids := [stack.process.pid]), *options.wolf_pids)
        apps = {count: _with_rules(stack, count) for count in (1000, 10_000, 100_000)}
        app, name = apps[1000], "Logged access checks"
        sides = {"Deputy": partial(app.measure, 1000, pids, options.seconds)}
        if options.wolf:
            sides["Wolf"] = partial(_in_wolf(options.wolf).measure, 1000, options.wolf_pids, options.seconds)
            ours, theirs = (side["rate"] for side in in_turns(options.rounds, sides).values())
            yield against(f"{name}, 1,000 rules", "A second", ours, "Wolf", theirs, 10, is_rate=True)
        else:
            yield Row(f"{name}, 1,000 rules", "A second", figure(sides["Deputy"]()["rate"]))
        costs = (apps[count].measure(count, pids, options.seconds)["cpu_us"] for count in (10_000, 100_000))
        yield tenfold(f"{name}, 10,000 rules", *({"CPU µs": cost} for cost in costs))
        slowest = apps[100_000].revocation_ms(stack.second_url)
        yield Row("The slowest of 20 grants and revocations, to a second gateway", "ms", figure(slowest))
        yield from _log_rows(_with_rules(stack, 1000), pids)


def _log_rows(app, pids):
    several = {"username": f"{app.id}-3", "action": "GET", "status": 403, "startTime": "2020-01-01"}
    times = {}
    for entries in (100_000, 1_000_000):
        while app.logged() < entries:
            app.measure(1000, pids, entries / 100_000 - 1)
        queries = {
            "last page": {"page": entries // 10},
            "one path": {"resName": path(3)},
            "four filters": several,
        }
        for name, filters in queries.items():
            times.setdefault(name, []).append({"ms": app.listing_ms(**filters)})
    for name, both in times.items():
        yield tenfold(f"Log query, {name}, 100,000 entries", *both)


def _with_rules(stack, count):
    app = Guarded(stack.url, ROOT_PASSWORD)
    with stack.mongo() as client:  # through the API, the largest set would take ten minutes
        rules, mine = client.deputy_toolrunner.resources, {"env": "default", "appID": app.id}
        first = rules.count_documents({})
        rules.insert_many(mine | rule(n) | {"id": first + n} for n in range(count))
    return app


def _in_wolf(url):
    app = Guarded(url, os.environ["WOLF_ROOT_PASSWORD"])
    for n in range(1000):
        app.post("resource", **rule(n))
    return app
