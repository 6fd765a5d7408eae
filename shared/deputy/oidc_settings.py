"""`DEPUTY_OIDC_*`: the provider, who may sign in through it, and what their groups give them."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import NoDecode, SettingsConfigDict

from deputy.identity import DEFAULT_ENVIRONMENT, ENVIRONMENT_ID, TOKEN_SECONDS
from deputy.settings import Listed, Settings, in_json

START_PATH, CALLBACK_PATH, FAILURE_PATH = "/auth/oidc/start", "/auth/oidc/callback", "/auth/oidc/failure"
FLOW_SECONDS = 600  # from leaving for the provider to coming back


def _like(pattern: str, wanted: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} is not {wanted}")
        return text

    return AfterValidator(check)


Issuer = Annotated[
    str,
    _like(
        r"(https://[^\s/?#@]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(/[^\s?#]*)?",
        "an https URL, or an http URL on loopback",
    ),
]
Origin = Annotated[
    str,
    _like(r"https?://[^\s/?#@]+/?", "an address such as https://deputy.example.com, with no path"),
    AfterValidator(lambda url: url.rstrip("/")),
]
Grant = Annotated[str, _like(r"admin|super|[^/]+/.+", "APPLICATION/ROLE, admin or super")]
Admitted = Annotated[
    str, _like(r"\*|[^@*]*@[^@*]+", "an email address, @DOMAIN or *"), AfterValidator(str.lower)
]


class OidcSettings(Settings):
    model_config = SettingsConfigDict(env_prefix="DEPUTY_OIDC_")

    issuer: Issuer | None = None
    client_id: str = ""
    client_secret: SecretStr | None = None
    public_url: Origin | None = None
    scopes: Listed[str] = ["openid", "profile", "email"]
    label: str | None = None
    environment: Annotated[str, _like(ENVIRONMENT_ID, "an environment's id")] = DEFAULT_ENVIRONMENT
    session_hours: float = Field(8, ge=0.1, le=TOKEN_SECONDS // 3600)
    groups_claim: str = "groups"
    groups: Annotated[
        dict[str, list[Grant]], NoDecode, in_json('JSON, such as {"staff": ["wiki/reader"]}')
    ] = {}
    admit: Listed[Admitted] = []  # besides the members of those groups

    @field_validator("client_id", "public_url")
    @classmethod
    def _goes_with_the_issuer(cls, value: str | None, others: ValidationInfo) -> str | None:
        if "issuer" in others.data and bool(value) != bool(others.data["issuer"]):
            raise ValueError("it needs DEPUTY_OIDC_ISSUER" if value else "it is not set")
        return value

    @field_validator("scopes")
    @classmethod
    def _asks_for_an_id_token(cls, scopes: list[str]) -> list[str]:
        return [*dict.fromkeys(["openid", *scopes])]

    @field_validator("admit")
    @classmethod
    def _admits_someone(cls, admit: list[str], others: ValidationInfo) -> list[str]:
        if others.data.get("issuer") and not (admit or others.data.get("groups")):
            raise ValueError("nobody could sign in without it or DEPUTY_OIDC_GROUPS")
        return admit
