"""Tell whoever is watching what long work is doing. The library itself prints nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Watcher(Protocol):
    def step(self, text: str) -> None: ...
    def note(self, text: str) -> None: ...


_watchers: list[Watcher] = []


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def step(text: str) -> None:
    """Say what is being done now. The next step replaces it."""
    for watcher in _watchers:
        watcher.step(text)


def note(text: str) -> None:
    """Say something that should stay on the screen."""
    for watcher in _watchers:
        watcher.note(text)
