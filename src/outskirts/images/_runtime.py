"""Where networks run, in which precision, and on how many threads."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self, TypeVar

import torch

from outskirts._core.errors import InputError
from outskirts._core.threads import map_threads, thread_count
from outskirts.images._source import Pixels

Item = TypeVar("Item")
Result = TypeVar("Result")

HALF_RANGE = 127.5


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype
    threads: int

    @classmethod
    def choose(cls, device: str, precision: str, n_jobs: int | None) -> Self:
        if not isinstance(precision, str) or precision not in ("auto", "bfloat16", "float32"):
            raise InputError(
                f'precision must be "auto", "bfloat16" or "float32", not {precision!r}.'
            )
        _keep_freed_memory()
        place = _device(device)
        short = precision == "bfloat16" or (precision == "auto" and _has_bfloat16(place))
        return cls(place, torch.bfloat16 if short else torch.float32, thread_count(n_jobs))

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def tensor(self, pixels: Pixels, half_range: float = HALF_RANGE) -> torch.Tensor:
        """Give a stack of images as (N, 3, H, W), from -1 to 1."""
        return torch.from_numpy(pixels).to(self.device).permute(0, 3, 1, 2) / half_range - 1

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Run tasks without gradients, each on one thread, so that `n_jobs` changes no result."""

        def run(item: Item) -> Result:
            with torch.no_grad():
                return task(item)

        with torch_threads(1):
            return map_threads(run, items, self.threads)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _keep_freed_memory() -> None:
    """Free one large block, untouched. glibc then keeps twice as much for reuse.

    Otherwise it hands each step's activations back to the system, and faults them in again.
    """
    torch.empty(31 << 20, dtype=torch.uint8)


def _device(name: str) -> torch.device:
    try:
        if name == "auto":
            name = "cuda" if torch.cuda.is_available() else "cpu"
        probe = torch.zeros(1, device=name)
        probe.cpu()  # "meta" takes tensors, but holds no values.
        return probe.device
    except (RuntimeError, AssertionError, ImportError, TypeError, ValueError) as error:
        raise InputError(f'The device {name!r} is not available. Try "auto" or "cpu".') from error


def _has_bfloat16(device: torch.device) -> bool:
    """Tell whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(map(features.get, ("avx512_bf16", "amx_bf16")))
