"""Slow, obvious twins of the clustering kernels."""

import numpy as np
from scipy.stats import multivariate_t


def follow_leaders(neighbors, order, reach):
    fragment = {}
    for row in order:
        placed = [other for other in neighbors[row, : reach[row]] if other in fragment]
        fragment[row] = fragment[placed[0]] if placed else len(set(fragment.values()))
    return np.array([fragment[row] for row in range(len(order))])


def stationary_visits(neighbors, steps, restart):
    moves = np.zeros((len(steps), len(steps)))
    np.put_along_axis(moves, neighbors, steps, axis=1)
    return np.linalg.solve(np.eye(len(steps)) - (1 - restart) * moves.T, [restart] * len(steps))


def merge_groups(groups, borders, floor, separation):
    """Rescore every pair from the original borders at every step."""
    groups = type(groups)(*(values.copy() for values in groups))
    owner, merges = np.arange(len(groups.size)), []
    while len(set(owner)) > 1:
        ends = np.sort([owner[borders.first], owner[borders.second]], axis=0).T
        options = []
        for a, b in {tuple(pair) for pair in ends[borders.is_open] if pair[0] != pair[1]}:
            between = (ends == (a, b)).all(axis=1)
            flow, density = borders.flow[between].sum(), borders.density[between].sum()
            options.append((separation(groups, a, b, flow, density, floor), a, b, flow))
        level, a, b, flow = min(options)
        merges.append((a, b, level))
        owner[owner == b] = a
        groups.size[a] += groups.size[b]
        groups.flatness[a] += groups.flatness[b]
        groups.peak[a] = groups.peak[[a, b]].max()
        groups.width[a] = max(*groups.width[[a, b]], flow)
    return np.array(merges)


def blob_densities(points, sizes, means, shapes, freedom):
    """Give each blob's size times its density at each point."""
    blobs = zip(sizes, means, shapes, strict=True)
    return np.array([n * multivariate_t(m, shape, freedom).pdf(points) for n, m, shape in blobs])


def tangent(point, neighbors, weights):
    ways = (neighbors - point) / np.linalg.norm(neighbors - point, axis=1, keepdims=True)
    cosines = ways @ ways.T
    winner = (weights * (cosines**8 @ weights)).argmax()
    return (weights * cosines[winner] ** 9) @ ways
