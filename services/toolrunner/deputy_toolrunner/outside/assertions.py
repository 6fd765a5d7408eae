"""Tells the outside who a call is made for, in a JWT that anyone can check against the published keys."""

import re
import time
from dataclasses import dataclass

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

from deputy.faults import Json, no_environment
from deputy.identity import DEFAULT_ENVIRONMENT, Scope, Tier
from deputy.sealing import Key
from deputy_toolrunner.arguments import Arguments, ByName
from deputy_toolrunner.ledger import Ledger
from deputy_toolrunner.operation import Context, operation
from deputy_toolrunner.outside.secrets import Secrets

ALGORITHM = "ES256"
LIFE_SECONDS = 120  # besides the call's time limit, for which it may have to queue


@dataclass(frozen=True)
class Signer:
    """It derives from the environment's data key, which a new master key wraps again and does not change."""

    root: Key

    @staticmethod
    async def of(ledger: Ledger, environment: str) -> "Signer":
        return Signer((await ledger.keys.get(Scope(environment))).narrowed(b"assertions"))

    @property
    def id(self) -> str:
        return self.root.digest(b"id")

    @property
    def key(self) -> ec.EllipticCurvePrivateKey:
        number = int(self.root.digest(b"high") + self.root.digest(b"low"), 16) >> 1  # below the curve's order
        return ec.derive_private_key(number, ec.SECP256R1())


async def vouch(
    context: Context, secrets: Secrets, tool: str, audience: str, seconds: float
) -> tuple[str, str]:
    """The assertion and the idempotency key. Both are hidden in what comes back."""
    caller, now = context.caller, int(time.time())
    signer = await Signer.of(context.ledger, caller.environment)
    idempotency_key = signer.root.digest(f"call {context.id}".encode())
    claims = {
        "iss": f"urn:deputy:{caller.environment}",
        "sub": str(caller.user),
        "aud": audience,
        "iat": now,
        "exp": now + LIFE_SECONDS + int(seconds),
        "jti": idempotency_key,
        "environment": caller.environment,
        "username": caller.username,
        "roles": (await context.rights()).role_names,
        "agent": context.agent,
        "tool": tool,
    }
    assertion = jwt.encode(claims, signer.key, ALGORITHM, {"kid": signer.id})
    # By its first part, since the one that was sent may be that of an earlier delivery.
    secrets.also_hide(rf"{re.escape(assertion.partition('.')[0])}\.[\w-]*(?:\.[\w-]+)?", idempotency_key)
    return assertion, idempotency_key


@operation("GET /api/v1/environments/{id}/jwks", Tier.PUBLIC, logged=False)
async def get_key_set(args: ByName, context: Context) -> Json:
    """The public keys that verify an environment's assertions."""
    if not await context.ledger.database.environments.find_one({"_id": args.id}, {"_id": True}):
        raise no_environment(args.id)
    signer = await Signer.of(context.ledger, args.id)
    public = ECAlgorithm.to_jwk(signer.key.public_key(), as_dict=True)
    return {"keys": [public | {"kid": signer.id, "alg": ALGORITHM, "use": "sig"}]}


@operation("GET /.well-known/jwks.json", Tier.PUBLIC, logged=False)
async def get_default_key_set(_: Arguments, context: Context) -> Json:
    """The public keys that verify the default environment's assertions."""
    return await get_key_set(ByName(id=DEFAULT_ENVIRONMENT), context)
