"""Test a classifier on rows that are as new to it as those it will meet in use."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from outskirts._core import progress
from outskirts._core.arrays import Floats, Indices, Mask
from outskirts.api._entities import spreads_classes
from outskirts.api._evaluation import Evaluation
from outskirts.api._labelled import Labelled, TrainingSet
from outskirts.api._timeline import PERIODS, Timeline
from outskirts.imbalance import row_groups, stratified_folds
from outskirts.preprocessing import as_text
from outskirts.preprocessing.frame import Frame

_FOLDS, _EXPLAINED_ROWS = 5, 60  # Of each class, in each fold.
_LATEST = (12, 16), (16, PERIODS)  # Each run of periods is tested by a model of all before it.
_LEAST_TESTED_ROWS, _CLEAR_GAP = 5, 0.03


@dataclass(frozen=True)
class Validation:
    """What the tests on held-out rows showed."""

    folds: Evaluation  # Of every row, in cross-validation.
    reasons: NDArray[np.object_]
    importances: Floats
    leading: Evaluation  # The figures to expect in use,
    setting: str  # where they were measured,
    groups: Indices | None  # and the groups that a model must respect to match them.
    remarks: list[str]
    facts: dict[str, Any]


def validate(model: Any, training: TrainingSet, timeline: Timeline | None, seed: int) -> Validation:
    """Cross-validate, and test on new entities and on the latest rows where there are such."""
    data, entity, groups = training.data, training.entity, training.groups
    folds, reasons, importances = _cross_validate(model, data, groups, seed)
    leading, setting, remarks = folds, "In cross-validation", []
    tests = {"cross_validation": folds}
    if entity and entity.certain:
        setting += f" on unseen values of {entity.name}"
    elif entity:
        tests["new_groups"] = _cross_validate(model, data, entity.groups, seed)[0]
        remarks.append(
            f"These figures hold for values of {entity.name} that the file has. For new ones, "
            f"expect {tests['new_groups'].ranking()}. If new rows will bring new values, pass "
            f"--group {entity.name}."
        )
    if groups is None and folds.groups is not None:
        copies = len(folds.groups) - folds.groups.max() - 1
        remarks.append(f"Copies of a row share its fold ({copies:,} found).")
    if timeline:
        order = f"by {timeline.column}" if timeline.column else "in the file's order"
        spans = timeline.periods if groups is None else groups
        if (latest := _test_latest(model, data, timeline.periods, spans)) is None:
            remarks.append(f"The latest rows {order} were not tested: a class has too few rows.")
        elif _clearly_lower(latest, folds):
            tests["latest_rows"] = leading = latest
            setting, groups = f"On the latest rows {order}, learning from earlier ones", spans
            remarks.append(
                f"Folds that mix earlier and later rows give {folds.ranking()}, which later rows "
                "will not match. The written predictions come from those folds."
            )
        else:
            tests["latest_rows"] = latest
            remarks.append(f"On the latest rows {order}: {latest.ranking()}.")
    facts = {
        "time": timeline.column if timeline else None,
        "tested_on": "cross_validation" if leading is folds else "latest_rows",
        "tests": {name: test.headline for name, test in tests.items()},
    }
    return Validation(folds, reasons, importances, leading, setting, groups, remarks, facts)


def answers(model: Any, frame: Frame, classes: list[str]) -> tuple[Floats, Indices]:
    """Give the probabilities in the order of `classes`, and the position of each prediction."""
    found = model.predict_proba(frame)
    places = np.array([classes.index(as_text(name)) for name in model.classes_])
    probabilities = np.zeros((len(frame), len(classes)))
    probabilities[:, places] = found
    return probabilities, places[np.searchsorted(model.classes_, model.decide(found))]


def positive_reasons(
    model: Any, frame: Frame, classes: list[str], rare: int, predicted: Indices
) -> NDArray[np.object_]:
    """Explain predictions of the rare class, or of all but the commonest among three or more."""
    commonest = classes.index(as_text(model.classes_[model.class_shares_.argmax()]))
    positive = predicted == rare if len(classes) == 2 else predicted != commonest
    reasons = np.full(len(frame), "", dtype=object)
    if positive.any():
        reasons[positive] = model.reasons(frame.take(positive))
    return reasons


def _fitted(model: Any, data: Labelled, rows: Mask, groups: Indices | None) -> Any:
    theirs = groups[rows] if groups is not None and np.ptp(groups[rows]) else None
    return clone(model).fit(data.frame.take(rows), data.names[rows], data.weights[rows], theirs)


def _cross_validate(
    model: Any, data: Labelled, groups: Indices | None, seed: int
) -> tuple[Evaluation, NDArray[np.object_], Floats]:
    """Give every row's answer and reason, and each column's share of the evidence."""
    rng, size = np.random.default_rng(seed), len(data.rows)
    whole = row_groups(np.column_stack([column.values for column in data.frame.data]), groups)
    if whole is not None and not spreads_classes(whole, data.labels):
        whole = groups
    folds = stratified_folds(data.labels, _FOLDS, rng, whole)
    probabilities, predicted = np.empty((size, len(data.classes))), np.empty(size, np.int64)
    reasons, evidence = np.empty(size, dtype=object), np.zeros(len(data.frame.data))
    for fold in np.unique(folds):
        progress.step(f"Cross-validating: fold {fold + 1} of {_FOLDS}")
        test = folds == fold
        fitted, frame = _fitted(model, data, ~test, groups), data.frame.take(test)
        probabilities[test], predicted[test] = answers(fitted, frame, data.classes)
        reasons[test] = positive_reasons(fitted, frame, data.classes, data.rarest, predicted[test])
        evidence += _evidence(fitted, frame, data.names[test], rng)
    evaluation = Evaluation(
        data.classes, data.rarest, data.labels, data.weights, probabilities, predicted, whole
    )
    evidence = np.maximum(evidence, 0)
    return evaluation, reasons, evidence / (evidence.sum() or 1)


def _evidence(model: Any, frame: Frame, names: NDArray, rng: np.random.Generator) -> Floats:
    """Give each column's mean contribution toward the true class, summed over the classes.

    On rows that the model has not seen, a column that only fits noise helps as often as it harms.
    """
    total = np.zeros(len(frame.data))
    for k, name in enumerate(model.classes_):
        if len(rows := rng.permutation(np.flatnonzero(names == name))[:_EXPLAINED_ROWS]):
            parts = model.explain(frame.take(rows)).mean(axis=0)
            total += parts[:, k] if parts.ndim == 2 else parts * (2 * k - 1)
    return total


def _test_latest(
    model: Any, data: Labelled, periods: Indices, groups: Indices
) -> Evaluation | None:
    """Give None if the earlier or the later rows are nearly all of one class."""
    rare, found = data.labels == data.rarest, []
    for first, stop in _LATEST:
        train, test = periods < first, np.flatnonzero((periods >= first) & (periods < stop))
        if len(test) and _has_both(rare[train]):
            progress.step("Testing on the latest rows")
            fitted = _fitted(model, data, train, groups)
            found.append((test, *answers(fitted, data.frame.take(test), data.classes)))
    if not found:
        return None
    rows, probabilities, predicted = map(np.concatenate, zip(*found, strict=True))
    if not _has_both(rare[rows]):
        return None
    judged = data.labels[rows], data.weights[rows], probabilities, predicted, periods[rows]
    return Evaluation(data.classes, data.rarest, *judged)


def _has_both(rare: Mask) -> bool:
    return bool(min(rare.sum(), (~rare).sum()) >= _LEAST_TESTED_ROWS)


def _clearly_lower(latest: Evaluation, folds: Evaluation) -> bool:
    highest = latest.intervals["auc"][1]
    return bool(folds.facts["auc"] > max(latest.facts["auc"] + _CLEAR_GAP, highest))
