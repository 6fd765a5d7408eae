"""A deadline that tells linear from quadratic. It counts this process's own time, so load does not matter."""

import signal
from contextlib import contextmanager


class Stuck(BaseException):
    pass


@contextmanager
def cpu_seconds(seconds):
    def give_up(*_):
        raise Stuck(f"still at work after {seconds} s")

    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
