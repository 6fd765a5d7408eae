"""The conversation with the provider. Authlib takes long to import, so this module is loaded on first use."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration
from authlib.integrations.base_client.async_app import AsyncOAuth2Mixin
from authlib.integrations.base_client.async_openid import AsyncOpenIDMixin
from authlib.integrations.httpx_client import AsyncOAuth2Client
from joserfc.errors import JoseError

from deputy.faults import Fault, Json
from deputy.oidc_settings import CALLBACK_PATH, OidcSettings
from deputy_toolrunner.sign_on.claims import is_complete

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10  # for all the requests of one step


class _Client(AsyncOAuth2Mixin[httpx2.Response], AsyncOpenIDMixin, BaseApp):
    client_cls = AsyncOAuth2Client


async def authorization_url(settings: OidcSettings, state: str, nonce: str, verifier: str) -> str:
    async with _discovered(settings) as client:
        made = await client.create_authorization_url(state=state, nonce=nonce, code_verifier=verifier)
        return str(made["url"])


async def verified_claims(settings: OidcSettings, code: str, nonce: str, verifier: str) -> Json:
    async with _discovered(settings) as client:
        token = await client.fetch_access_token(code=code, code_verifier=verifier)
        if not (claims := await client.parse_id_token(token, nonce)):
            raise ValueError("it has no ID token")
        if is_complete(claims, settings) or "userinfo_endpoint" not in client.server_metadata:
            return claims
        # Given the ID token's claims, Authlib checks that the answer is about the same subject.
        return {**claims, **await client.userinfo(token={**token, "userinfo": claims})}


@asynccontextmanager
async def _discovered(settings: OidcSettings) -> AsyncIterator[_Client]:
    """Nothing is kept between steps, so a provider's new keys and endpoints hold at once."""
    secret = settings.client_secret
    client = _Client(
        FrameworkIntegration("oidc"),
        client_id=settings.client_id,
        client_secret=secret.get_secret_value() if secret else None,
        server_metadata_url=f"{settings.issuer}".rstrip("/") + "/.well-known/openid-configuration",
        issuer=settings.issuer,
        client_kwargs={
            "scope": " ".join(settings.scopes),
            "redirect_uri": f"{settings.public_url}{CALLBACK_PATH}",
            "code_challenge_method": "S256",
            "timeout": None,
        },
    )
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            methods = (await client.load_server_metadata()).get("token_endpoint_auth_methods_supported")
            if secret and methods and "client_secret_basic" not in methods:
                client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
            yield client
    except httpx2.HTTPStatusError as error:
        cause = f"answered {error.response.status_code} at {error.request.url.path}"
        raise _failure("ERR_SSO_PROVIDER_DOWN", f"The sign-in provider {cause}.") from None
    except (httpx2.HTTPError, TimeoutError) as error:
        cause = str(error) or type(error).__name__
        raise _failure(
            "ERR_SSO_PROVIDER_DOWN", f"Deputy cannot reach the sign-in provider ({cause})."
        ) from None
    except (AuthlibBaseError, JoseError, ValueError, RuntimeError) as error:
        cause = str(error)[:300]
        raise _failure(
            "ERR_SSO_BAD_ANSWER", f"The sign-in provider's answer cannot be used ({cause})."
        ) from None


def _failure(code: str, message: str) -> Fault:
    log.warning("Single sign-on failed: %r", message)
    return Fault(502, code, message)
