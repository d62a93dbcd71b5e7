"""Unwind when told to stop, so that temporary files go."""

import signal
import sys

_received: list[int] = []


def unwind_on_signals() -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP, and nohup ignores it.
        if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):
            signal.signal(number, _stop)


def interrupted() -> int:
    """Give the exit status that a signal has asked for, or 0."""
    return 128 + _received[0] if _received else 0


def _stop(number: int, frame: object) -> None:
    _received.append(number)
    sys.exit(interrupted())
