"""Runs a script with its packages: as a program, or to call its `Invoke` with what is on standard input."""

import json
import os
import runpy
import site
import sys
from collections.abc import Coroutine
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any


def outcome(script: str, args: list[str], kwargs: dict[str, Any]) -> dict[str, Any]:
    loaded = False
    try:
        module = sys.modules["__script__"] = ModuleType("__script__")
        module.__file__ = script
        SourceFileLoader("__script__", script).exec_module(module)
        if not callable(invoke := getattr(module, "Invoke", None)):
            return {"broken": "it has no function Invoke"}
        loaded = True
        if isinstance(value := invoke(*args, **kwargs), Coroutine):
            import asyncio

            value = asyncio.run(value)
        return {"value": portable(value)}
    except MemoryError:
        return {"isOutOfMemory": True}
    except (Exception, SystemExit) as error:
        import traceback

        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == script
        ]
        cause = f"{type(error).__name__}: {str(error)[:2000]}" + (f" (line {lines[-1]})" if lines else "")
        return {"raised" if loaded else "broken": cause}


def portable(value: object) -> object:
    """As it is, if JSON keeps it so. Otherwise as Python prints it."""
    with suppress(TypeError, ValueError):
        if repr(json.loads(json.dumps(value, allow_nan=False))) == repr(value):
            return value
    return str(value)


if __name__ == "__main__":
    _, purpose, packages, *sys.argv = sys.argv
    sys.path.insert(0, sys.argv[0].rpartition("/")[0])
    if packages:
        site.addsitedir(packages)
    if purpose == "run":
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        answer = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
        os.dup2(2, 1)  # what the script prints is not its result
        with answer:
            answer.write(json.dumps(outcome(sys.argv[0], *json.load(sys.stdin)), ensure_ascii=False))
        os._exit(0)  # without waiting for threads that it left
