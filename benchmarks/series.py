"""Incidents in series: `python -m benchmarks.series DATA_FOLDER [PART...]`."""

import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.harness import best_time, peak_megabytes, publish, run_parts
from benchmarks.series_problems import CLEAN, FAULTS, clean, count_alarms, planted
from outskirts import SeriesDetector

PAGE = "benchmarks/series.md"
PEERS = {
    "row_detector": "`Detector` 0.1, row by row",
    "stumpy": "STUMPY",
    "sub_pca": "Sub-PCA",
    "sub_knn": "window kNN",
    "iforest": "IForest",
    "pyod_ts": "PyOD's TimeSeriesOD",
}
FIGURES = ["Columns", "Method", "Average precision", "Events hit", "False alarms per 1,000 rows"]


def _labelled(data: Path):
    """Give each series in time order, with its source, its labels and a detector for it."""
    for path in sorted(data.glob("series/*/*.parquet")):
        frame = pd.read_parquet(path)
        time = "timestamp" if "timestamp" in frame else None
        frame = frame.sort_values(time, kind="stable") if time else frame
        yield path.parent.name, frame, frame.pop("label").to_numpy(int), SeriesDetector(time)


def _measured(source, method, detector, scores, labels) -> dict:
    counts = count_alarms(scores > -detector.offset_, labels)
    ap = average_precision_score(labels, scores) if labels.any() else np.nan
    facts = {"source": source, "method": method, "ap": ap, "columns": detector.n_features_in_}
    return facts | dict(
        zip(["events", "hit", "false_alarms"], counts, strict=True), points=len(labels)
    )


def _averaged(figures: pd.DataFrame):
    for (several, method), own in figures.groupby([figures["columns"] > 1, "method"]):
        sums = own.groupby("source")[["events", "hit", "false_alarms", "points"]].sum()
        ap, hit = own.groupby("source").ap.mean().mean(), (sums.hit / sums.events).mean()
        false = (1000 * sums.false_alarms / sums.points).mean()
        yield "several" if several else "one", method, f"{ap:.3f}", f"{hit:.1%}", f"{false:.2f}"


def real(data: Path) -> None:
    ours = [
        _measured(source, "**outskirts**", detector, detector.fit(frame).outlier_scores_, labels)
        for source, frame, labels, detector in _labelled(data)
    ]
    peers = pd.read_csv(data / "series" / "peers.csv")
    peers = peers.assign(method=peers.method.map(PEERS))
    publish(
        PAGE, "real", FIGURES, _averaged(pd.concat([pd.DataFrame(ours), peers], ignore_index=True))
    )


def later(data: Path) -> None:
    figures = []
    for source, frame, labels, detector in _labelled(data):
        half = len(frame) // 2
        scores = -detector.fit(frame[:half]).score_samples(frame[half:])
        figures.append(_measured(source, "`apply`", detector, scores, labels[half:]))
        scores = detector.fit(frame).outlier_scores_[half:]
        figures.append(_measured(source, "whole series", detector, scores, labels[half:]))
    publish(PAGE, "later", FIGURES, _averaged(pd.DataFrame(figures)))


def generated(data: Path, seeds: range = range(3000, 3060)) -> None:
    alarms = {
        name: np.mean([bool(SeriesDetector("time").fit(clean(name, s)).events_) for s in seeds])
        for name in CLEAN
    }
    alarms["all"] = np.mean(list(alarms.values()))
    publish(PAGE, "clean", ["Series", "Any alarm"], [(n, f"{x:.1%}") for n, x in alarms.items()])
    outcomes = []
    for kind in FAULTS:
        for seed in seeds:
            frame, spans = planted(kind, seed, times := 3 if seed % 5 == 0 else 1)
            events = SeriesDetector("time").fit(frame).events_
            for start, stop in spans:
                kinds = [e.kind for e in events if e.start <= stop and e.end >= start]
                outcomes.append((kind, times, bool(kinds), set(kinds) == {kind}))
    found = pd.DataFrame(outcomes, columns=["kind", "times", "found", "named"])
    parts = [
        *found.groupby("kind"),
        ("all", found),
        ("planted three times", found[found.times > 1]),
    ]
    rows = [(name, len(x), f"{x.found.mean():.1%}", f"{x.named.mean():.1%}") for name, x in parts]
    publish(PAGE, "planted", ["Fault", "Planted", "Found", "Right kind"], rows)


def speed(data: Path) -> None:
    import stumpy
    from pyod.models.pca import PCA

    frame = clean("seasons", 0, 100_000)
    x, detector = frame.x0.to_numpy(), SeriesDetector("time", n_jobs=1)
    stumpy.stump(x[:1000], 100)
    detector.fit(frame)
    windows = np.lib.stride_tricks.sliding_window_view(x, 100)
    ours = best_time(lambda: detector.fit(frame), 5)
    peers = {
        "Sub-PCA (PyOD's PCA on windows of 100)": best_time(lambda: PCA().fit(windows)),
        "STUMPY, windows of 100": best_time(lambda: stumpy.stump(x, 100), 1),
    }
    rows = [
        (name, f"{t:.2f} s", f"{t / ours:.1f}x")
        for name, t in ({"outskirts": ours} | peers).items()
    ]
    publish(PAGE, "speed", ["Method", "Time", "Times ours"], rows)


def scale(data: Path) -> None:
    rows = []
    for size in 10**5, 10**6, 10**7:
        with tempfile.TemporaryDirectory() as folder:
            duckdb.sql(
                "SET enable_progress_bar = false;"
                "COPY (SELECT TIMESTAMP '2000-01-01' + to_minutes(range) AS time, round(20 * "
                "sin(range * pi() / 720) + random() + random() + 9 * (range % 70001 = 500)::INT, 3)"
                f" AS load FROM range({size})) TO '{folder}/log.csv'"
            )
            program = (
                f"from outskirts import api; api.detect('{folder}/log.csv', time='time', "
                f"output='{folder}/rows.csv', report='{folder}/page.html')"
            )
            peaks: list[float] = []
            seconds = best_time(lambda: peaks.append(peak_megabytes(program)), 1)  # noqa: B023
        rows.append((f"{size:,}", f"{seconds:.1f} s", f"{peaks[0]:.0f} MB"))
    publish(PAGE, "scale", ["Rows", "Time", "Peak memory"], rows)


if __name__ == "__main__":
    run_parts(real, later, generated, speed, scale)
