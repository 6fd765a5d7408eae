"""Who is calling, cached for as long as their environment's version stands."""

from starlette.requests import Request

from deputy.bus import Bus
from deputy.cache import Cache
from deputy.faults import bad_credential
from deputy.identity import Caller, Credential
from deputy.messages.toolrunner import Identify, Versions

TRUST_SECONDS = 30  # a gateway that is cut off serves nobody for longer


class Callers:
    def __init__(self, bus: Bus) -> None:
        self._versions: dict[str, int] = {}
        self._known: Cache[tuple[Credential, int], Caller] = Cache(
            lambda key: bus.ask(Identify(key[0])), TRUST_SECONDS
        )

    async def of(self, request: Request) -> Caller:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        secret = request.headers.get("x-rbac-token") or (bearer if scheme.lower() == "bearer" else "")
        if not secret.strip():
            raise bad_credential("ERR_TOKEN_MISSING")
        credential = Credential.parse(secret.strip())
        caller = await self._known.get((credential, self._versions.get(credential.environment, 0)))
        return caller.unless_expired()

    def saw(self, environment: str, version: int) -> None:
        self._versions[environment] = max(version, self._versions.get(environment, 0))

    def hear(self, notice: Versions) -> None:
        for environment, version in notice.versions.items():
            self.saw(environment, version)
