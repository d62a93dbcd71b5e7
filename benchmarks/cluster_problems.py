"""Seeded clustering problems with known labels (0 is noise), for judging changes to the methods.

Each family draws its own size, count, spacing and noise, so no two seeds give the same problem.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

Parts = list[np.ndarray]


def problem(family: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the rows and labels of one problem. A quarter of those in few columns have noise."""
    rng = np.random.default_rng([seed, *family.encode()])
    parts = FAMILIES[family](rng)
    X = np.vstack(parts)
    labels = np.repeat(np.arange(1, len(parts) + 1), [len(part) for part in parts])
    if X.shape[1] <= 3 and len(parts) > 1 and rng.random() < 0.25:
        count = int(len(X) * rng.uniform(0.02, 0.12))
        margin = 0.1 * np.ptp(X, axis=0)
        noise = rng.uniform(X.min(0) - margin, X.max(0) + margin, (count, X.shape[1]))
        X, labels = np.vstack([X, noise]), np.r_[labels, np.zeros(count, dtype=int)]
    return X, labels


def _between(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _rotation(rng: Generator, columns: int) -> np.ndarray:
    return np.linalg.qr(rng.normal(size=(columns, columns)))[0]


def _along(rng: Generator, size: int, even: bool) -> np.ndarray:
    return (np.arange(size) + 0.5) / size if even else rng.random(size)


def _circle(angle: np.ndarray) -> np.ndarray:
    return np.c_[np.cos(angle), np.sin(angle)]


def _gaussians(
    rng: Generator, count: int, columns: int, size: float, apart: float, uneven: float
) -> Parts:
    """Place each blob `apart` standard deviations from the nearest earlier one, or a bit more."""
    centres: Parts = []
    shapes: Parts = []
    while len(centres) < count:
        spreads = np.exp(uneven * (0.5 * rng.normal() + 0.4 * rng.normal(size=columns)))
        shape = spreads[:, None] * _rotation(rng, columns)
        centre, step = np.zeros(columns), 0.2 * _rotation(rng, columns)[0] * rng.choice([-1, 1])
        needed = apart * rng.uniform(1, 1.35) / 2
        while centres:
            ways = centre - np.array(centres) + 1e-9
            widths = np.linalg.norm(ways @ shape.T, axis=1)
            widths += np.linalg.norm(np.einsum("kij,kj->ki", shapes, ways), axis=1)
            if ((ways**2).sum(1) > needed * widths).all():
                break
            centre = centre + step
        centres.append(centre)
        shapes.append(shape)
    sizes = np.maximum(20, size * np.exp(0.7 * uneven * rng.normal(size=count))).astype(int)
    return [
        centre + rng.normal(size=(rows, columns)) @ shape
        for centre, shape, rows in zip(centres, shapes, sizes, strict=True)
    ]


def touching(rng: Generator) -> Parts:
    count = int(_between(rng, 2, 40))
    size = _between(rng, 60, min(1500, 6000 / count))
    return _gaussians(rng, count, 2, size, rng.uniform(3, 5.5), rng.uniform(0, 0.6))


def tailed(rng: Generator) -> Parts:
    """Touching blobs, each with a dense heart and a wide skirt."""
    parts, freedom = touching(rng), rng.uniform(2.5, 10)
    stretches = (np.sqrt((freedom - 2) / rng.chisquare(freedom, (len(p), 1))) for p in parts)
    return [p.mean(0) + (p - p.mean(0)) * s for p, s in zip(parts, stretches, strict=True)]


def unequal(rng: Generator) -> Parts:
    columns = rng.choice([1, 2, 2, 2, 3])
    size = _between(rng, 30, 400)
    return _gaussians(rng, rng.integers(2, 8), columns, size, rng.uniform(4.5, 9), 1.2)


def wide(rng: Generator) -> Parts:
    columns, size = int(_between(rng, 4, 51)), _between(rng, 40, 400)
    return _gaussians(rng, rng.integers(2, 9), columns, size, rng.uniform(4, 8), rng.random())


def skewed(rng: Generator) -> Parts:
    """Overlapping, long-tailed measurements in unlike units, as real tables have."""
    columns, size = int(_between(rng, 4, 20)), _between(rng, 50, 300)
    parts = _gaussians(rng, rng.integers(2, 6), columns, size, rng.uniform(4, 8), 0.6)
    units = np.exp(rng.uniform(0, 1.2) * rng.normal(size=columns))
    return [units * np.exp(0.15 * part) for part in parts]


def crowded(rng: Generator) -> Parts:
    """Classes of a real table: unequal, barely apart, long-tailed, in a few hidden factors."""
    factors, size = rng.integers(2, 7), _between(rng, 40, 300)
    parts = _gaussians(rng, rng.integers(2, 9), factors, size, rng.uniform(2.5, 4.5), 0.7)
    mixing = _rotation(rng, factors + rng.integers(0, 15))[:factors]
    blur, freedom = rng.uniform(0.1, 0.6), rng.uniform(3, 8)
    for i, part in enumerate(parts):
        spread = (part - part.mean(0)) @ mixing + rng.normal(0, blur, (len(part), mixing.shape[1]))
        stretch = np.sqrt((freedom - 2) / rng.chisquare(freedom, (len(part), 1)))
        parts[i] = part.mean(0) @ mixing + spread * stretch
    return parts


def spirals(rng: Generator) -> Parts:
    arms, turns, even = rng.integers(2, 4), rng.uniform(1, 2.2), rng.random() < 0.5
    size = int(_between(rng, 35, 200) * turns * arms * (0.8 if even else 2))
    blur, power = _between(rng, 0.005, 0.1) / arms, rng.uniform(0.5, 1)
    parts = []
    for arm in range(arms):
        radius = 0.3 + turns * _along(rng, size, even) ** power
        curve = radius[:, None] * _circle(2 * np.pi * (radius + arm / arms))
        parts.append(curve + rng.normal(0, blur, curve.shape))
    return parts


def rings(rng: Generator) -> Parts:
    """Rings or shells about one centre, or the links of a chain."""
    count, size, blur = rng.integers(2, 5), _between(rng, 120, 1200), _between(rng, 0.01, 0.13)
    kind, first = rng.choice(["rings", "rings", "shells", "chain"]), rng.choice([0, 1])
    parts = []
    for ring in range(count):
        rows = int(size * rng.uniform(1, 1 + ring) * (2 if kind == "shells" else 1))
        points = rng.normal(size=(rows, 3 if kind == "shells" else 2))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        if kind == "chain":
            points = np.insert(points, 1 + ring % 2, 0, axis=1) + np.array([1.35 * ring, 0, 0])
        else:
            points *= first + ring
        parts.append(points + rng.normal(0, blur * (0.6 if kind == "chain" else 1), points.shape))
    return parts


def waves(rng: Generator) -> Parts:
    """Two moons, or wavy bands side by side, of unequal density."""
    size, blur, moons = _between(rng, 120, 1000), _between(rng, 0.03, 0.12), rng.random() < 0.5
    bend, length = rng.uniform(0, 1), rng.uniform(3, 9)
    parts = []
    for band in range(2 if moons else rng.integers(2, 5)):
        t = rng.random(int(size * _between(rng, 0.6, 2.5)))
        if moons:
            curve = _circle(np.pi * (t + band)) + band * np.array([1, 0.45])
        else:
            curve = np.c_[length * t, bend * np.sin(length * t) + band]
        parts.append(curve + rng.normal(0, blur, curve.shape))
    return parts


def _fill(rng: Generator, inside: Callable, density: float, even: bool) -> np.ndarray:
    """Fill a region of the square from -1 to 1, at random or on a shaken grid."""
    side = int(2 * density**0.5) + 1
    cells = np.indices((side, side)).reshape(2, -1).T + rng.uniform(0.2, 0.8, (side**2, 2))
    points = 2 * (cells / side if even else rng.random(cells.shape)) - 1
    return points[inside(*points.T)]


def _shape(rng: Generator, density: float, even: bool) -> np.ndarray:
    width, bend = rng.uniform(0.12, 0.45), rng.uniform(2, 5)
    regions = [
        lambda x, y: np.hypot(x, y) < 0.4 + width,
        lambda x, y: abs(y) < width,
        lambda x, y: np.maximum(abs(x), abs(y)) < 0.3 + width,
        lambda x, y: abs(np.hypot(x, y) - 1 + width / 2) < width / 2,
        lambda x, y: np.minimum(x, y) < 1.5 * width - 1,
        lambda x, y: abs(y - 0.5 * np.sin(bend * x)) < width,
    ]
    kind = rng.integers(len(regions) + 2)
    if kind < len(regions):
        return _fill(rng, regions[kind], density, even)
    if kind == len(regions):
        return rng.normal(0, width / 2, (int(30 + density * width), 2))
    t = 2 * _along(rng, int(40 + density / 2), even) - 1
    return np.c_[t, width * np.sin(bend * t)] + rng.normal(0, 0.008, (len(t), 2))


def shapes(rng: Generator) -> Parts:
    """Discs, bars, corners, curves and blobs, pushed together until a narrow gap is left."""
    density, even = _between(rng, 70, 700), rng.random() < 0.3
    gap = rng.uniform(1.8, 4) / density**0.5
    parts: Parts = []
    for _ in range(rng.integers(2, 9)):
        part = _shape(rng, density * _between(rng, 0.6, 1.6), even) @ _rotation(rng, 2)
        if parts:
            placed, step = KDTree(np.vstack(parts)), gap / 2 * _circle(rng.uniform(0, 7, 1))
            while placed.query(part, distance_upper_bound=gap)[0].min() < gap:
                part = part + step
        parts.append(part)
    return parts


def necks(rng: Generator) -> Parts:
    """Evenly filled discs or diamonds that touch, or are joined by a thread."""
    density, even, norm = _between(rng, 35, 300), rng.random() < 0.5, rng.choice([1, 2, 2])
    parts, edge = [], 0.0
    for _ in range(rng.integers(2, 5)):
        radius, thread = rng.uniform(0.6, 1), rng.choice([0, 0, 0.4])
        body = _fill(rng, lambda x, y: abs(x) ** norm + abs(y) ** norm < 1, density, even) * radius
        link = -radius - thread * _along(rng, int(thread * density**0.5), True)
        parts.append(
            np.vstack([body, np.c_[link, 0 * link]]) + np.array([edge + radius + thread, 0])
        )
        edge += 2 * radius + thread
    return parts


def nested(rng: Generator) -> Parts:
    """Dense blobs inside a sparse ring, or against the edge of a sparse patch."""
    size, count = int(_between(rng, 60, 600)), rng.integers(1, 4)
    if rng.random() < 0.5:
        host = _circle(rng.uniform(0, rng.uniform(4.5, 6.3), size)) + rng.normal(0, 0.06, (size, 2))
        distance, spread = 0.38 * (count > 1), rng.uniform(0.07, 0.15)
    else:
        host = rng.normal(0, 0.4, (size, 2))
        distance, spread = rng.uniform(1, 1.4), rng.uniform(0.04, 0.12)
    centres = distance * _circle(2 * np.pi * np.arange(count) / count)
    return [host, *(rng.normal(c, spread, (int(size * rng.uniform(0.4, 1.5)), 2)) for c in centres)]


def shallow(rng: Generator) -> Parts:
    """Two or three flat-topped, bent clusters, between which the density only dips."""
    size, bend, overlap = (
        int(_between(rng, 120, 1000)),
        rng.uniform(0, 0.5),
        rng.uniform(0.12, 0.22),
    )
    parts = []
    for place in range(rng.integers(2, 4)):
        x, y = rng.uniform(-1, 1, size) * rng.uniform(0.8, 1.5), rng.uniform(-0.25, 0.25, size)
        parts.append(np.c_[x, y + place + bend * x**2] + rng.normal(0, overlap, (size, 2)))
    return parts


def ringed(rng: Generator) -> Parts:
    """A closed ring, thin or thick, around blobs that nearly touch."""
    size, count, spread = int(_between(rng, 60, 400)), rng.integers(2, 5), rng.uniform(0.07, 0.12)
    rows = int(size * rng.uniform(1, 4))
    ring = _circle(rng.uniform(0, 2 * np.pi, rows)) + rng.normal(
        0, _between(rng, 0.01, 0.06), (rows, 2)
    )
    distance = rng.uniform(1.9, 2.6) * spread / np.sin(np.pi / count)
    centres = distance * _circle(2 * np.pi * np.arange(count) / count)
    return [ring, *(rng.normal(centre, spread, (size, 2)) for centre in centres)]


def blurred(rng: Generator) -> Parts:
    """Spiral arms or winding bands, so noisy that stray rows join them."""
    size, blur, turns = int(_between(rng, 400, 2000)), rng.uniform(0.06, 0.1), rng.uniform(1, 2)
    is_spiral, parts = rng.random() < 0.5, []
    for arm in range(2):
        along = 0.3 + turns * np.sqrt(rng.random(size))
        curve = along[:, None] * _circle(2 * np.pi * (along + arm / 2))
        if not is_spiral:
            along = 4 * turns * rng.random(size)
            curve = np.c_[along, 0.7 * np.sin(2 * along) + 0.8 * arm]
        parts.append(curve + blur * rng.standard_t(6, curve.shape) * 0.85)
    return parts


def single(rng: Generator) -> Parts:
    """No structure to find: one blob, box or shape."""
    size, columns = int(_between(rng, 60, 5000)), rng.choice([1, 1, 2, 2, 3, 5, 10, 30])
    kind = rng.integers(4)
    if kind == 0:
        return [_shape(rng, 50 + size / 2, even=False)]
    return [rng.random((size, columns)) if kind == 1 else rng.normal(size=(size, columns))]


_BLOBS = (touching, tailed, unequal, wide, skewed, crowded)
_FORMS = (spirals, rings, waves, shapes, necks, nested, shallow, ringed, blurred, single)
FAMILIES: dict[str, Callable[[Generator], Parts]] = {f.__name__: f for f in (*_BLOBS, *_FORMS)}
