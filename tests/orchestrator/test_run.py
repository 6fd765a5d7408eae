import gc
import weakref

from deputy.chat import UserMessage
from deputy.identity import Caller
from deputy.messages.base import new_id
from deputy.messages.runs import Request, RunRequested
from deputy.sealing import Key, new_key
from deputy_orchestrator.journal import Journal
from deputy_orchestrator.run import Run
from deputy_orchestrator.speaker import Speaker


async def test_a_run_that_asked_a_model_is_freed_without_the_garbage_collector():
    async def write(draft):
        draft.write("Hello")

    order, key = RunRequested(new_id(), "assistant", Caller.anonymous("default"), "", b""), Key(new_key())
    run = Run(
        order,
        Request([UserMessage("Hi")]),
        key,
        Journal(None, key, "default", order.run),
        None,
        Speaker(None),
    )
    gc.disable()
    try:
        assert (await run.ask_model(write, "call", None)).text == "Hello"
        run = weakref.ref(run)
        assert run() is None
    finally:
        gc.enable()
