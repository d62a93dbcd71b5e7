"""Daily use: what `apply --strict` catches, single records, and files with long cells."""

import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import peak_megabytes, publish, run_parts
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


def records(data):
    path, rows = data / "tables" / "penguins.csv", []
    texts = pd.read_csv(path, dtype=str, keep_default_na=False).iloc[:, ::-1].to_dict("records")
    spoilt = [record | {"body_mass_g": "90000"} for record in texts[:50]]
    models = {job: getattr(api, job)(path).model for job in ("base", "detect", "cluster")}
    models["classify"] = api.classify(path, target="species").model
    cases = [(job, model, texts) for job, model in models.items()]
    for title, model, inputs in [
        *cases,
        ("detect, flagged, with its reason", models["detect"], spoilt),
    ]:
        times = []
        for record in inputs * 2:
            start = time.perf_counter()
            api.apply(model, record).rows  # noqa: B018
            times.append(time.perf_counter() - start)
        rows.append([title, f"{1000 * np.median(times):.2f}"])
    publish("benchmarks/scale.md", "records", ["Model", "Median ms"], rows)


def long_cells(data):
    rng, rows = np.random.default_rng(0), []
    letters = "".join(rng.choice(list("abcdefghijklmnop "), 254_000))
    with tempfile.TemporaryDirectory() as folder:
        with (source := Path(folder, "in.csv")).open("w") as file:
            file.write("a,b,text\n")
            for i, (a, b) in enumerate(rng.normal(size=(250_000, 2))):
                file.write(f"{a:.4f},{b:.4f},{letters[i : i + 4000]}\n")
        for ending in "csv", "parquet":
            call = f"api.detect({str(source)!r}, output='{folder}/out.{ending}')"
            cores = "import os; os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:{}])"
            programs = (f"{cores.format(n)}; from outskirts import api; {call}" for n in (1, 2))
            rows.append([ending, *(f"{peak_megabytes(program):.0f}" for program in programs)])
    publish("benchmarks/scale.md", "long-cells", ["Output", "MB, one core", "MB, two cores"], rows)


if __name__ == "__main__":
    run_parts(gate, records, long_cells)
