"""Runs Jinja in a process of its own. Its sandbox limits neither time nor memory, and the kernel can."""

import pickle
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from typing import Any

SECONDS = 1  # of CPU time. The caller's event loop waits, so it must stay well under a run's heartbeat
MEGABYTES = 512


class Broken(Exception):
    pass


class Stopped(Exception):
    """Its text is the limit that was reached."""


class Jinja:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()  # definitions are checked in threads

    def names(self, source: str) -> set[str]:
        """The variables that it needs."""
        return set(self._ask(source, None))

    def render(self, source: str, values: dict[str, object]) -> str:
        return str(self._ask(source, values))

    def _ask(self, source: str, values: dict[str, object] | None) -> Any:
        with self._turn:
            if not self._process or self._process.poll() is not None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE
                )
            kind, answer = _exchange(self._process, (source, values))
        if kind == "done":
            return answer
        raise Stopped(answer) if kind == "stopped" else Broken(answer)


def _exchange(process: subprocess.Popen[bytes], question: object) -> Any:
    assert process.stdin
    assert process.stdout
    try:
        process.stdin.write(pickle.dumps(question))
        process.stdin.flush()
        return pickle.load(process.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        if process.wait() == -signal.SIGPROF:
            return "stopped", f"{SECONDS} second"
        return "broken", f"The template failed: its process ended with status {process.returncode}."
    except BaseException:  # the answer, left unread, would be taken for the next one
        process.kill()
        process.wait()
        raise


@lru_cache(maxsize=1)
def _environment() -> Any:
    from jinja2.sandbox import SandboxedEnvironment

    return SandboxedEnvironment()


@lru_cache(maxsize=1024)
def _compiled(source: str) -> tuple[Any, set[str]]:
    from jinja2 import TemplateSyntaxError
    from jinja2.meta import find_undeclared_variables

    try:
        tree = _environment().parse(source)
        return _environment().from_string(tree), find_undeclared_variables(tree)
    except TemplateSyntaxError as error:
        raise Broken(f"It is not valid Jinja at line {error.lineno}: {error.message}") from None
    except (RecursionError, SyntaxError):
        raise Broken("It is nested too deeply.") from None


def _answer(source: str, values: dict[str, object] | None) -> bytes:
    try:
        template, names = _compiled(source)
        # Half a character fails at `encode`.
        return pickle.dumps(("done", names if values is None else template.render(values).encode().decode()))
    except Broken as error:
        return pickle.dumps(("broken", str(error)))
    except MemoryError:
        return pickle.dumps(("stopped", f"{MEGABYTES} MB"))
    except Exception as error:  # any Python error can come out of an expression
        return pickle.dumps(("broken", f"The template failed: {str(error)[:500]}."))


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its parent closes the pipe
    with suppress(ValueError):  # it is lower already
        resource.setrlimit(resource.RLIMIT_DATA, (MEGABYTES << 20, MEGABYTES << 20))
    _environment()
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        question = pickle.load(sys.stdin.buffer)
        signal.setitimer(signal.ITIMER_PROF, SECONDS)  # with no handler, its signal ends the process
        sys.stdout.buffer.write(_answer(*question))
        sys.stdout.buffer.flush()
        signal.setitimer(signal.ITIMER_PROF, 0)
        del question


if __name__ == "__main__":
    _serve()
