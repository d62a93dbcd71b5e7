"""What a user can say to override the reader's guesses, and the reader's limits."""

from collections.abc import Sequence
from dataclasses import dataclass

from outskirts._core.errors import InputError

MOST_COLUMNS = 30_000
MOST_CELL_CHARACTERS = 1_000_000
MOST_LINE_BYTES = 8_000_000
MOST_UNPACKED_RATIO = 200  # Tables compress 3 to 30 times; an archive bomb, a thousand.
FREELY_UNPACKED_BYTES = 2**28


def check_width(width: int) -> None:
    if not width:
        raise InputError("it is empty")
    if width > MOST_COLUMNS:
        raise InputError(f"it has more than {MOST_COLUMNS:,} columns, which is the limit")


@dataclass(frozen=True)
class ReadOptions:
    """None, or an empty list, leaves a choice to the reader."""

    sheet: str | int | None = None  # A name, or a position from 1.
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None  # The header's line, from 1; 0 when there is none.
    footer: int | None = None  # How many rows at the end are not data.
    quote: str | None = None  # The character around cells, or "none".
    missing: Sequence[str] = ()  # Every code for a missing cell; ["none"] when there are none.
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        if self.decimal not in (None, ".", ","):
            raise InputError(f'The decimal mark must be "." or ",", not {self.decimal!r}.')
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f"The separator must be one character, not {self.separator!r}.")
        if self.quote not in (None, '"', "'", "none"):
            raise InputError(f"The quote must be \", ' or none, not {self.quote!r}.")
        if (self.footer or 0) < 0:
            raise InputError(f"The footer must be a number of rows, not {self.footer!r}.")
        try:
            "".encode(self.encoding or "ascii")
        except LookupError:
            raise InputError(f'There is no encoding called "{self.encoding}".') from None
