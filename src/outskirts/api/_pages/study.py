"""The report of `study`."""

from typing import Any

from outskirts.imbalance import OrderStudy
from outskirts.report import Listing, Plot, Section, plot_study

_METHODS = (
    "The filter is an F test, and the wrapper is recursive elimination with ridge regression. "
    "Oversampling is SMOTE, and undersampling is at random."
)


def sections(study: OrderStudy) -> list[Section]:
    return [
        Plot("Which order wins", plot_study(study.rows), _METHODS),
        _listing("Mean cross-validated AUC", study.summary),
        _listing("By file", study.rows if len(study.rows) > len(study.summary) else []),
    ]


def _listing(title: str, rows: list[dict[str, Any]]) -> Listing:
    header = [name.replace("_", " ") for name in rows[0]] if rows else []
    return Listing(title, header, [list(row.values()) for row in rows])
