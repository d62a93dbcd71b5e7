"""Add the missing golden models that commands save, each with what `apply` answered.

Run `python -m tests.golden.commands`. A file that a release wrote is never changed or removed.
"""

import csv
import json
import shlex
import tempfile
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from outskirts.cli import build_app
from outskirts.persist import FORMAT_VERSION

FOLDER = Path(__file__).parent
TRAINING, LATER = FOLDER / "training.csv", FOLDER / "later.csv"

_UNLABELLED = "--ignore state,grade"
COMMANDS = {
    "base-line": "base --columns load",
    "base-plane": "base --columns load,flow",
    "base-solid": "base --columns load,flow,heat",
    "base-wide": "base",
    "base-capped": "base --max-points 12",
    "base-radius": "base --columns load,flow --radius 12",
    "base-hull": "base --radius inf --keep-outliers",
    "base-carved": "base --columns load,flow,heat,cost --radius 60",
    "detect-ensemble": f"detect {_UNLABELLED}",
    "detect-rate": f"detect {_UNLABELLED} --false-alarm-rate 0.05",
    "detect-forest": f"detect {_UNLABELLED} --method forest --contamination 0.04",
    "detect-knn": f"detect {_UNLABELLED} --method knn",
    "detect-lof": f"detect {_UNLABELLED} --method lof",
    "detect-reverse": f"detect {_UNLABELLED} --method reverse",
    "detect-series": "detect --in-order --columns load,flow,heat",
    "cluster-importance": f"cluster {_UNLABELLED}",
    "cluster-density": f"cluster {_UNLABELLED} --method density --clusters 3",
    "cluster-categories": "cluster --columns load,flow,heat,line,shift",
    "cluster-unscaled": "cluster --columns load,flow,heat --no-scale --no-noise",
    "classify-forest": "classify --target state --ignore grade --trees 12",
    "classify-costs": "classify --target state --ignore grade --trees 8 --miss-cost 3",
    "classify-classes": "classify --target grade --ignore state --trees 8",
    "classify-iefs": "classify --target state --ignore grade --method iefs --trees 5",
}


def run(*arguments):
    done = CliRunner().invoke(build_app(), [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def applied(model, data=LATER, *options):
    """Give the columns that `apply` adds, as text."""
    with tempfile.TemporaryDirectory() as folder:
        run("apply", model, data, "-o", output := Path(folder, "out.csv"), *options)
        rows = list(csv.DictReader(output.read_text().splitlines()))
    given = LATER.read_text().partition("\n")[0].split(",")
    return {name: [row[name] for row in rows] for name in rows[0] if name not in [*given, "path"]}


def assert_same_answers(found, expected, rtol=1e-6):
    for name, cells in expected.items():
        if name in ("outlier_score", "distance", "probability"):
            numbers = ([float(cell or "nan") for cell in column] for column in (found[name], cells))
            np.testing.assert_allclose(*numbers, rtol=rtol, atol=rtol, err_msg=name)
        else:
            assert found[name] == cells, name


def write_table(path, size, seed):
    """Write readings of two pump lines, with gaps, a missing-value code and a few wrong cells."""
    rng = np.random.default_rng(seed)
    north = rng.random(size) < 0.6
    load = np.where(north, rng.normal(40, 5, size), rng.normal(85, 6, size))
    flow = 2 * load + rng.normal(0, 5, size)
    heat = np.where(north, 60, 75) + rng.normal(0, 3, size)
    cost = rng.lognormal(3, 0.5, size)
    wear = rng.uniform(0, 1, size)
    worn = wear + rng.normal(0, 0.15, size) > 0.9
    flow[5::41] *= 3
    heat[9::53] = 140
    columns = {
        "pump_id": [f"P{seed}{row:03}" for row in range(size)],
        "line": np.where(north, "north", "south").tolist(),
        "shift": rng.choice(["day", "night", "weekend"], size, p=[0.6, 0.3, 0.1]).tolist(),
        "load": load.round(1).tolist(),
        "flow": flow.round(1).tolist(),
        "heat": heat.round(1).tolist(),
        "cost": [f"${value:.2f}" for value in cost],
        "wear": wear.round(3).tolist(),
        "state": np.where(worn, "worn", "sound").tolist(),
        "grade": np.array(["a", "b", "c"])[np.digitize(cost, [18, 35])].tolist(),
    }
    cells = [
        ("heat", 3, 17, ""),
        ("shift", 6, 23, ""),
        ("flow", 11, 29, "n/a"),
        ("wear", 2, 13, -999),
    ]
    if seed:
        cells += [("line", 7, 19, "east"), ("shift", 1, 11, "Night "), ("load", 4, 31, 300)]
    for name, first, step, cell in cells:
        for row in range(first, size, step):
            columns[name][row] = cell
    with path.open("w", newline="") as file:
        rows = zip(*columns.values(), strict=True)
        csv.writer(file, lineterminator="\n").writerows([columns, *rows])


if __name__ == "__main__":
    for table, size, seed in (TRAINING, 160, 0), (LATER, 60, 1):
        if not table.exists():
            write_table(table, size, seed)
    for name, words in COMMANDS.items():
        path = FOLDER / f"format{FORMAT_VERSION}" / "commands" / f"{name}.model"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            command, *options = shlex.split(words)
            run(command, TRAINING, *options, "--save", path)
            path.with_suffix(".json").write_text(json.dumps(applied(path)) + "\n")
