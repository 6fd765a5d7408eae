"""Who is calling, cached for as long as their environment's version stands."""

from starlette.requests import Request

from deputy.bus import Bus
from deputy.cache import Cache
from deputy.faults import bad_credential
from deputy.identity import Caller, Credential, Tier
from deputy.messages.toolrunner import GetPrincipal, Identify, Principal, Versions

TRUST_SECONDS = 30  # a gateway that is cut off serves nobody for longer


def secret_in(request: Request) -> str:
    if secret := request.headers.get("x-rbac-token"):
        return secret.strip()
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    return bearer.strip() if scheme.lower() == "bearer" else ""


class Callers:
    def __init__(self, bus: Bus) -> None:
        self._versions: dict[str, int] = {}
        self._known: Cache[tuple[Credential, int], Caller] = Cache(
            lambda key: bus.ask(Identify(key[0])), TRUST_SECONDS
        )
        self._principals: Cache[tuple[Credential, str | None, int], Principal] = Cache(
            lambda key: bus.ask(GetPrincipal(key[0], key[1])), TRUST_SECONDS
        )

    async def of(self, request: Request) -> Caller:
        if not (secret := secret_in(request)):
            raise bad_credential("ERR_TOKEN_MISSING")
        credential = Credential.parse(secret)
        caller = await self._known.get((credential, self.version(credential.environment)))
        if caller.tier < Tier.REGULAR:
            raise bad_credential()
        return caller.unless_expired()

    async def in_app(self, credential: Credential, app: str | None) -> Principal:
        principal = await self._principals.get((credential, app, self.version(credential.environment)))
        principal.caller.unless_expired()
        return principal

    def version(self, environment: str) -> int:
        return self._versions.get(environment, 0)

    def saw(self, environment: str, version: int) -> None:
        self._versions[environment] = max(version, self.version(environment))

    def hear(self, notice: Versions) -> None:
        for environment, version in notice.versions.items():
            self.saw(environment, version)
