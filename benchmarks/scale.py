"""Start-up, single rows, awkward inputs, files larger than memory, and Dask."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
from sklearn import ensemble, neighbors

import outskirts
from benchmarks.boundary import gaussian
from benchmarks.harness import best_time, peak_megabytes, publish, run_parts
from benchmarks.pipeline import usual_pipeline

PAGE = "benchmarks/scale.md"

PANDAS_SCRIPT = """
import pandas
from pyod.models.iforest import IForest
frame = pandas.read_csv({source!r})
model = IForest(n_jobs=-1).fit(frame.to_numpy())
frame.assign(score=model.decision_scores_, flag=model.labels_).to_csv({target!r}, index=False)
"""


def write_gaussian(path, size, width):
    normal = "round(sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()), 6)"
    columns = ", ".join(f"{normal} AS x{j}" for j in range(width))
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute(f"COPY (SELECT {columns} FROM range({size})) TO '{path}'")
    os.sync()  # Or the first program to be timed would wait for the disk.


def command(*words):
    """Give a program that runs a command."""
    call = f"build_app()({list(map(str, words))!r}, standalone_mode=False)"
    return f"from outskirts.cli import build_app\nassert not {call}"


def measured(program):
    start = time.perf_counter()
    peak = peak_megabytes(program)
    return time.perf_counter() - start, peak


def start_up(data):
    with tempfile.TemporaryDirectory() as folder:

        def seconds(*words, repeats=5, cache="cache"):
            settings = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/{cache}"}
            options = {"cwd": folder, "env": settings, "check": True, "capture_output": True}
            return best_time(partial(subprocess.run, [sys.executable, *words], **options), repeats)

        seconds("-m", "outskirts", "example", "in.csv", repeats=1)
        rows = [
            ["`import numpy`", "", f"{seconds('-c', 'import numpy'):.2f}"],
            ["`outskirts --help`", "", f"{seconds('-m', 'outskirts', '--help'):.2f}"],
            [
                "`import pandas, sklearn.ensemble`",
                "",
                f"{seconds('-c', 'import pandas, sklearn.ensemble'):.2f}",
            ],
        ]
        for name, *more in ["base"], ["detect"], ["cluster"], ["classify", "--target", "fault"]:
            words = "-m", "outskirts", name, "in.csv", "-o", "out.csv", *more
            first, later = seconds(*words, repeats=1, cache=name), seconds(*words, cache=name)
            rows.append([f"`outskirts {name}`", f"{first:.1f}", f"{later:.2f}"])
    publish(PAGE, "start-up", ["Program", "First run, s", "Later, s"], rows)


def one_row(data):
    from pyod.models.iforest import IForest

    x, flat = gaussian(20_000, 10), gaussian(20_000, 2)
    y, lof = x[:, 0] > 2, neighbors.LocalOutlierFactor(novelty=True)
    forest = ensemble.IsolationForest().fit(x).score_samples
    trees = ensemble.RandomForestClassifier().fit(x[:5000], y[:5000])
    calls = [
        ("IsolationForest", outskirts.IsolationForest().fit(x).score_samples, forest, x),
        ("LOF", outskirts.LOF().fit(x).score_samples, lof.fit(x).score_samples, x),
        (
            "Detector",
            outskirts.Detector().fit(x).score_samples,
            IForest().fit(x).decision_function,
            x,
        ),
        ("BackgroundBase, 2 columns", outskirts.BackgroundBase().fit(flat).contains, None, flat),
        ("BackgroundBase, 10 columns", outskirts.BackgroundBase().fit(x).contains, None, x),
        ("ImportanceClustering", outskirts.ImportanceClustering().fit(x).predict, None, x),
        (
            "CostSensitiveForest",
            outskirts.CostSensitiveForest().fit(x[:5000], y[:5000]).predict_proba,
            trees.predict_proba,
            x,
        ),
    ]

    def microseconds(call, points):
        return min(timeit.repeat(partial(call, 1.1 * points[:1]), number=20, repeat=5)) / 20e-6

    rows = []
    for name, ours, peer, points in calls:
        mine, theirs = microseconds(ours, points), peer and microseconds(peer, points)
        beside = [f"{theirs:,.0f}", f"{theirs / mine:.1f}x"] if peer else ["", ""]
        rows.append([name, f"{mine:,.0f}", *beside])
    publish(PAGE, "one row", ["Model", "Ours, µs", "Peer, µs", "Ratio"], rows)


def awkward(data):
    from coniferest.isoforest import IsolationForest as Coniferest
    from fast_hdbscan import HDBSCAN
    from pyod.models.iforest import IForest

    def inputs(width):
        rng = np.random.default_rng(7)
        plain = rng.gamma(4, size=(100_000, width)) + 12 * rng.integers(3, size=(100_000, 1))
        ordered, repeats = plain[np.argsort(plain[:, 0])], plain[rng.integers(2000, size=100_000)]
        return plain[:1000], plain, ordered, repeats, rng.gamma(4, size=(5000, 300))

    pairs = {
        "BackgroundBase": (2, lambda x: usual_pipeline(x, 0.5)),
        "IsolationForest": (6, lambda x: Coniferest(n_jobs=-1).fit(x).score_samples(x)),
        "LOF": (4, neighbors.LocalOutlierFactor(n_jobs=-1).fit),
        "Detector": (6, IForest(n_jobs=-1).fit),
        "ImportanceClustering": (4, HDBSCAN(min_samples=5, min_cluster_size=50).fit),
    }
    rows, narrow_peers = [], ("BackgroundBase", "ImportanceClustering")
    for name, (width, peer) in pairs.items():
        ours, ratios = getattr(outskirts, name)().fit, []
        for i, x in enumerate(inputs(width)[: 4 if name in narrow_peers else 5]):
            for fit in (ours, peer)[: 1 if i else 2]:
                fit(x)
            theirs, mine = (best_time(partial(fit, x), enough=0.4) for fit in (peer, ours))
            ratios.append(f"{theirs / mine:.1f}x")
        rows.append([f"{name}, {width} columns", *ratios, ""][:6])
    header = ["Fit", "1,000 rows", "100,000 rows", "Sorted", "50 copies of each", "5,000 x 300"]
    publish(PAGE, "awkward", header, rows)


def growth(data):
    figures = {"base": [], "detect": []}
    with tempfile.TemporaryDirectory() as folder:
        for size in 3000, 3_000_000, 30_000_000:  # The first compiles, if need be.
            write_gaussian(f"{folder}/in.csv", size, 2)
            for name, runs in figures.items():
                runs.append(measured(command(name, f"{folder}/in.csv", "-o", f"{folder}/out.csv")))
    rows = [
        [f"`{name}`", *(f"{s:.1f} s, {mb:.0f} MB" for s, mb in (few, many)), growth_of(few, many)]
        for name, (_, few, many) in figures.items()
    ]
    publish(PAGE, "growth", ["Command", "3,000,000 rows", "30,000,000 rows", "Growth"], rows)


def growth_of(few, many):
    return f"{many[0] / few[0]:.1f}x the time, {many[1] / few[1]:.2f}x the memory"


def gigabyte(data):
    with tempfile.TemporaryDirectory() as folder:
        source, target = f"{folder}/in.csv", f"{folder}/out.csv"
        write_gaussian(source, 3000, 10)
        measured(command("detect", source))
        write_gaussian(source, 10_700_000, 10)
        size = Path(source).stat().st_size / 1e9
        ours = measured(command("detect", source, "-o", target))
        peer = measured(PANDAS_SCRIPT.format(source=source, target=target))
    cells = (f"{seconds:.0f} s, {peak:,.0f} MB" for seconds, peak in (ours, peer))
    row = [f"{size:.2f} GB", *cells, f"{peer[0] / ours[0]:.1f}x", f"{ours[1] / peer[1]:.2f}"]
    header = ["CSV", "`outskirts detect`", "pandas and PyOD", "Speed", "Share of memory"]
    publish(PAGE, "gigabyte", header, [row])


def workers(data):
    import dask.array
    from distributed import Client, LocalCluster

    from outskirts import distributed

    def table(size, width):
        return dask.array.random.default_rng(0).normal(size=(size, width), chunks=(500_000, width))

    def scoring(model):
        return lambda x: distributed.score(model, x).min().compute()

    sample = gaussian(100_000, 10)
    tasks = [
        ("Fit a base, 2 columns", partial(distributed.fit, outskirts.BackgroundBase()), 20, 2),
        (
            "Score with a forest, 10 columns",
            scoring(outskirts.IsolationForest().fit(sample)),
            10,
            10,
        ),
        ("Score with `Detector`, 10 columns", scoring(outskirts.Detector().fit(sample)), 3, 10),
    ]
    rows = []
    local = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with local, Client(local):
        for name, task, millions, width in tasks:
            task(table(1_000_000, width))
            rate = millions * 1e6 / best_time(partial(task, table(millions * 10**6, width)), 1) / 2
            rows.append([name, f"{rate:,.0f}", *(f"{1e9 / rate / n:,.0f} s" for n in (10, 100))])
    header = ["Task", "Rows a second per worker", "A billion on 10", "A billion on 100"]
    publish(PAGE, "workers", header, rows)


if __name__ == "__main__":
    run_parts(start_up, one_row, awkward, growth, gigabyte, workers)
