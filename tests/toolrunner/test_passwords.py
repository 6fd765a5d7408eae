from pydantic import SecretStr

from deputy_toolrunner.identity.passwords import hash_password


async def test_the_default_cost_is_rfc_9106s():
    assert (await hash_password(SecretStr("password"))).startswith("$argon2id$v=19$m=65536,t=3,p=4$")
