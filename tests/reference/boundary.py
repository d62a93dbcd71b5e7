"""Slow, obvious twins of the boundary's kernels."""

from itertools import combinations

import numpy as np
from scipy.optimize import linprog, nnls


def first_rows(points):
    return np.sort(np.unique(points, axis=0, return_index=True)[1])


def alpha_points(points, radius):
    """Try the balls of this radius through every few rows, in the rows' own dimension.

    The centres of the empty balls that touch a row form a closed patch of a sphere. The patch has a
    corner, where the ball touches as many rows as there are columns, or else a whole rim or sphere,
    any point of which will do.
    """
    rows = first_rows(points)
    offsets = points[rows] - points[rows[0]]
    rank = max(1, np.linalg.matrix_rank(offsets, tol=1e-9))
    offsets = offsets @ np.linalg.svd(offsets)[2][:rank].T
    touched = np.zeros(len(rows), bool)
    for count in range(1, rank + 1):
        for subset in combinations(range(len(rows)), count):
            edges = offsets[list(subset[1:])] - offsets[subset[0]]
            if count > 1 and np.linalg.matrix_rank(edges, tol=1e-9) < count - 1:
                continue
            middle = np.linalg.pinv(edges) @ (edges**2).sum(axis=1) / 2
            height = radius**2 - middle @ middle
            normal = np.linalg.svd(np.vstack([edges, np.zeros(rank)]))[2][-1]
            for sign in (1, -1) if height > -1e-9 else ():
                centre = offsets[subset[0]] + middle + sign * np.sqrt(max(height, 0)) * normal
                gaps = np.linalg.norm(offsets - centre, axis=1) / radius - 1
                if gaps.min() > -1e-10:
                    touched[list(subset)] = True
    return rows[touched]


def hull_points(points):
    """A vertex is no convex combination of the other rows."""
    rows = first_rows(points)
    lifted = np.vstack([points[rows].T, np.ones(len(rows))])

    def is_vertex(i):
        others = np.delete(lifted, i, axis=1)
        return len(rows) == 1 or not linprog(0 * others[0], A_eq=others, b_eq=lifted[:, i]).success

    return rows[[is_vertex(i) for i in range(len(rows))]]


def hull_distance(vertices, query):
    offsets = vertices - query
    weights = nnls(np.vstack([offsets.T, np.ones(len(offsets))]), np.eye(len(query) + 1)[-1])[0]
    return np.linalg.norm(weights @ offsets / weights.sum())


def ibbe(points):
    def is_inner(p, base):
        centre = points[base].mean(axis=0)
        return any((points[q] - points[p]) @ (centre - points[p]) < 0 for q in base)

    base = [0]
    for p in range(1, len(points)):
        if not is_inner(p, base):
            joined = [*base, p]
            base = [q for q in base if not is_inner(q, joined)] + [p]
    return np.array(base)
