"""Check, before any work, that a job's outputs can be written and replace nothing it reads."""

import os
from collections.abc import Iterable
from pathlib import Path

from outskirts import tables
from outskirts._core.errors import InputError
from outskirts.api._options import Options


def check_outputs(options: Options, inputs: Iterable[Path]) -> None:
    if not options.outputs:
        return
    if options.output:
        tables.check_format(options.output)
    if sum(str(path) == "-" for path in options.outputs) > (str(options.output) == "-"):
        raise InputError("Only -o can write to standard output.")
    inputs, outputs = list(inputs), [path for path in options.outputs if str(path) != "-"]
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
        # The second test also stops the superuser, for whom the first always passes.
        if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
            raise InputError(f"Cannot write {path}: it is read-only.")
        for source in (source for source in inputs if not source.is_file()):
            if tables.would_be_read(path, source):
                raise InputError(
                    f"Cannot write {path}: the next run would read it as a part of {source}. "
                    "Choose another folder."
                )


def _status(path: Path) -> os.stat_result | None:
    try:
        return os.fstat(0) if str(path) == "-" else path.stat()
    except OSError:
        return None  # Reading it will say what is wrong.
