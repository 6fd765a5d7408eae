"""Who the provider says that someone is, and whether the settings let them in."""

from pydantic import BaseModel, ValidationError

from deputy.faults import Fault, Json
from deputy.oidc_settings import OidcSettings
from deputy_toolrunner.arguments import Name

GOOGLE = "https://accounts.google.com"


class Person(BaseModel):
    subject: Name
    username: Name
    nickname: Name
    email: Name | None  # only if verified, since a front end's key finds its users by it
    groups: list[str]  # only those that are mapped
    is_admitted: bool


def person_in(claims: Json, settings: OidcSettings) -> Person:
    email = claims.get("email") if claims.get("email_verified") in (True, "true") else None
    username = claims.get("preferred_username") or email or claims["sub"]
    named = _groups_in(claims, settings.groups_claim)
    groups = [group for group in settings.groups if group in (named if isinstance(named, list) else [named])]
    try:
        return Person(
            subject=claims["sub"],
            username=username,
            nickname=claims.get("name") or username,
            email=email or None,
            groups=groups,
            is_admitted=bool(groups or _known_as(email, claims, settings) & {*settings.admit}),
        )
    except ValidationError as invalid:
        error = invalid.errors()[0]
        message = f"The {error['loc'][0]} that the sign-in provider sent cannot be used: {error['msg']}."
        raise Fault(502, "ERR_SSO_BAD_ANSWER", message) from None


def is_complete(claims: Json, settings: OidcSettings) -> bool:
    """Some providers put these in the ID token, and others only behind their UserInfo endpoint."""
    has_groups = not settings.groups or _groups_in(claims, settings.groups_claim) is not None
    return has_groups and "email" in claims


def _groups_in(claims: Json, name: str) -> object:
    """A name may itself have dots, as `https://example.com/groups` does, or be a path."""
    found: object = claims
    for step in [name] if name in claims else name.split("."):
        found = found.get(step) if isinstance(found, dict) else None
    return found


def _known_as(email: object, claims: Json, settings: OidcSettings) -> set[str]:
    if not isinstance(email, str) or "@" not in email:
        return {"*"}
    # A private Google account can keep a company's address after leaving. Only `hd` says who manages it.
    domain = claims.get("hd", "") if settings.issuer == GOOGLE else email.rpartition("@")[2]
    return {"*", email.lower(), f"@{domain}".lower()}
