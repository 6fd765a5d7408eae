import pytest
from cryptography.exceptions import InvalidTag

from deputy.identity import Scope
from deputy.sealing import Key, Keyring, new_key

MATERIAL = new_key()
KEY = Key(MATERIAL)


def test_a_sealed_value_is_hidden_and_comes_back():
    value = {"note": "naïve secret"}
    sealed = KEY.seal(value)
    assert b"secret" not in sealed
    assert sealed != KEY.seal(value)
    assert KEY.open(sealed, dict) == value


def test_a_change_to_any_byte_or_a_cut_anywhere_is_noticed():
    sealed = KEY.seal("secret")
    for at, byte in enumerate(sealed):
        for tampered in (sealed[:at] + bytes([byte ^ 1]) + sealed[at + 1 :], sealed[:at]):
            with pytest.raises(InvalidTag):
                KEY.open(tampered, str)


@pytest.mark.parametrize("other", [Scope("acme", 2), Scope("acme"), Scope("globex", 1)])
async def test_another_scope_cannot_open_it_even_with_the_same_key(other):
    async def borrow(_):
        return MATERIAL

    keys = Keyring(borrow)
    sealed = (await keys.get(Scope("acme", 1))).seal("secret")
    with pytest.raises(InvalidTag):
        (await keys.get(other)).open(sealed, str)


def test_a_digest_depends_on_the_key_and_the_content():
    assert KEY.digest(b"a") == Key(MATERIAL).digest(b"a")
    assert KEY.digest(b"a") not in (KEY.digest(b"b"), Key(new_key()).digest(b"a"))
