"""Write a file whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary neighbour of `path`, which replaces it only if the block succeeds."""
    path = path.resolve()  # Write through a link, rather than replace it.
    temporary = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        yield temporary
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def updating(path: Path) -> Iterator[None]:
    """Wait for any other process that is updating `path`, so that neither update is lost."""
    from filelock import FileLock

    path = path.resolve(strict=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        yield
