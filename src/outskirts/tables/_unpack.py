"""From what a path names to a plain file that can be read many times, and from bytes to UTF-8."""

import codecs
import gzip
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np

from outskirts._core.errors import InputError
from outskirts.tables._options import FREELY_UNPACKED_BYTES, MOST_LINE_BYTES, MOST_UNPACKED_RATIO

BLOCK = 2**18

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MOST_CHAOS = 0.55  # A column of £ amounts scores up to 0.5, and Greek or Russian about 2.
_ACCENTED_WORD = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")
_ENCODING_HINT = "pass --encoding, such as cp1250, cp1252 or shift_jis"


@dataclass(frozen=True)
class Text:
    """A file in UTF-8, and what it was converted from."""

    path: Path
    encoding: str
    notes: list[str]


def plain_file(path: Path, scratch: Path) -> Path:
    """Give a file that can be read many times: a copy, for a pipe or a gzipped file."""
    if str(path) == "-" or not path.is_file():
        piped = scratch.with_suffix(".piped")
        pipe = sys.stdin.buffer if str(path) == "-" else path.open("rb")
        with pipe, piped.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        path = piped
    if not signature(path).startswith(b"\x1f\x8b"):
        return path
    with path.open("rb") as file, gzip.open(file) as packed, scratch.open("wb") as copy:
        while block := packed.read(BLOCK):
            copy.write(block)
            check_unpacked_size(copy.tell(), file.tell())
    return scratch


def signature(path: Path, size: int = 4) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def check_unpacked_size(unpacked: int, packed: int) -> None:
    if unpacked > max(FREELY_UNPACKED_BYTES, MOST_UNPACKED_RATIO * packed):
        raise InputError(f"it unpacks to over {MOST_UNPACKED_RATIO} times its size, the limit")


def as_utf8(path: Path, encoding: str | None, scratch: Path) -> Text:
    """Decode a file by the encoding given, or else by the first block that is not plain ASCII."""
    notes = []
    if encoding is None:
        matches = charset_normalizer.from_bytes(
            _telling_block(path), cp_isolation=_ENCODINGS, threshold=_MOST_CHAOS
        )
        # The best match of UTF-8 that holds only signs, such as € or a true minus, is Windows-1252.
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if match is None:
            raise InputError(
                f"it is no table, or text in an encoding that cannot be told; {_ENCODING_HINT}"
            )
        encoding = match.encoding
        if encoding == "cp1252" and (word := _ACCENTED_WORD.search(str(match))):
            notes.append(
                f'The text was read as Windows-1252, which gives "{word[0]}". If that is wrong, '
                "pass --encoding, such as cp1250 or cp1254."
            )
    encoding = codecs.lookup(encoding).name
    if encoding.startswith("utf-8"):
        return Text(path, "utf-8", notes)
    try:
        with (
            path.open(encoding=encoding, newline="") as file,
            scratch.open("w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(file, copy, BLOCK)
    except UnicodeDecodeError as error:
        raise undecodable(path, encoding) from error
    return Text(scratch, encoding, notes)


def undecodable(path: Path, encoding: str) -> InputError:
    with path.open(encoding=encoding, errors="replace") as file:
        line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), 1)
    return InputError(f"line {line} is not {encoding} text; {_ENCODING_HINT}")


def _telling_block(path: Path) -> bytes:
    with path.open("rb") as file:
        while (block := file.read(BLOCK)) and b"\0" not in block:
            block += file.readline(MOST_LINE_BYTES)  # Stop between two characters.
            if not block.isascii():
                break
    return block


def count_lines(path: Path) -> tuple[int, int]:
    """Count a file's lines, and give their mean length in the stretch where they are longest."""
    count, longest, last = 0, 0, b"\n"
    with path.open("rb") as file:
        while block := file.read(4 * BLOCK):
            ends = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            count, longest, last = count + ends, max(longest, len(block) // (ends + 1)), block[-1:]
    return count + (last != b"\n"), longest
