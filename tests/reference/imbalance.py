"""Slow, obvious twins of the kernels for rare classes."""

from itertools import combinations

import numpy as np


def leaf(trees, root, row):
    node = root
    while node >= 0:
        column, rule, left, right = trees.links[node]
        if rule >= 2:
            goes_right = np.unpackbits(trees.subsets[rule - 2], bitorder="little")[int(row[column])]
        else:
            goes_right = rule == 1 if np.isnan(row[column]) else row[column] > trees.cuts[node]
        node = right if goes_right else left
    return ~node


def vote(trees, matrix):
    shares = [[trees.shares[leaf(trees, root, row)] for root in trees.roots] for row in matrix]
    return np.mean(shares, axis=1)


def permutation_drops(tree, matrix, labels, rows, donors, worth):
    def accuracy(table):
        return worth @ (vote(tree, table).argmax(axis=1) == labels[rows])

    drops = []
    for column in range(matrix.shape[1]):
        shuffled = matrix[rows]
        shuffled[:, column] = matrix[donors, column]
        drops.append(accuracy(matrix[rows]) - accuracy(shuffled))
    return np.array(drops)


def entropy(labels, weights):
    """Give the entropy of the weighted classes, times their total weight."""
    totals = np.bincount(labels, weights)
    totals = totals[totals > 0]
    return -totals @ np.log(totals / totals.sum())


def best_gain(values, labels, weights):
    sides = (values > cut for cut in np.unique(values)[:-1])
    left_over = (sum(entropy(labels[s], weights[s]) for s in (side, ~side)) for side in sides)
    return entropy(labels, weights) - min(left_over)


def held_out_ridge(gram, penalties, targets, folds):
    scores = np.empty(targets.shape)
    for fold in np.unique(folds):
        out, kept = folds == fold, folds != fold
        system = gram[kept][:, kept] + 1 + np.diag(penalties[kept])
        scores[out] = (gram[out][:, kept] + 1) @ np.linalg.solve(system, targets[kept])
    return scores


def mean_disagreement(right):
    return np.mean([np.mean(a != b) for a, b in combinations(right, 2)])


def path_changes(trees, matrix):
    """Give the mean of the roots' shares, and each column's mean change to them along each path."""

    def leaves(node):
        return [~node] if node < 0 else leaves(trees.links[node, 2]) + leaves(trees.links[node, 3])

    def value(node):
        below = leaves(node)
        return np.average(trees.shares[below].astype(float), 0, trees.weights[below].astype(float))

    changes = np.zeros((*matrix.shape, trees.n_classes))
    for i, row in enumerate(matrix):
        for node in trees.roots:
            end = leaf(trees, node, row)
            while node >= 0:
                child = next(c for c in trees.links[node, 2:] if end in leaves(c))
                changes[i, trees.links[node, 0]] += value(child) - value(node)
                node = child
    return np.mean([value(root) for root in trees.roots], axis=0), changes / len(trees.roots)
