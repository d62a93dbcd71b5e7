"""Everything that the command line prints."""

import json
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

from outskirts._core import progress
from outskirts._core.errors import InputError
from outskirts.api._result import Result

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_result(result: Result, stream: TextIO, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.summary), file=stream)
        return
    text = "\n\n".join("\n".join(map(_printable, lines)) for lines in result.paragraphs())
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), file=stream)


def print_error(error: Exception, *, debug: bool = False) -> None:
    if debug:
        traceback.print_exception(error)
    message = str(error).partition("\n")[0]
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}."
    elif isinstance(error, MemoryError):
        message = "There is not enough memory for this input."
    elif not isinstance(error, InputError | OSError):
        message = f"this is a bug in outskirts ({type(error).__name__}: {message})."
        message += "" if debug else " Run again with --debug for the traceback."
    print(f"error: {_printable(message)}", file=sys.stderr)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show each step on a terminal, and notes on any standard error."""
    with ExitStack() as stack:
        status = None
        if sys.stderr.isatty():
            from rich.console import Console

            status = stack.enter_context(Console(stderr=True).status("Starting"))
        stack.enter_context(progress.watched_by(_Watcher(status)))
        yield


class _Watcher:
    def __init__(self, status: Any) -> None:
        self._status = status
        self._said: set[str] = set()

    def step(self, text: str) -> None:
        if self._status:
            from rich.text import Text

            self._status.update(Text(_printable(text)))

    def note(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            print(_printable(text), file=sys.stderr)


def _printable(text: str) -> str:
    """Keep a file's own text from moving the cursor or colouring the terminal."""
    return _CONTROL.sub(" ", text)
