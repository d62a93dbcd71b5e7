"""What one cell's text means: a number, a date, or nothing."""

import re
import unicodedata

# "none" and "-" can be real categories, so they mean "missing" only among numbers.
_MISSING = frozenset(["", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "null", "\\n", "?"])
_MISSING_NUMBER = re.compile(r"[-–—.*?_]+|none|nil|missing|unknown|n\.?d\.?|#[\w/]+[!?]")  # noqa: RUF001
_AMOUNT = re.compile(
    r"(?P<sign>[-+]?) ?(?:[$€£¥₹] ?)?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,']| (?=[0-9]{3}\b))*)(?P<exponent>e[-+]?[0-9]+)?"
    r"(?P<trailing_sign>-?) ?[$€£¥₹%]? ?(?P<unit>(?:[^\W\d]|°)[\w°/]{0,7})?"
)
_WHOLE_WITH_ZEROS = re.compile(r"(-?[0-9]+)[.,]00?")
_MAGNITUDE = re.compile(r"(.*[0-9])(k|K|M|B|bn)\s*")
_EXPONENTS = {"k": "e3", "K": "e3", "M": "e6", "B": "e9", "bn": "e9"}
_LEADING_ZERO = re.compile(r"\s*0[0-9]+\s*")
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_GROUPED = r"[1-9][0-9]{0,2}(?:[GROUP' ][0-9]{2,3})*[GROUP' ][0-9]{3}"
_DIGITS = {
    mark: re.compile(rf"(?:{_GROUPED.replace('GROUP', group)}|[0-9]*)(?:[{mark}][0-9]*)?")
    for mark, group in (".,", ",.")
}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"\d{1,4}([-/.] ?)\d{1,2}\1\d{1,4}\.?|\d{4}[-/]\d\d|\d\d?/\d{4}|\d{4}[- ]?[qw]\d\d?"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th|\.)?[- /]?)?{_MONTH}[- /]?\d{{1,4}}(?:\w\w)?(?:,? \d{{4}})?"
    r"|\d{4}年\d\d?月\d\d?日|\d{8}(?=t)"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)? ?(?:z|utc|gmt)? ?(?:[-+][\d:]{2,5})?"
_TIME = re.compile(rf"(?:[a-z]{{3,9}},? )?(?:{_DATE})(?:[t ,_]+\d[\w:.+\- ]*)?|{_CLOCK}")
_LONGEST_VALUE = 400  # No number or date is longer, and the patterns never see more.

# The "unit" of a column written as 91.6K and 1.2M. Real units are kept in lower case.
MAGNITUDES = "K"


def fold(text: str) -> str:
    """Give the spelling that a text shares with its variants in case, width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def level_key(text: str) -> str:
    """Give what a category shares with its variants: another case, a stray full stop, 3.0 for 3."""
    text = fold(text)
    if whole := _WHOLE_WITH_ZEROS.fullmatch(text):
        return whole[1]
    return text.rstrip(".\0") or text


def magnitude_of(text: str) -> str:
    """Give the ending of 91.6K, 1.2M and the like."""
    return found[2] if len(text) < _LONGEST_VALUE and (found := _MAGNITUDE.fullmatch(text)) else ""


def is_missing(text: str, *, among_numbers: bool) -> bool:
    text = fold(text)
    return text in _MISSING or (among_numbers and _MISSING_NUMBER.fullmatch(text) is not None)


def are_padded(cells: list[str]) -> bool:
    """Codes such as 007 are padded to one width of three or more; 07 is an hour or a month."""
    if not any(map(_LEADING_ZERO.fullmatch, cells[:200])):
        return False
    widths = {len(cell.strip()) for cell in cells}
    return len(widths) == 1 and min(widths) > 2


def is_time(text: str) -> bool:
    return len(text) < _LONGEST_VALUE and _TIME.fullmatch(fold(text)) is not None


def read_amount(text: str, decimal: str) -> tuple[float, str] | None:
    """Read `-1.5e3`, `(1,200.50)`, `$4`, `12 kg` and the like as a value and a unit, or None."""
    if len(text) > _LONGEST_VALUE:
        return None
    text = fold(text).replace("\N{MINUS SIGN}", "-").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    bracketed = text.startswith("(") and text.endswith(")")
    parts = _AMOUNT.fullmatch(text[1:-1] if bracketed else text)
    if not parts or not _DIGITS[decimal].fullmatch(parts["digits"]):
        return None
    digits = re.sub(f"[^0-9{decimal}]", "", parts["digits"]).replace(",", ".")
    value = float(digits + (parts["exponent"] or ""))
    negative = bracketed or "-" in (parts["sign"], parts["late_sign"], parts["trailing_sign"])
    return -value if negative else value, parts["unit"] or ""


def read_number(text: str, decimal: str, unit: str = "") -> float | None:
    """Read a cell with the column's decimal mark, or the other where only that makes sense."""
    if decimal == "." and _PLAIN.fullmatch(text):
        return float(text)
    if unit == MAGNITUDES and (ending := magnitude_of(text)):
        text = text.rstrip().removesuffix(ending) + _EXPONENTS[ending]
    amount = read_amount(text, decimal) or read_amount(text, "," if decimal == "." else ".")
    return amount[0] if amount and amount[1] in ("", unit) else None


def is_number(text: str) -> bool:
    return read_number(text, ".") is not None
