"""The user on whose behalf a front end with one shared key is calling."""

import jwt

from deputy.faults import Fault

HEADER = "X-OpenWebUI-User-Jwt"
CLOCK_SECONDS = 30  # how far the front end's clock may be off


def email_in(token: str, secret: str) -> str:
    key = jwt.Key.load(secret.encode(), "HS256")
    try:
        claims = jwt.decode(token, key, ["HS256"], {"require": ["exp", "email"]}, leeway=CLOCK_SECONDS)
    except jwt.InvalidTokenError as error:
        raise _refused(str(error)) from None
    email = claims["email"]
    if not isinstance(email, str) or not email.strip() or not email.isprintable():
        raise _refused("Its email is not an address")
    if claims.get("email_verified", True) is not True:
        raise _refused("Its email is not verified")
    return email.strip()


def _refused(cause: str) -> Fault:
    return Fault(401, "ERR_IDENTITY_INVALID", f"The token in {HEADER} cannot be used. {cause}.")
