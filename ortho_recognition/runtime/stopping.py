"""Ctrl-C and SIGTERM, which mean the same everywhere."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def on_stop_signal(handler: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: handler())


@contextmanager
def interruptible() -> Iterator[None]:
    """Either signal ends the block with KeyboardInterrupt, whatever library it lands in."""
    signalled = False

    def interrupt() -> None:
        nonlocal signalled
        signalled = True
        raise KeyboardInterrupt

    def retry_if_swallowed(unraisable: "sys.UnraisableHookArgs") -> None:
        # Python only prints what a finaliser or one of LLVM's callbacks raises, and goes on.
        if unraisable.exc_type is KeyboardInterrupt:
            signal.signal(signal.SIGALRM, lambda *_: interrupt())
            signal.setitimer(signal.ITIMER_REAL, 0.02)
        else:
            sys.__unraisablehook__(unraisable)

    on_stop_signal(interrupt)
    sys.unraisablehook = retry_if_swallowed
    try:
        yield
    except Exception:
        # An extension module that is interrupted while it loads raises ImportError instead.
        if signalled:
            raise KeyboardInterrupt from None
        raise
