"""Which user a person at the provider is. Only a super user joins one to a user who already exists."""

import re
from functools import cache

from deputy.faults import Fault, Json, denied
from deputy.identity import Tier
from deputy.oidc_settings import OidcSettings
from deputy_toolrunner.arguments import ByNumber, Name
from deputy_toolrunner.directory import Change, Directory
from deputy_toolrunner.gate.preview import describes, literal
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.lookups import existing
from deputy_toolrunner.rbac.users import NEW_USER, ROOT_ID
from deputy_toolrunner.sign_on.claims import Person
from deputy_toolrunner.sign_on.mapping import NOTHING, apply_mapping
from deputy_toolrunner.tables import CREDENTIALS, IDENTITIES, USERS

oidc_settings = cache(OidcSettings.load)
_ANSWER = {"identity": (IDENTITIES.shape, None)}


class LinkIdentity(ByNumber):
    subject: Name


def not_offered() -> Fault:
    return Fault(404, "ERR_SSO_NOT_CONFIGURED", "Single sign-on is not set up here.")


def not_admitted() -> Fault:
    message = "Your account is not among those that may sign in to Deputy. Ask an administrator for access."
    return Fault(403, "ERR_SSO_NOT_ADMITTED", message)


async def user_for(person: Person, directory: Directory) -> Json:
    """Up to date with their groups. Someone who is no longer admitted loses what those gave."""
    settings = oidc_settings()
    identity = await directory.first(IDENTITIES, issuer=settings.issuer, subject=person.subject)
    identity = identity or await _create(person, directory)
    user = await directory.first(USERS, id=identity["userID"]) or {}
    if user["status"] != 0:
        return user
    if not person.is_admitted:
        await _sign_out(user, directory)
    grants = {grant for group in person.groups for grant in settings.groups[group]}
    return await apply_mapping(directory, user, identity, grants)


@operation("GET /api/v1/users/{id}/identity", Tier.SUPER, logged=False, answers=_ANSWER)
async def get_identity(args: ByNumber, context: Context) -> Json:
    """Show who a user is at the single sign-on provider, and what their groups have given them."""
    await existing(context, USERS, is_target=True, id=args.id)
    return {"identity": await context.directory.first(IDENTITIES, userID=args.id)}


@operation("PUT /api/v1/users/{id}/identity", Tier.SUPER, Effect.WRITE, answers=_ANSWER)
async def link_identity(args: LinkIdentity, context: Context) -> Json:
    """Let a subject at the single sign-on provider sign in as this user, whose password stops working."""
    settings, directory = oidc_settings(), context.directory
    if not settings.issuer or settings.environment != directory.environment:
        raise not_offered()
    user = await existing(context, USERS, is_target=True, id=args.id)
    if args.id == ROOT_ID:
        raise denied("ERR_CANNOT_LINK_ROOT", "The first user signs in only by password.")
    user = await _unlink(user, directory)
    await directory.update(USERS, user, {"password": None})  # or it would outlast a removal at the provider
    await _sign_out(user, directory)
    return {"identity": await _link(user, args.subject, directory)}


@operation("DELETE /api/v1/users/{id}/identity", Tier.SUPER, Effect.WRITE, answers=_ANSWER)
async def unlink_identity(args: ByNumber, context: Context) -> Json:
    """End a user's single sign-on and their sessions, and take away what their groups gave them."""
    await _unlink(await existing(context, USERS, is_target=True, id=args.id), context.directory)
    return {"identity": None}


@describes(IDENTITIES)
async def _describe(change: Change, _: Directory) -> list[str]:
    if change.fields == ["given"]:  # the lines about the user and their grants say it
        return []
    verb = "Link" if change.after else "Unlink"
    return [f"{verb} user {change.row['userID']} and the subject {literal(change.row['subject'])}"]


async def _create(person: Person, directory: Directory) -> Json:
    if not person.is_admitted:
        raise not_admitted()
    for field, value in (("username", person.username), ("email", person.email)):
        if value and await directory.first(
            USERS, **{field: {"$regex": f"^{re.escape(value)}$", "$options": "i"}}
        ):
            raise Fault(
                409,
                "ERR_SSO_ACCOUNT_CLASH",
                f"Deputy already has a user with the {field} {value!r}. Ask a super user to link "
                f"your account, and give them your subject: {person.subject}",
            )
    profile = person.model_dump(include={"username", "nickname", "email"})
    user = await directory.insert(USERS, NEW_USER | profile | {"password": None, "appIDs": []})
    return await _link(user, person.subject, directory)


async def _link(user: Json, subject: str, directory: Directory) -> Json:
    row = {"userID": user["id"], "issuer": oidc_settings().issuer, "subject": subject, "given": NOTHING}
    return await directory.insert(IDENTITIES, row)


async def _unlink(user: Json, directory: Directory) -> Json:
    if identity := await directory.first(IDENTITIES, userID=user["id"]):
        user = await apply_mapping(directory, user, identity, set())
        await directory.delete(IDENTITIES, userID=user["id"])
        await _sign_out(user, directory)
    return user


async def _sign_out(user: Json, directory: Directory) -> None:
    await directory.delete(CREDENTIALS, userID=user["id"], kind="token")
