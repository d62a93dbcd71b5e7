"""The four claims against IBBE, and the classifier beside its peers."""

import pickle

import numpy as np
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.boundary import gaussian, outlier_sets
from benchmarks.harness import best_time, publish, run_parts
from benchmarks.shapes import SHAPES
from outskirts import IBBE, BackgroundBase, BasePointClassifier

PAGE = "benchmarks/ibbe.md"
METHODS = BackgroundBase, lambda: IBBE(scale=True)


def paired(values, form):
    return " / ".join(form.format(value) for value in values)


def seconds(make, points):
    make().fit(points[:3000])
    return best_time(lambda: make().fit(points), enough=0.5)


def verdicts(name, ours, theirs, lower):
    """Count the inputs on which the base beats, ties and trails IBBE."""
    lead = np.sign(np.subtract(theirs, ours) if lower else np.subtract(ours, theirs))
    return [name, *(int((lead == sign).sum()) for sign in (1, 0, -1))]


def real_sets(data):
    """Fit on even rows. Odd rows should be inside if normal, and outside if labelled outliers."""
    rows, figures = [], []
    for name, points, odd in outlier_sets(data):
        train, test = points[::2], points[1::2]
        models = [make().fit(train) for make in METHODS]
        times = [seconds(make, train) for make in METHODS]
        left = [odd[::2][model.base_indices_].mean() for model in models]
        inside = [model.contains(test) for model in models]
        right = [(i[~odd[1::2]].mean() + (~i[odd[1::2]]).mean()) / 2 for i in inside]
        sizes = [len(model.base_indices_) for model in models]
        figures.append([times, left, np.round(right, 3)])
        cells = paired(times, "{:.3f}"), paired(sizes, "{}"), paired(left, "{:.0%}")
        rows.append([name, f"{len(train):,} x {train.shape[1]}", *cells, paired(right, "{:.2f}")])
    header = ["Set", "Size", "Seconds", "Base points", "Outliers in base", "Balanced accuracy"]
    publish(PAGE, "real sets", header, rows)
    times, left, right = np.array(figures).transpose(1, 2, 0)
    counts = [
        verdicts("Faster", *times, lower=True),
        verdicts("A smaller share of outliers in the base", *left, lower=True),
        verdicts("More accurate", *right, lower=False),
        [
            "No labelled outlier in the base",
            int((left[0] == 0).sum()),
            "",
            int((left[0] > 0).sum()),
        ],
    ]
    publish(PAGE, "verdicts", ["Claim, on the real sets", "Holds", "Tie", "Fails"], counts)


def _two_balls(size, width, rng):
    directions = rng.normal(size=(size, width))
    lengths = rng.random((size, 1)) ** (1 / width) / np.linalg.norm(directions, axis=1)[:, None]
    return directions * lengths + rng.choice([-2, 2], (size, 1)) / np.sqrt(width)


def known_shapes(data):
    rows, rng = [], np.random.default_rng(0)

    def add(name, points, clean, accuracy):
        models = [make().fit(points) for make in METHODS]
        left = [(model.base_indices_ >= clean).sum() for model in models]
        times = paired([seconds(make, points) for make in METHODS], "{:.4f}")
        rows.append([name, times, paired(left, "{}"), paired(map(accuracy, models), "{:.2f}")])

    for name in "disc", "ring", "star", "two parts":
        shape = SHAPES[name]
        add(name, *shape.rows(5000, 0.01), lambda model, s=shape: s.overlap(model.contains))
    for width in 3, 6, 20:
        points = np.vstack([_two_balls(4950, width, rng), rng.uniform(-3, 3, (50, width))])
        members, others = _two_balls(2000, width, rng), _two_balls(1000, width, rng) / 4
        others = np.vstack([others, rng.uniform(-3, 3, (1000, width))])
        centres = np.array([[[-2.0]], [[2.0]]]) / np.sqrt(width)
        others = others[np.linalg.norm(others - centres, axis=2).min(axis=0) > 1]

        def accuracy(model, members=members, others=others):
            return (model.contains(members).mean() + 1 - model.contains(others).mean()) / 2

        add(f"two balls in {width} columns", points, 4950, accuracy)
    publish(PAGE, "known shapes", ["Shape", "Seconds", "Scatter in base", "Accuracy"], rows)


def growth(data):
    rows = []
    for width, sizes in (2, (10**5, 10**6)), (10, (10**4, 10**5)), (50, (2000, 20_000)):
        times = np.array([[seconds(make, gaussian(n, width)) for make in METHODS] for n in sizes])
        cells = *(paired(pair, "{:.3f}") for pair in times), paired(times[1] / times[0], "{:.1f}")
        rows.append([width, f"{sizes[0]:,}", *cells])
    publish(PAGE, "growth", ["Columns", "Rows", "Seconds", "At ten times the rows", "Growth"], rows)


def classifier(data):
    makers = {
        "Ours": BasePointClassifier,
        "On IBBE's bases": lambda: BasePointClassifier(IBBE()),
        "1-NN": lambda: make_pipeline(StandardScaler(), KNeighborsClassifier(1)),
        "SVM": lambda: make_pipeline(StandardScaler(), SVC()),
    }
    rows, rng = [], np.random.default_rng(0)
    for name in "iris", "wine", "breast_cancer", "digits":
        points, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
        for share in 0, 0.05:
            results = []
            for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(
                points, labels
            ):
                count, span = int(share * len(train)), np.ptp(points, axis=0)
                noise = points.min(axis=0) + span * rng.uniform(-0.5, 1.5, (count, len(span)))
                x = np.vstack([points[train], noise])
                y = np.append(labels[train], rng.choice(labels, count))
                models = [make().fit(x, y) for make in makers.values()]
                results.append(
                    [(m.score(points[test], labels[test]), len(pickle.dumps(m))) for m in models]
                )
            cells = [f"{right:.3f}, {size / 1000:.0f} kB" for right, size in np.mean(results, 0)]
            rows.append([name, f"{share:.0%}", *cells])
    publish(PAGE, "classifier", ["Set", "Outliers", *makers], rows)


if __name__ == "__main__":
    run_parts(real_sets, known_shapes, growth, classifier)
