"""The one thread pool. Kernels are serial and release the GIL; this runs them side by side."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from outskirts._core.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNKS_PER_THREAD = 8  # Enough to even out chunks of unequal cost.
_blas_lock = threading.Lock()


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs`: None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs is None:
        return _cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _cores() + 1 + int(n_jobs))


def map_threads(
    task: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> list[Result]:
    """Return `[task(item) for item in items]`, computed on several threads.

    The calling thread works too and waits only for helpers that have started, so a task may
    itself call this without deadlock.
    """
    waiting = list(enumerate(items))[::-1]
    results: list[Any] = [None] * len(waiting)

    def drain() -> None:
        try:
            while True:
                try:
                    position, item = waiting.pop()
                except IndexError:
                    return
                results[position] = task(item)
        finally:
            waiting.clear()  # After an error or Ctrl-C, the other threads stop too.

    helpers = [_pool().submit(drain) for _ in range(_threads_for(len(waiting), n_jobs) - 1)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


def map_ranges(
    task: Callable[[int, int], Result], size: int, n_jobs: int | None = None, *, grain: int = 1024
) -> list[Result]:
    """Call `task(start, stop)` on ranges that cover `size` items, in multiples of `grain`.

    The ranges depend on the number of threads, so a task must not draw random numbers by range.
    """
    grains = -(-size // grain)
    step = grain * max(1, -(-grains // (_CHUNKS_PER_THREAD * _threads_for(grains, n_jobs))))
    starts = range(0, size, step)
    return map_threads(lambda start: task(start, min(start + step, size)), starts, n_jobs)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread under ours. The limit is global, so only its first taker sets it."""
    if not _blas_lock.acquire(blocking=False):
        yield
        return
    try:
        with _controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        _blas_lock.release()


def _threads_for(tasks: int, n_jobs: int | None) -> int:
    """Count the cores only for several tasks, since a short run would notice joblib's import."""
    return 1 if tasks <= 1 and n_jobs is None else max(1, min(tasks, thread_count(n_jobs)))


@cache
def _cores() -> int:
    """Count the usable cores, which in a container is its quota."""
    import joblib

    return joblib.cpu_count()


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix="outskirts")  # Made on demand.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # Threads do not survive a fork.
