"""What `apply` says about its input, and whether that input passes."""

from dataclasses import asdict

from outskirts._core.wording import counted
from outskirts.api._checks import Check, compare
from outskirts.api._result import Detail, Result
from outskirts.api._table_run import TableRun
from outskirts.predictors import ModelCard

_FEWEST_CHECKED_ROWS = 3
_SHOWN_CHECKS = 20


def check_columns(result: Result, card: ModelCard, job: TableRun, *, strict: bool) -> None:
    """Add to a result how the table's columns differ from those that the model learnt from."""
    checks, specs = list[Check](), job.profiled_specs
    if card.profile is None or card.profile.width != len(specs):
        note = (
            "The columns were not checked: this model has no profile of its training columns. "
            "Fit it again to get one."
        )
    elif len(job.table) < _FEWEST_CHECKED_ROWS:
        note = "The columns were not checked: there are too few rows." * strict
    else:
        checks, note = compare(card.profile, job.profile(), specs), ""
        if not checks:
            result.account = [*result.account, "The columns are like those in training."]
    result.facts["checks"] = list(map(asdict, checks))
    result.facts["notes"] += [note] * bool(note)
    lines: list[Detail] = [f'Column "{c.column}" {c.problem}.' for c in checks[:_SHOWN_CHECKS]]
    if checks[_SHOWN_CHECKS:]:
        lines.append(f"{len(checks) - _SHOWN_CHECKS:,} more columns changed; --json lists them.")
    result.details = [*lines, *[note] * bool(note), *result.details]
    if strict and checks:
        _fail(result, f"--strict: {counted(len(checks), 'column')} changed since training")


def limit_outliers(result: Result, most: float) -> None:
    facts = result.facts
    if "predicted" in facts:  # A classifier flags its rare class, and a clusterer its noise.
        flagged = facts["predicted"].get(facts["positive"], 0)
    else:
        flagged = facts["outliers" if "outliers" in facts else "noise"]
    if (share := flagged / facts["rows"]) > most:
        _fail(result, f"--max-outliers: {share:.2%} are flagged, and {100 * most:g}% may be")


def _fail(result: Result, why: str) -> None:
    result.facts["passed"] = False
    result.details = [f"Failed {why}.", *result.details]
