"""Who is calling, cached for as long as their environment's version stands."""

from msgspec.structs import replace
from starlette.requests import Request

from deputy.bus import Bus
from deputy.cache import Cache
from deputy.faults import Fault, bad_credential
from deputy.identity import SECRET_PREFIX, Caller, Credential, Scope, Tier
from deputy.keys import borrowed_keys
from deputy.messages.toolrunner import GetPrincipal, Identify, Principal, Versions
from deputy.sealing import secret_of, signing_secret
from deputy.settings import ClientSettings
from deputy_gateway import forwarding
from deputy_gateway.console.cookie import token_in_cookie
from deputy_gateway.origins import is_unlisted, unlisted_origin

TRUST_SECONDS = 30  # a gateway that is cut off serves nobody for longer
NEEDS_IDENTITY = f"This key acts only for the users of a front end, in chat. Send one in {forwarding.HEADER}."
CANNOT_DELEGATE = f"This key may not act for others, so it cannot be sent with {forwarding.HEADER}."


def secret_in(request: Request) -> str:
    if secret := request.headers.get("x-rbac-token"):
        return secret.strip()
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    return bearer.strip() if scheme.lower() == "bearer" else token_in_cookie(request)


def _any_key(request: Request) -> str:
    return secret_in(request) or request.headers.get("authorization", "").removeprefix("Bearer").strip()


def content_secret(request: Request) -> bytes:
    """Opens what belongs to the key that the request carries."""
    return secret_of(_any_key(request))


def _a_person(caller: Caller) -> Caller:
    if caller.tier >= Tier.REGULAR:
        return caller
    raise Fault(403, "ERR_IDENTITY_REQUIRED", NEEDS_IDENTITY) if caller.only_delegates else bad_credential()


class Callers:
    def __init__(self, bus: Bus, settings: ClientSettings) -> None:
        self.keys = borrowed_keys(bus)
        self._settings = settings
        self.origins = settings.allowed_origins
        self._versions: dict[str, int] = {}
        self._known: Cache[tuple[Credential, int], Caller] = Cache(
            lambda key: bus.ask(Identify(key[0])), TRUST_SECONDS
        )
        self._principals: Cache[tuple[Credential, str | None, int], Principal] = Cache(
            lambda key: bus.ask(GetPrincipal(key[0], key[1])), TRUST_SECONDS
        )

    async def of(self, request: Request) -> Caller:
        """Someone with a key or a token of their own."""
        return _a_person(await self._holder(secret_in(request)))

    async def chatting(self, request: Request) -> Caller:
        """That, or a front end's user, or a guest."""
        caller, email = await self._visitor(request)
        if email:
            caller = await self._identify(replace(caller.credential, acts_for=email))
        return caller if caller.tier is Tier.GUEST else _a_person(caller)

    async def browsing(self, request: Request) -> Caller:
        """Whose list of models to show, which is all that the result is good for."""
        if self._settings.keyless_discovery and not _any_key(request):
            return replace(await self._identify(Credential.of_guest("")), tier=Tier.REGULAR, username="")
        caller, email = await self._visitor(request)
        if email:  # a front end keeps one list for all its users, whoever asked, so it gets the owner's
            return await self._identify(replace(caller.credential, acts_for=caller.user))
        if caller.only_delegates:
            return replace(caller, tier=Tier.SUPER)
        return caller if caller.tier is Tier.GUEST else _a_person(caller)

    async def in_app(self, credential: Credential, app: str | None) -> Principal:
        principal = await self._principals.get((credential, app, self.version(credential.environment)))
        principal.caller.unless_expired()
        return principal

    async def _visitor(self, request: Request) -> tuple[Caller, str | None]:
        """The key's holder, and the email of the user that it signed for."""
        if self._settings.guests and SECRET_PREFIX not in (key := _any_key(request)).lower():
            if is_unlisted(request.headers, self.origins):  # any page could make up a key
                raise unlisted_origin()
            return await self._identify(Credential.of_guest(key)), None
        holder = await self._holder(secret_in(request))
        if not (token := request.headers.get(forwarding.HEADER)):
            return holder, None
        if not holder.only_delegates:
            raise Fault(403, "ERR_CANNOT_DELEGATE", CANNOT_DELEGATE)
        secret = signing_secret(await self.keys.get(Scope(holder.environment)), holder.credential)
        return holder, forwarding.email_in(token, secret)

    async def _holder(self, secret: str) -> Caller:
        if not secret:
            raise bad_credential("ERR_TOKEN_MISSING")
        return await self._identify(Credential.parse(secret))

    async def _identify(self, credential: Credential) -> Caller:
        return (await self._known.get((credential, self.version(credential.environment)))).unless_expired()

    def version(self, environment: str) -> int:
        return self._versions.get(environment, 0)

    def saw(self, environment: str, version: int) -> None:
        self._versions[environment] = max(version, self.version(environment))

    def hear(self, notice: Versions) -> None:
        for environment, version in notice.versions.items():
            self.saw(environment, version)
