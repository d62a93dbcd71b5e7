"""Check, before any work, that a job's outputs can be written and replace nothing it reads."""

import os
from collections.abc import Iterable
from pathlib import Path

from outskirts import tables
from outskirts._core.errors import InputError
from outskirts.api._options import Options


def check_outputs(options: Options, inputs: Iterable[Path]) -> None:
    if not (outputs := options.outputs):
        return
    if options.output:
        tables.check_format(options.output)
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("Two outputs have the same name. Give each its own.")
    read = [_status(path) for path in inputs]
    for path in outputs:
        folder = path.resolve().parent
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device.")
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {path}: its folder is read-only.")
        if path.exists() and any(s and os.path.samestat(path.stat(), s) for s in read):
            raise InputError(f"Cannot write {path}: it is an input. Choose another name.")


def _status(path: Path) -> os.stat_result | None:
    try:
        return os.fstat(0) if str(path) == "-" else path.stat()
    except OSError:
        return None  # Reading it will say what is wrong.
