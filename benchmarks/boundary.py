"""The background base and the forest, beside their peers."""

import time
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull
from sklearn import ensemble
from sklearn.metrics import roc_auc_score

from benchmarks.harness import DOCS, best_time, peak_megabytes, publish, run_parts
from benchmarks.pipeline import usual_pipeline
from benchmarks.shapes import SHAPES
from outskirts import BackgroundBase, IsolationForest, hull_points, read_table

PAGE = "benchmarks/base.md"
RATIO_HEADER = ["Ours, s", "Peer, s", "Ratio"]


def gaussian(size, width):
    return np.random.default_rng(width).normal(size=(size, width))


def thin_ring(size):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, size)
    return np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.98, 1, (size, 1))


def race(ours, peer):
    ours()
    mine, theirs = best_time(ours), best_time(peer)
    return f"{mine:.3g}", f"{theirs:.3g}", f"{theirs / mine:.1f}x"


def outlier_sets(data: Path):
    for path in sorted((data / "outliers").glob("*.npz")):
        with np.load(path) as file:
            points, labels = file["X"].astype(float), file["y"]
        rows = np.random.default_rng(0).choice(len(points), min(len(points), 10_000), replace=False)
        yield path.stem, points[np.sort(rows)], labels[np.sort(rows)] == 1


def fastest_pair(points):
    from concave_hull import concave_hull_indexes
    from coniferest.isoforest import IsolationForest

    scores = IsolationForest(n_jobs=-1).fit(points).score_samples(points)
    return concave_hull_indexes(points[scores > np.quantile(scores, 0.01)])


def whole_job(data):
    inputs = {
        "1,000,000 x 2, a blob": gaussian(1_000_000, 2),
        "1,000,000 x 2, a thin ring": thin_ring(1_000_000),
        "300,000 x 3": gaussian(300_000, 3),
        "2,000 x 2": gaussian(2000, 2),
    }
    rows = [
        [name, *race(lambda x=x: BackgroundBase().fit(x), lambda x=x: usual_pipeline(x, 0.1))]
        for name, x in inputs.items()
    ]
    x = gaussian(1_000_000, 2)
    name = "1,000,000 x 2, a blob, against coniferest and concave_hull"
    rows.append([name, *race(lambda: BackgroundBase().fit(x), lambda: fastest_pair(x))])
    publish(PAGE, "whole job", ["Input", *RATIO_HEADER], rows)


def memory(data):
    blob = "import numpy; x = numpy.random.default_rng(0).normal(size=(1_000_000, 2))\n"
    ours = peak_megabytes(blob + "import outskirts; outskirts.BackgroundBase().fit(x)")
    peer = peak_megabytes(blob + "import pipeline; pipeline.usual_pipeline(x, 0.1)")
    row = ["1,000,000 x 2", f"{ours:.0f}", f"{peer:.0f}", f"{ours / peer:.2f}"]
    publish(PAGE, "memory", ["Input", "Ours, MB", "Peer, MB", "Share"], [row])


def forest(data):
    import coniferest.isoforest

    def peer(points):
        coniferest.isoforest.IsolationForest(n_jobs=-1).fit(points).score_samples(points)

    rows = []
    for size, width in (1_000_000, 10), (200_000, 100), (2000, 10):
        x = gaussian(size, width)
        times = race(lambda x=x: IsolationForest().fit(x), lambda x=x: peer(x))
        rows.append([f"{size:,} x {width}", *times])
    publish(PAGE, "forest", ["Input", *RATIO_HEADER], rows)


def forest_accuracy(data):
    sets, rows = list(outlier_sets(data)), []
    for name, kind in ("outskirts", IsolationForest), ("scikit-learn", ensemble.IsolationForest):
        runs = [(kind(random_state=seed).fit(x), x, y) for _, x, y in sets for seed in range(3)]
        auc = np.mean([roc_auc_score(y, -model.score_samples(x)) for model, x, y in runs])
        flagged = np.mean(kind(random_state=0).fit_predict(gaussian(5000, 3)) == -1)
        rows.append([name, f"{auc:.3f}", f"{flagged:.1%}"])
    publish(PAGE, "forest accuracy", ["Forest", "Mean AUC", "Clean Gaussian rows flagged"], rows)


def shapes(data):
    rows, shares = [], (0, 0.01, 0.05)
    for size in 1000, 5000, 100_000:
        overlaps, lost = [], []
        for share in shares:
            drawn = [(shape, *shape.rows(size, share)) for shape in SHAPES.values()]
            fits = [(shape, BackgroundBase().fit(x), clean) for shape, x, clean in drawn]
            overlaps.append(np.mean([shape.overlap(fit.contains) for shape, fit, _ in fits]))
            lost += [(fit.outlier_indices_ < clean).sum() / clean for _, fit, clean in fits]
        rows.append([f"{size:,}", *(f"{value:.3f}" for value in overlaps), f"{max(lost):.2%}"])
    header = ["Rows", *(f"IoU, {share:.0%} scatter" for share in shares), "Most clean rows removed"]
    publish(PAGE, "shapes", header, rows)


