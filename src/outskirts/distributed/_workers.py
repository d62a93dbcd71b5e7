"""Send a command's chunks to a running cluster. The workers need no access to its files."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, Self

import dask
from distributed import Client, KilledWorker

from outskirts._core.errors import InputError

FAN_IN = 8

_CONNECT_SECONDS = 10


def batches(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


class Workers:
    def __init__(self, client: Client) -> None:
        self._client = client

    @classmethod
    @contextmanager
    def at(cls, address: str) -> Iterator[Self]:
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        # Chunks travel inside their tasks, so that the scheduler can resend a dead worker's.
        with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}):
            try:
                client.wait_for_workers(1, timeout=6 * _CONNECT_SECONDS)
                yield cls(client)
            except (KilledWorker, ImportError, TimeoutError) as error:
                raise InputError(
                    f"The cluster at {address} could not do the work: {error}"
                ) from error

    def map(self, task: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """Yield each `task(*arguments)` in order, with few in flight. `task` is sent once."""
        shared = self._client.compute(dask.delayed(_Held(task), traverse=False))
        most = 2 * max(1, len(self._client.nthreads()))
        waiting: deque[Any] = deque()
        for given in arguments:
            waiting.append(self._client.submit(_run, shared, _Held(given), pure=False))
            if len(waiting) > most:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def reduce(self, merge: Callable[[list[Any]], Any], items: Iterable[Any]) -> Any:
        """Merge consecutive items by a tree, holding only a few at each level."""
        rest = iter(items)
        while len(head := list(islice(rest, 2))) > 1:
            groups = batches(chain(head, rest), FAN_IN)
            rest = self.map(merge, ((group,) for group in groups))
        return head[0]


class _Held:
    """Keeps Dask from looking inside a value for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _run(task: _Held, arguments: _Held) -> Any:
    return task.value(*arguments.value)
