"""The one decorator that turns a function into a compiled kernel."""

import hashlib
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from numba.core import event

from outskirts._core import progress

Function = TypeVar("Function", bound=Callable[..., Any])

_KERNEL_IMPORT = re.compile(rb"^from outskirts\._kernels\.(\w+) import", re.MULTILINE)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a serial function on first use, without the GIL, and cache it on disk.

    `options` go to `numba.njit`. A kernel module must import another one's names with
    `from outskirts._kernels.NAME import ...`, which is how the cache learns of the link.
    """
    if function is None:
        return partial(kernel, **options)
    # Numba names cache files after the function and watches only the function's own file.
    function.__qualname__ += "_" + _source_digest(Path(function.__code__.co_filename))
    compile_ = partial(
        numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
    )
    try:
        return compile_(cache=True)(function)
    except RuntimeError:  # No folder is writable, so each process compiles afresh.
        return compile_()(function)


@cache
def _source_digest(path: Path) -> str:
    """Fingerprint a file together with every kernel module that it reaches."""
    source = path.read_bytes()
    callees = (path.with_name(f"{name.decode()}.py") for name in _KERNEL_IMPORT.findall(source))
    return hashlib.sha256(source + "".join(map(_source_digest, callees)).encode()).hexdigest()[:8]


class _CompileNotice(event.Listener):
    def on_start(self, started: Any) -> None:
        progress.note(
            "Compiling for this processor. The result is cached, so later runs skip this."
        )

    def on_end(self, ended: Any) -> None:
        """Nothing to say: the work that follows reports its own progress."""


event.register("numba:compile", _CompileNotice())
