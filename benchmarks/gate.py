"""How often `apply --strict` fails sound files, and what it catches."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from benchmarks.harness import publish, run_parts
from outskirts import api, read_table

PAIRS = 240
FACTORS = {"times 1,000": 1000, "times 10": 10, "divided by 2.2": 1 / 2.2}


def tables(data):
    """Give real tables of numbers and categories, as the commands read them."""
    for folder in "everyday", "tables", "cluster_tables", "cases":
        for path in sorted((data / folder).glob("*.[cx][sl][vs]*")):
            table = read_table(path)
            if path.stem != "peers":
                used = [
                    name for name in table.columns if name not in ("spoilt_column", "true_value")
                ]
                yield table.to_pandas()[used[:200]]
    for path in sorted([*data.glob("outliers/*.npz"), *data.glob("imbalanced/*.npz")]):
        yield pd.DataFrame(np.load(path)["X"][:20_000, :200]).add_prefix("x")


def changes(frame, rng):
    """Spoil one column in each way. Any column that the change would alter may be drawn."""
    filled = [name for name in frame if frame[name].notna().any()]
    yield "emptied", rng.choice(filled), lambda column: None
    levelled = [name for name in filled if frame[name].dtype == "category"]
    if levelled:
        yield (
            "every level renamed",
            rng.choice(levelled),
            lambda c: c.cat.rename_categories("new {}".format),
        )
        yield (
            "commonest level renamed",
            rng.choice(levelled),
            lambda c: c.cat.rename_categories({c.mode()[0]: "new"}),
        )
    if numbers := [name for name in filled if name not in levelled and frame[name].any()]:
        for title, factor in FACTORS.items():
            yield title, rng.choice(numbers), lambda column, factor=factor: column * factor


def gate(data):
    sources, counts = list(tables(data)), defaultdict(Counter)
    for seed in range(PAIRS):
        rng, frame = np.random.default_rng(seed), sources[seed % len(sources)]
        first, second = (
            frame.iloc[rows] for rows in np.array_split(rng.permutation(len(frame)), 2)
        )
        fitted = api.detect(first, method="forest", top=0)

        def named(rows, model=fitted.model):
            return [check["column"] for check in api.apply(model, rows).summary["checks"]]

        counts["nothing"].update(files=1, failed=bool(named(second)))
        for title, name, change in changes(second[fitted.summary["columns"]], rng):
            found = named(second.assign(**{name: change(second[name])}))
            counts[title].update(files=1, failed=bool(found), right=found == [name])
    rows = [
        [
            title,
            c["files"],
            f"{c['failed'] / c['files']:.1%}",
            f"{c['right'] / c['files']:.1%}" * (title != "nothing"),
        ]
        for title, c in counts.items()
    ]
    print(f"{len(sources)} tables")
    publish(
        "benchmarks/scale.md",
        "gate",
        ["Changed", "Files", "Failed", "Named just that column"],
        rows,
    )


if __name__ == "__main__":
    run_parts(gate)
