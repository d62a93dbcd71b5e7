"""Say what a model is, and which columns it needs."""

from typing import Any

import numpy as np

from outskirts._core.wording import counted, listed
from outskirts.api._apply import as_model, family_of, named_specs
from outskirts.api._result import Detail, Excerpt, Result
from outskirts.predictors import ColumnSpec, Profile
from outskirts.tables import ColumnsOutput

_PURPOSES = {
    "boundary": "tells which rows lie inside a base",
    "outliers": "flags outlying rows",
    "series": "finds incidents over time",
    "cluster": "puts rows into clusters",
    "imbalance": "finds a rare class",
    "images": "flags defective images",
}
_SHOWN_COLUMNS, _SHOWN_LEVELS = 50, 6


def describe(model: Any) -> Result:
    """Say what a model is, and which columns it needs.

    Parameters
    ----------
    model : estimator or path
        A fitted model, or its file.

    Returns
    -------
    Result
        One row for each column that the model needs: `column`, `role` and `values`.

    Examples
    --------
    >>> from outskirts import api
    >>> model = api.detect(api.example().rows, ignore="fault").model
    >>> api.describe(model).summary["roles"]
    {'machine': 'category', 'speed_rpm': 'number', 'torque_nm': 'number'}
    """
    model, files = as_model(model)
    card, family, specs = model.card_, family_of(model), named_specs(model)
    selects = hasattr(model, "get_support") and not hasattr(model, "predict")
    purpose = "chooses columns" if selects else _PURPOSES.get(family, "scores rows")
    written = f", saved by outskirts {card.release}" if card.release else ""
    parameters = {name: _plain(value) for name, value in model.get_params(deep=False).items()}
    details: list[Detail] = []
    if card.target:
        details.append(
            f"It was learnt from {card.target}"
            + (f': {listed(card.classes)}. The rare class is "{card.rare}".' if card.rare else ".")
        )
    if card.rows:
        details.append(f"In training it flagged {card.flagged:,} of {counted(card.rows, 'row')}.")
    profile = card.profile if card.profile and card.profile.width == len(specs) else None
    values = [_usual_values(spec, profile, j) for j, spec in enumerate(specs)]
    if specs:
        width = max(len(spec.name) for spec in specs[:_SHOWN_COLUMNS])
        lines = [
            f"{s.name:{width}}  {s.role:8}  {text}".rstrip()
            for s, text in zip(specs, values, strict=True)
        ]
        details += [
            f"It needs {counted(len(specs), 'column')}:",
            Excerpt.of(lines[:_SHOWN_COLUMNS], len(lines)),
        ]
    elif family != "images":
        details.append(f"It needs {counted(model.n_features_in_, 'unnamed column')} of numbers.")
    notes = ["It has no profile of its training columns, so apply cannot check them."]
    notes *= card.profile is None and family != "images"
    facts = {
        "model": type(model).__name__,
        "release": card.release or None,
        "parameters": parameters,
        "rows": card.rows,
        "columns": [spec.name for spec in specs],
        "roles": {spec.name: spec.role for spec in specs},
        "levels": {spec.name: spec.levels for spec in specs if spec.role == "category"},
        "target": card.target,
        "classes": card.classes,
        "has_profile": card.profile is not None,
        "skipped": {},
        "notes": notes,
    }
    settings = f"Settings: {', '.join(f'{name}={value}' for name, value in parameters.items())}"
    table = {"column": facts["columns"], "role": [spec.role for spec in specs], "values": values}
    return Result(
        f"{type(model).__name__}{written}: it {purpose}.",
        details,
        facts,
        [settings, *notes],
        ColumnsOutput({name: np.array(cells, object) for name, cells in table.items()}),
        lambda: model,
        inputs=files,
    )


def _usual_values(spec: ColumnSpec, profile: Profile | None, j: int) -> str:
    if spec.role == "category":
        parts = [listed(spec.levels, _SHOWN_LEVELS)]
    elif profile and profile.missing[j] < profile.rows:
        known = np.append(profile.quantiles[j], [0.0] * bool(profile.zeros[j]))
        parts = [f"about {np.nanmin(known):.4g} to {np.nanmax(known):.4g}"]
    else:
        parts = []
    if profile and profile.missing[j]:
        parts.append(f"{profile.missing[j] / profile.rows:.1%} missing")
    return "; ".join(parts + [f"{code:g} means missing" for code in spec.missing_codes])


def _plain(value: Any) -> Any:
    is_plain = value is None or isinstance(value, bool | int | float | str | list | tuple | dict)
    return value if is_plain else str(value)
