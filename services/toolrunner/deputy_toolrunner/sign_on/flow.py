"""The authorization code flow. Its state travels sealed with the browser, so any replica can end it."""

import asyncio
import hmac
import importlib
import secrets
import time
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import msgspec
from cryptography.exceptions import InvalidTag
from msgspec import Struct
from pydantic import Field

from deputy.faults import Fault, Json, no_environment
from deputy.identity import Caller, Scope, Tier
from deputy.messages.audit import Log, audited
from deputy.oidc_settings import FLOW_SECONDS
from deputy.sealing import Key
from deputy_toolrunner.arguments import Arguments, Line
from deputy_toolrunner.directory import net_changes
from deputy_toolrunner.gate.preview import preview_of
from deputy_toolrunner.identity.credentials import caller_of
from deputy_toolrunner.identity.login import become, start_session
from deputy_toolrunner.images import save_images
from deputy_toolrunner.ledger import LedgerMismatch, Outcome, Transaction
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.sign_on.accounts import not_admitted, not_offered, oidc_settings, user_for
from deputy_toolrunner.sign_on.claims import Person, person_in
from deputy_toolrunner.tables import CREDENTIALS, USERS

FINISH = "/api/v1/auth/oidc/finish"


class Flow(Struct, array_like=True):
    state: str
    nonce: str
    verifier: str
    return_to: str
    expires: float

    @property
    def call(self) -> str:
        """Its row in the ledger, which lets it succeed only once."""
        return f"sign-on-{self.state}"


class Ending(Struct):
    user: int
    is_admitted: bool


class Begin(Arguments):
    returnTo: Annotated[str, Field(max_length=1000, pattern=r"^/([^/\\\x00-\x20][^\x00-\x1f]*)?$")] = "/"


class Finish(Arguments):
    flow: Annotated[str, Field(max_length=10_000)] = ""
    state: Line = ""
    code: Annotated[str, Field(max_length=10_000)] = ""
    error: Line | None = None


@operation("POST /api/v1/auth/oidc/begin", Tier.PUBLIC, logged=False, answers={"url": str, "flow": str})
async def begin_sign_on(args: Begin, context: Context) -> Json:
    """Give the provider's sign-in address, and the sealed `flow` that the browser must bring back."""
    key = await _enter(context)
    state, nonce, verifier = (secrets.token_urlsafe(32) for _ in range(3))
    url = await (await _provider()).authorization_url(oidc_settings(), state, nonce, verifier)
    flow = key.seal(Flow(state, nonce, verifier, args.returnTo, time.time() + FLOW_SECONDS))
    return {"url": url, "flow": flow.hex()}


@operation(
    f"POST {FINISH}",
    Tier.PUBLIC,
    Effect.OWN,
    hides=("flow", "state", "code"),
    answers={"token": str, "expiresIn": int, "returnTo": str},
)
async def finish_sign_on(args: Finish, context: Context) -> Json:
    """Exchange the provider's answer for a login token, and apply the user's groups."""
    settings, flow = oidc_settings(), _own_flow(args, await _enter(context))
    if args.error or not args.code:
        raise Fault(401, "ERR_SSO_REFUSED", f"The provider did not sign you in ({args.error or 'no code'}).")
    try:
        if not (ending := await _earlier(flow, context, context.transaction)):
            claims = await (await _provider()).verified_claims(settings, args.code, flow.nonce, flow.verifier)
            settle = partial(_settle, person_in(claims, settings), flow, context)
            ending = await context.ledger.transact(settings.environment, settle)
    except LedgerMismatch:
        raise _stale() from None
    if not (user := await context.directory.first(USERS, id=ending.user)):
        raise _stale()
    become(user, context)
    if not ending.is_admitted:
        raise not_admitted()
    seconds = int(settings.session_hours * 3600)
    token = await start_session(user, context, seconds=seconds)
    return {"token": token, "expiresIn": seconds, "returnTo": flow.return_to}


async def _provider() -> Any:
    return await asyncio.to_thread(importlib.import_module, "deputy_toolrunner.sign_on.provider")


async def _enter(context: Context) -> Key:
    """Points the context at the provider's environment, and gives the key that seals its flows."""
    settings = oidc_settings()
    if not settings.issuer:
        raise not_offered()
    if not await context.ledger.version(settings.environment):
        raise no_environment(settings.environment)
    context.caller = Caller.anonymous(settings.environment)
    context.directory = context.ledger.directory(settings.environment)
    return (await context.ledger.keys.get(Scope(settings.environment))).narrowed(b"sign-on")


def _own_flow(args: Finish, key: Key) -> Flow:
    with suppress(InvalidTag, ValueError):
        flow = key.open(bytes.fromhex(args.flow), Flow)
        if hmac.compare_digest(flow.state.encode(), args.state.encode()) and time.time() < flow.expires:
            return flow
    raise _stale()


def _stale() -> Fault:
    message = "This sign-in has expired, was used already, or began in another browser. Start again."
    return Fault(400, "ERR_SSO_STATE", message)


async def _earlier(flow: Flow, context: Context, transaction: Transaction) -> Ending | None:
    """Another delivery of this very call gets its ending. Any other use of the flow is a mismatch."""
    outcome = await transaction.recall(flow.call, context.id.encode())
    return msgspec.json.decode(outcome.data, type=Ending) if outcome else None


async def _settle(person: Person, flow: Flow, context: Context, transaction: Transaction) -> Ending:
    if earlier := await _earlier(flow, context, transaction):
        return earlier
    directory = transaction.directory()
    user = await user_for(person, directory)
    caller, ending = caller_of(user, context.caller.credential), Ending(user["id"], person.is_admitted)
    await transaction.settle(
        flow.call, context.id.encode(), caller.user, Outcome(msgspec.json.encode(ending))
    )
    if changes := [change for change in net_changes(directory.changes) if change.table is not CREDENTIALS]:
        await save_images(
            transaction, caller, changes, call=flow.call, operation="finish_sign_on", plan=None, step=0
        )
        body = {"subject": person.subject, "groups": person.groups}
        body["changes"] = (await preview_of([changes], directory)).summary
        key = await context.ledger.keys.get(caller.scope)
        facts = {"log": Log.CONSOLE, "action": "SYNC", "resource": FINISH, "status": 200, "ip": context.ip}
        transaction.audit(audited(flow.call, caller, key, body, call=flow.call, **facts))
    return ending