def hard_cases(data):
    rng = np.random.default_rng(0)
    blob, none = rng.normal(size=(5000, 2)), np.empty((0, 2))
    squares = np.vstack([rng.random((4400, 2)), rng.uniform(3, 6, (500, 2))])
    cases = {
        "Gaussian": (blob, none),
        "Gaussian, 1,000,000 rows": (gaussian(1_000_000, 2), none),
        "Lognormal": (np.exp(blob), none),
        "Student's t, 3 degrees": (rng.standard_t(3, (5000, 2)), none),
        "Two squares, 80 times apart in density": (squares, rng.uniform(7, 15, (100, 2))),
        "Two Gaussians, 2,000 times apart": (
            np.vstack([blob[:4500] / 10, 5 + 1.5 * blob[4500:]]),
            none,
        ),
        "Rounded to whole numbers": ((2 * blob).round(), rng.uniform(9, 30, (100, 2)).round()),
        "A tight group of 50 outliers": (blob, rng.normal(7, 0.02, (50, 2))),
    }
    rows = []
    for name, (clean, planted) in cases.items():
        removed = BackgroundBase().fit(np.vstack([clean, planted])).outlier_indices_
        caught = f"{(removed >= len(clean)).sum()} of {len(planted)}" if len(planted) else ""
        rows.append([name, f"{(removed < len(clean)).sum() / len(clean):.1%}", caught])
    publish(PAGE, "hard cases", ["Rows", "Clean rows removed", "Outliers removed"], rows)


def hulls(data):
    rows = []
    for size, width in [*((100_000, width) for width in range(2, 7)), (3000, 8)]:
        x, found = gaussian(size, width), []
        times = race(
            lambda x=x: hull_points(x), lambda x=x, f=found: f.append(ConvexHull(x).vertices)
        )
        same = np.array_equal(hull_points(x), np.sort(found[0]))
        rows.append([f"{size:,} x {width}", len(found[0]), "yes" if same else "no", *times])
    publish(PAGE, "hulls", ["Input", "Vertices", "Same", *RATIO_HEADER], rows)


def wide(data):
    rows = []
    BackgroundBase().fit(gaussian(3000, 30))
    for size, width in (100_000, 10), (1_000_000, 10), (10_000, 50), (100_000, 50):
        x, start = gaussian(size, width), time.perf_counter()
        model = BackgroundBase().fit(x)
        seconds = time.perf_counter() - start
        kept = model.contains(np.delete(x, model.outlier_indices_, axis=0)).mean()
        far = model.contains(3 * x[:1000] + 3).mean()
        make = f"numpy.random.default_rng({width}).normal(size=({size}, {width}))"
        peak = peak_megabytes(f"import numpy, outskirts; outskirts.BackgroundBase().fit({make})")
        figures = (
            f"{seconds:.2f}",
            f"{peak:.0f}",
            len(model.base_points_),
            f"{model.contains(-x[:20_000]).mean():.1%}",
        )
        rows.append([f"{size:,} x {width}", *figures, f"{kept:.0%}", f"{far:.0%}"])
    header = ["Input", "s", "MB", "Base", "New rows inside", "Kept rows inside", "Far rows inside"]
    publish(PAGE, "wide", header, rows)


def streams(data):
    rows = []
    for kind in "random", "standard_normal":
        for millions in 5, 50:
            start = time.perf_counter()
            peak = peak_megabytes(
                "import numpy, outskirts\n"
                "rng, model = numpy.random.default_rng(0), outskirts.BackgroundBase()\n"
                f"for _ in range({millions}): model.partial_fit(rng.{kind}((1_000_000, 2)))"
            )
            name = "Uniform" if kind == "random" else "Gaussian"
            rows.append(
                [name, f"{millions},000,000", f"{time.perf_counter() - start:.1f}", round(peak)]
            )
    publish(PAGE, "streams", ["Rows", "Count", "s", "Peak MB"], rows)


def picture(data):
    from outskirts.report import plot_base

    table = read_table(data / "tables" / "geyser.csv")
    figure = plot_base(BackgroundBase().fit(table), table)
    figure.savefig(DOCS / "images" / "geyser.png", dpi=100)


if __name__ == "__main__":
    run_parts(
        whole_job,
        memory,
        forest,
        forest_accuracy,
        shapes,
        hard_cases,
        hulls,
        wide,
        streams,
        picture,
    )
