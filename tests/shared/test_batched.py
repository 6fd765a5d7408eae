import asyncio

from deputy.cache import Batched


async def test_latecomers_share_the_next_batch_and_keys_never_mix():
    begun, may_end = asyncio.Event(), asyncio.Event()

    async def handle(key, items):
        begun.set()
        await may_end.wait()
        if "bad" in items:
            raise ValueError(key)
        return key, items

    batched = Batched(handle)
    first = asyncio.create_task(batched.join("a", 1))
    await begun.wait()
    later = [
        asyncio.create_task(batched.join(*entry)) for entry in (("a", 2), ("b", "bad"), ("a", 3), ("a", 4))
    ]
    await asyncio.sleep(0)
    later.pop().cancel()
    may_end.set()

    assert await first == ("a", [1])
    second, failed, third = await asyncio.gather(*later, return_exceptions=True)
    assert second == third == ("a", [2, 3, 4])
    assert isinstance(failed, ValueError)
    assert await batched.join("b", 5) == ("b", [5])
