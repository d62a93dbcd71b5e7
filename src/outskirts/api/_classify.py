"""Learn to find a rare class, say how well that works, and label every row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from outskirts._core import progress
from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts.api._evaluation import Evaluation
from outskirts.api._labelled import Labelled, prepare, rarest, reserved
from outskirts.api._options import File, Options, chosen
from outskirts.api._result import Detail, Result, counted, listed, page
from outskirts.api._table_run import TableRun
from outskirts.api._target import Target
from outskirts.api._timeline import find_timeline
from outskirts.api._validation import Validation, answers, positive_reasons, validate
from outskirts.imbalance import IEFS, CostSensitiveForest
from outskirts.preprocessing import as_text
from outskirts.preprocessing.frame import Frame
from outskirts.tables import Added, TableOutput, read_table

METHODS = {"forest": CostSensitiveForest, "iefs": IEFS}

_JUDGED_CELLS, _NAMED_COLUMNS = 20_000_000, 5


def classify(
    data: Any,
    *,
    target: str,
    group: str | None = None,
    time: str | None = None,
    method: str = "forest",
    trees: int | None = None,
    miss_cost: float | None = None,
    test_costs: File | Mapping[str, float] | None = None,
    budget: float | None = None,
    keep_leaks: bool = False,
    **options: Any,
) -> Result:
    """Learn to find a rare class, and say how well that works.

    The figures come from cross-validation, or from the latest rows if those do clearly worse. A
    very long table is sampled, keeping its rare rows.

    Parameters
    ----------
    data : path, frame, dict or list of dicts
        The table. Text in it is read as in a file.
    target : str
        The column that holds the classes.
    group : str, optional
        The column, such as a patient, whose rows are held out together, or "none". By default
        one is looked for.
    time : str, optional
        The column that says which rows are the latest, or "none". By default one is looked for.
    method : {"forest", "iefs"}, default="forest"
        The classifier.
    trees : int, optional
        How many trees to grow.
    miss_cost : float, optional
        What missing a rare row costs, in false alarms. By default both classes weigh the same.
    test_costs : path or dict, optional
        What each column costs to measure, by name.
    budget : float, optional
        The most that the columns used may cost.
    keep_leaks : bool, default=False
        Use even the columns that restate the label.
    **options
        The shared options, such as `ignore`, `output` and `save`, as `outskirts.api` lists them.

    Returns
    -------
    Result
        Its rows gain `prediction`, `probability` and `prediction_reason`, each from a model that
        had not seen the row.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import api
    >>> wear, heat, luck = np.random.default_rng(0).normal(size=(3, 400))
    >>> parts = {"wear": wear, "heat": heat, "state": np.where(2 * wear + luck > 3, "worn", "ok")}
    >>> result = api.classify(parts, target="state", trees=20)
    >>> result.summary["positive"], result.summary["auc"] > 0.85
    ('worn', True)
    """
    estimator = chosen(METHODS, method)
    if method != "forest" and (test_costs or budget is not None):
        raise InputError("Only the forest takes --test-costs and --budget.")
    if budget is not None and not test_costs:
        raise InputError("--budget needs --test-costs, a file that says what each column costs.")
    inputs = [Path(test_costs)] if test_costs and not isinstance(test_costs, Mapping) else []
    shared = Options.of("classify", options)
    job = TableRun.open(data, shared, reserved=reserved(target, group, time), other_inputs=inputs)
    costs = _read_costs(test_costs, job) if test_costs else {}
    training = prepare(job, target, keep_leaks=keep_leaks, group=group, trusted=costs)
    data = training.data
    model = estimator(
        misclassification_cost=miss_cost, random_state=shared.seed, n_jobs=shared.jobs
    )
    if trees is not None:
        model.set_params(n_estimators=trees)
    if test_costs:
        model.set_params(test_costs=[costs.get(name, 0.0) for name in job.names], budget=budget)
    validation = validate(model, training, find_timeline(job.table, data, time), shared.seed)
    evaluation = validation.leading
    progress.step("Learning from all the rows")
    model.fit(data.frame, data.names, sample_weight=data.weights, groups=validation.groups)
    labeller = Labeller(model, data.classes, data.classes[data.rarest], data.rows, validation)
    added = job.annotate(labeller)
    job.with_card(model, target=data.target, classes=tuple(data.classes), rare=labeller.rare_name)
    lines, facts = _describe(model, job, labeller, costs)
    finding = f"{validation.setting}, found {evaluation.sentence(data.target)}."
    facts |= training.facts | evaluation.facts | evaluation.headline | validation.facts
    facts["method"] = method
    details = [*evaluation.details(), *validation.remarks, *training.remarks, *lines]
    return _result(job, finding, details, facts, added, labeller, evaluation)


def apply_model(model: Any, job: TableRun) -> Result:
    """Label new rows, and if the file holds their true labels too, say how well that went."""
    if not is_classifier(model):
        raise InputError(
            f"A {type(model).__name__} chooses columns and labels no rows. Load it in Python and "
            "call transform, or save a model with `outskirts classify`."
        )
    card = model.card_
    classes = list(card.classes) or list(map(as_text, model.classes_))
    smallest = as_text(model.classes_[rarest(model.class_shares_)])
    labeller = Labeller(model, classes, card.rare or smallest)
    target = _target_in(job, card.target, classes)
    evaluation = _judge(job, labeller, target) if target else None
    added = job.annotate(labeller)
    counts = {str(name): count for name, count in added.counts("prediction").items()}
    found, total = counts.get(labeller.rare_name, 0), len(job.table)
    finding = (
        f'Predicted "{labeller.rare_name}" for {found:,} of {counted(total, "row")} '
        f"({found / total:.1%})."
    )
    details: list[Detail] = []
    facts = {"positive": labeller.rare_name, "predicted": counts}
    if target and evaluation:
        details = [f"That finds {evaluation.sentence(target.name)}.", *evaluation.details()]
        if evaluation.weights.max() > 1:
            details.append(f"These figures come from a sample of {len(evaluation.labels):,} rows.")
        facts |= evaluation.facts | evaluation.headline
    return _result(job, finding, details, facts, added, labeller, evaluation)


@dataclass(frozen=True)
class Labeller:
    """Gives a piece of a file its added columns. The rows in `known` keep their `validation`."""

    model: Any
    classes: list[str]
    rare_name: str
    known: Indices | None = None
    validation: Validation | None = None

    def __call__(self, start: int, chunk: Frame) -> dict[str, NDArray]:
        probabilities = np.empty((len(chunk), len(self.classes)))
        predicted, new = np.empty(len(chunk), np.int64), np.ones(len(chunk), bool)
        reasons = np.empty(len(chunk), dtype=object)
        if self.known is not None and self.validation:
            some = slice(*np.searchsorted(self.known, [start, start + len(chunk)]))
            rows, folds = self.known[some] - start, self.validation.folds
            probabilities[rows], predicted[rows] = folds.probabilities[some], folds.predicted[some]
            reasons[rows], new[rows] = self.validation.reasons[some], False
        if new.any():
            asked = self.model, chunk.take(new), self.classes
            probabilities[new], predicted[new] = answers(*asked)
            reasons[new] = positive_reasons(*asked, self.rare, predicted[new])
        shown = self.rare if len(self.classes) == 2 else predicted
        whole = all(name.removeprefix("-").isdecimal() and len(name) < 18 for name in self.classes)
        as_numbers = whole and [str(int(name)) for name in self.classes] == self.classes
        names = np.array(self.classes).astype(np.int64 if as_numbers else object)
        return {
            "prediction": names[predicted],
            "probability": probabilities[range(len(chunk)), shown],
            "prediction_reason": reasons,
        }

    @property
    def importances(self) -> Floats:
        """Each column's share of the evidence on held-out rows, or else of the trees' gain."""
        return self.validation.importances if self.validation else self.model.feature_importances_

    @property
    def rare(self) -> int:
        return self.classes.index(self.rare_name)

    @property
    def threshold(self) -> float | None:
        """With two classes, the probability above which the rare one is predicted."""
        if len(self.classes) != 2:
            return None
        is_second = as_text(self.model.classes_[1]) == self.rare_name
        return self.model.threshold_ if is_second else 1 - self.model.threshold_

    @property
    def miss_cost(self) -> float:
        """What the model takes a missed rare row to cost, in false alarms."""
        costs = self.model.class_costs_
        rare = list(map(as_text, self.model.classes_)).index(self.rare_name)
        return float(costs[rare] / np.delete(costs, rare).min())


def _target_in(job: TableRun, name: str | None, classes: list[str]) -> Target | None:
    try:
        return Target.find(job.table, name, classes) if name and len(job.table) > 1 else None
    except InputError:
        return None  # New rows seldom come with their labels.


def _judge(job: TableRun, labeller: Labeller, target: Target) -> Evaluation | None:
    counts = target.counts
    known = {name: counts[name] for name in labeller.classes if name in counts}
    if not known:
        return None
    data = Labelled.sample(job, target, known, _JUDGED_CELLS // max(20, len(job.specs)))
    labels = np.array([labeller.classes.index(name) for name in known])[data.labels]
    found = answers(labeller.model, data.frame, labeller.classes)
    return Evaluation(labeller.classes, labeller.rare, labels, data.weights, *found)


def _result(
    job: TableRun,
    finding: str,
    details: list[Detail],
    facts: dict[str, Any],
    added: Added,
    labeller: Labeller,
    evaluation: Evaluation | None,
) -> Result:
    return job.result(
        finding,
        details,
        facts,
        output=TableOutput(job.table, added=added),
        model=labeller.model,
        sections=page("classify", job, added, labeller, evaluation),
    ).deliver(job.options)


def _read_costs(given: File | Mapping[str, float], job: TableRun) -> dict[str, float]:
    """Read a table whose first text names the columns, and whose first numbers are the costs."""
    if isinstance(given, Mapping):
        found = job.table.find(given, ", which test_costs lists")
        return {spec.name: float(cost) for spec, cost in zip(found, given.values(), strict=True)}
    table = read_table(given)
    filled = [spec for spec in table.specs if spec.role != "empty"]
    naming = sorted(filled, key=lambda spec: spec.numeric)[:1]
    numbers = [spec for spec in filled if spec.numeric and spec not in naming]
    if not numbers:
        raise InputError(f"{table.name} must hold a column's name and its cost on each line.")
    (costs,) = table.frame([replace(numbers[0], role="number", missing_codes=())]).data
    names = [cell for (cell,) in table.texts(np.arange(len(table)), [naming[0].name])]
    found = job.table.find(names, f", which {table.name} lists")
    return {r.name: cost for r, cost in zip(found, costs.values.tolist(), strict=True)}


def _describe(
    model: Any, job: TableRun, labeller: Labeller, costs: dict[str, float]
) -> tuple[list[str], dict[str, Any]]:
    """Say how the final model decides, what it relies on, and what it costs."""
    lines, importances = [], labeller.importances
    if labeller.threshold is not None:
        why = "" if model.misclassification_cost else ", which gives both classes equal weight"
        lines.append(
            f'A row is called "{labeller.rare_name}" above probability {labeller.threshold:.3g}. '
            f"A miss costs {labeller.miss_cost:,.4g} and a false alarm 1{why}; a lower "
            "--miss-cost gives fewer alarms."
        )
    order = [j for j in np.argsort(-importances, kind="stable") if importances[j] > 0]
    if order:
        lines.append(f"Most telling: {listed(job.names[j] for j in order[:_NAMED_COLUMNS])}.")
    facts: dict[str, Any] = {
        "positive": labeller.rare_name,
        "threshold": labeller.threshold,
        "importances": {job.names[j]: importances[j] for j in order},
    }
    if costs:
        full = sum(costs.get(name, 0.0) for name in job.names)
        spared = [n for n, used in zip(job.names, model.used_columns_, strict=True) if not used]
        lines.append(
            f"The columns used cost {model.test_cost_:g} a row, of {full:g} for them all."
            + (f" Not needed: {listed(spared)}." if spared else " --budget sets a limit.")
        )
        facts |= {"test_cost": model.test_cost_, "full_test_cost": full, "not_needed": spared}
    return lines, facts
