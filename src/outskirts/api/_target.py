"""A column of labels, read as it is written."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from outskirts._core.arrays import Indices
from outskirts._core.sampling import spread_sample
from outskirts.imbalance import class_quotas
from outskirts.preprocessing.cells import fold, is_missing, is_number
from outskirts.tables import Table

_CHUNK_ROWS, _MOST_SPELLINGS = 2**17, 1000
_WHOLE = re.compile(r"(-?[0-9]+)(?:[.,]00?)?")
_ANSWERS = frozenset(["yes", "no", "y", "n", "true", "false", "t", "f"])


@dataclass(frozen=True)
class Target:
    """A column of labels, which is read in pieces so that any length fits in memory."""

    table: Table
    name: str
    spellings: Counter[str]  # Incomplete if there are far too many for labels.
    classes: dict[str, str]  # The class of each spelling that is a label.

    @classmethod
    def find(cls, table: Table, name: str, known: Sequence[str] = ()) -> Self:
        """Count the labels. Those that are `known`, as to a model, keep their spelling."""
        (position,) = table.positions([name])
        name, spellings = table.names[position], Counter[str]()
        for _, cells in _chunks(table, name):
            spellings.update(map(str.strip, cells))
            if len(spellings) > _MOST_SPELLINGS:
                break
        written = [text for text, _ in spellings.most_common() if text]
        labels = [text for text in written if fold(text) not in table.missing_words]
        if "none" not in map(fold, table.options.missing):
            labels = _without_gaps(labels, known)
        return cls(table, name, spellings, _classes_of([*known, *labels], known))

    @property
    def counts(self) -> Counter[str]:
        """Count the rows of each class."""
        counts = Counter[str]()
        for text, size in self.spellings.items():
            if text in self.classes:
                counts[self.classes[text]] += size
        return counts

    @property
    def merged(self) -> dict[str, str]:
        """Give the spellings that were counted with another, and the class of each."""
        names = {text: self.classes[text] for text in self.spellings if text in self.classes}
        ways = Counter(names.values())
        return {text: name for text, name in names.items() if text != name and ways[name] > 1}

    def sample(self, counts: dict[str, int], most_rows: int, seed: int) -> tuple[Indices, Indices]:
        """Draw rows, thinning the largest classes first. Give their places in `counts` too."""
        sizes, places = np.array(list(counts.values())), {name: k for k, name in enumerate(counts)}
        quotas = class_quotas(sizes, most_rows)
        wanted = [spread_sample(*q, seed) for q in zip(sizes, quotas, strict=True)]
        codes = {text: places.get(name, -1) for text, name in self.classes.items()}
        passed, found = [0] * len(sizes), []
        for start, cells in _chunks(self.table, self.name):
            labels = np.array([codes.get(cell.strip(), -1) for cell in cells])
            for k in range(len(sizes)):
                rows = start + np.flatnonzero(labels == k)
                first, stop = np.searchsorted(wanted[k], [passed[k], passed[k] + len(rows)])
                taken = rows[wanted[k][first:stop] - passed[k]]
                found.append(np.column_stack([taken, np.full(len(taken), k)]))
                passed[k] += len(rows)
        pairs = np.concatenate(found)
        rows, labels = np.ascontiguousarray(pairs[np.argsort(pairs[:, 0])].T)
        return rows, labels


def _chunks(table: Table, name: str) -> Iterator[tuple[int, list[str]]]:
    positions = table.positions([name])
    for start in range(0, len(table), _CHUNK_ROWS):
        rows = slice(start, min(start + _CHUNK_ROWS, len(table)))
        yield start, table.cells.texts(positions, rows)[0].tolist()


def _without_gaps(texts: list[str], known: Collection[str]) -> list[str]:
    """Beside 0 and 1, or yes and no, NA is a gap. Beside EU and APAC it is a label."""
    labels = [text for text in texts if text in known or not is_missing(text, among_numbers=False)]
    plain = all(is_number(text) or fold(text) in _ANSWERS for text in labels)
    return labels if plain else texts


def _classes_of(texts: list[str], known: Collection[str]) -> dict[str, str]:
    """Give each spelling its class, which the earliest of its spellings names."""
    wholes = {text: found[1] for text in texts if (found := _WHOLE.fullmatch(text))}
    if len(wholes) == len(set(texts)):  # Programs write 1.0 for 1 when a column has gaps.
        names = {wholes[text]: text for text in known}
        return {t: t if t in known else names.get(whole, whole) for t, whole in wholes.items()}
    variants = defaultdict[str, list[str]](list)
    for text in texts:
        variants[text.lower()].append(text)
    answers = variants.keys() <= _ANSWERS
    classes: dict[str, str] = {}
    for word, ways in variants.items():
        one_word = answers or _is_one_word(word, ways)
        classes |= {text: ways[0] if one_word and text not in known else text for text in ways}
    return classes


def _is_one_word(word: str, ways: list[str]) -> bool:
    """Tell Yes and yes from codes whose case has a meaning, such as AA and Aa."""
    usual = {word, word.upper(), word.capitalize(), word.title()}
    spoken = len(set(word)) > 2 and re.search("[aeiouy]", word) is not None
    return usual.issuperset(ways) and (spoken or word in ("no", "ok", "off", "on", "ill"))
