"""What a detector found about a table as a whole."""

from typing import NamedTuple

from outskirts.predictors import AnsweredScorer, Encoding, RowScorer, TableScorer, round_apart


class Finding(NamedTuple):
    """A group of values that stands apart from the rest of its column.

    Attributes
    ----------
    column : str
        The column's name.
    share : float
        The group's share of the column's values.
    low, high : float
        The group's range.
    text : str
        All of that in words.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import Detector
    >>> weights = np.linspace(50, 90, 200)[:, None]
    >>> weights[::10] *= 1000
    >>> (finding,) = Detector().fit(weights).findings_
    >>> finding.column, finding.share
    ('x0', 0.1)
    """

    column: str
    share: float
    low: float
    high: float
    text: str


def findings_of(scorer: RowScorer, encoding: Encoding) -> list[Finding]:
    scorer = scorer.base if isinstance(scorer, AnsweredScorer) else scorer
    if not isinstance(scorer, TableScorer):
        return []
    findings = []
    for group in scorer.groups:
        if group.reported:
            name, (low, high) = encoding.names[scorer.layout.columns[group.column]], group.span
            text = (
                f"{name} is {_span(low, high)} in {group.share:.1%} of the rows, "
                f"and {_span(*group.rest)} in the rest."
            )
            if group.hidden:
                text += " No other column accounts for that. Is it another unit, a sign or a code?"
            findings.append(Finding(name, group.share, float(low), float(high), text))
    return findings


def _span(low: float, high: float) -> str:
    return round_apart(float("inf"), low, high)[1] if high > low else f"{low:.15g}"
