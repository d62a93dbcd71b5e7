"""Mixtures of bell-shaped blobs, which can overlap more than the graph can tell apart."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._kernels.mixture import share_rows
from outskirts.neighbors import knn

# Degrees of freedom. Real blobs have longer tails than a Gaussian, which would spend blobs on them.
_SHORT_TAILS, _LONG_TAILS = 12, 4
_MARGIN = 1.25  # The background is wider than the rows, so that it does not take the blobs' skirts.
_TOUCHING = 0.05  # The overlap from which two blobs need a dip between them.
_MOST_ROUNDS = 25
_TOLERANCE = 5e-4  # Of the log likelihood per row.
_MISFIT_NEIGHBORS = 10  # Enough that rows on a grid look like random ones.


@dataclass(frozen=True, eq=False)
class Mixture:
    """Student's t blobs over an even background, fitted to rows that each start with a 1."""

    rows: Floats
    moments: Floats  # Each blob's sum of outer products: its size, sum and scatter in one.
    likelihood: float
    owners: Indices  # The likeliest and second likeliest blob of each row.
    shares: Floats
    tails: int

    @classmethod
    def from_labels(cls, points: Floats, labels: Indices) -> Self:
        rows = np.column_stack([np.ones(len(points)), points])
        parts = (rows[labels == label] for label in np.unique(labels))
        short = cls.fit(rows, 0.99 * np.array([part.T @ part for part in parts]), _SHORT_TAILS)
        long = cls.fit(rows, short.moments, _LONG_TAILS)
        return long if long.likelihood > short.likelihood else short

    @classmethod
    def fit(cls, rows: Floats, moments: Floats, tails: int, rounds: int = _MOST_ROUNDS) -> Self:
        n_rows, width = rows.shape
        volume = math.prod(_MARGIN * np.ptp(column) + 1e-9 for column in rows.T[1:])
        lower = np.tri(width, dtype=bool)
        owners, shares = np.empty((2, n_rows), np.int64), np.empty((2, n_rows))
        scratch, likelihood = np.empty((2, len(moments))), -np.inf
        power, freedom = _power_and_freedom(width - 1, tails)
        log_peak = math.lgamma(power) - math.lgamma(freedom / 2)
        log_peak -= (width - 1) / 2 * math.log(freedom * math.pi)
        for _ in range(rounds):
            sizes, means, roots = _shapes(moments)
            inverses = np.linalg.inv(roots) / math.sqrt(freedom)
            whiteners = np.concatenate([-inverses @ means[:, :, None], inverses], axis=2)
            whiteners = whiteners.transpose(1, 2, 0).copy()
            heights = np.exp(_log_heights(sizes, roots) + log_peak)
            background = max(n_rows - sizes.sum(), 1) / volume
            previous, sums = likelihood, np.zeros_like(moments)
            likelihood = share_rows(
                rows, whiteners, heights, power, background, sums, owners, shares, scratch
            )
            moments = np.where(lower, sums, sums.transpose(0, 2, 1))
            moments *= sums[:, :1, -1:] / (sums[:, :1, :1] + 1e-300)
            if likelihood - previous < _TOLERANCE * n_rows:
                break
        return cls(rows, moments, likelihood, owners, shares, tails)

    def __len__(self) -> int:
        return len(self.moments)

    @property
    def sizes(self) -> Floats:
        return self.moments[:, 0, 0] + 1e-9

    @property
    def merit(self) -> float:
        """The likelihood less half the Bayesian information penalty, in units of one blob."""
        n_rows, width = self.rows.shape
        return self.likelihood / (width * (width + 1) / 8 * np.log(n_rows)) - len(self)

    @property
    def doubts(self) -> Floats:
        """The entropy of each row's choice between its two likeliest blobs."""
        shares = self.shares + 1e-300
        return -(shares * np.log(shares / shares.sum(axis=0))).sum(axis=0)

    @cached_property
    def overlaps(self) -> Floats:
        """For each pair, the sum of the shares of each that would be mistaken for the other."""
        return self._by_pair(self.shares.prod(axis=0)) * np.add.outer(*[1 / self.sizes] * 2)

    @cached_property
    def least_dip(self) -> float:
        pairs = np.argwhere(np.triu(self.overlaps) > _TOUCHING)
        return min((self._dip(a, b) for a, b in pairs), default=np.inf)

    def _dip(self, a: int, b: int) -> float:
        """Give, in standard errors, how much fewer rows lie between two centres than at either."""
        _, means, roots = _shapes(self.moments[[a, b]])
        covariances = roots @ roots.transpose(0, 2, 1)
        axis = np.linalg.solve(covariances.sum(axis=0), means[1] - means[0])
        spreads = np.sqrt(covariances @ axis @ axis) + 1e-30
        mine = (self.owners[0] == a) | (self.owners[0] == b)
        along = (self.rows[mine, 1:] - means[0]) @ axis / ((means[1] - means[0]) @ axis + 1e-30)
        places = np.array([[0], [1], [spreads[0] / spreads.sum()]])
        *peaks, valley = np.maximum(0, 1 - np.abs(along - places) / 0.3).sum(axis=1)
        return float((min(peaks) - valley) / np.sqrt(2 / 3 * (min(peaks) + valley) + 1))

    @cached_property
    def misfit(self) -> float:
        """Give how much wider rows drawn from the mixture are spaced than the real ones, as a log.

        This estimates the divergence per column, with the bias of neighbour distances cancelled.
        """
        rng, points = np.random.default_rng(0), self.rows[:, 1:]
        sizes, means, roots = _shapes(self.moments)
        drawn = rng.uniform(points.min(axis=0), points.max(axis=0), points.shape)
        source = np.searchsorted(sizes.cumsum(), np.arange(len(points)) + 0.5)
        source = source[source < len(self)]
        noise = rng.normal(size=(len(source), points.shape[1]))
        freedom = _power_and_freedom(points.shape[1], self.tails)[1]
        noise /= np.sqrt(rng.chisquare(freedom, (len(source), 1)) / freedom)
        drawn[: len(source)] = means[source] + np.einsum("nij,nj->ni", roots[source], noise)
        return _spacing(drawn) - _spacing(points)

    def merged(self) -> "Mixture":
        """Refit after merging the two blobs whose loss would cost the least likelihood."""
        a = np.arange(len(self))
        b = (self.overlaps - np.eye(len(self))).argmax(axis=1)
        sizes, _, roots = _shapes(np.concatenate([self.moments, self.moments + self.moments[b]]))
        apart, joined = np.split(sizes * _log_heights(sizes, roots), 2)
        doubt = self._by_pair(self.doubts)
        absorbed = (apart[a] + apart[b] + doubt[a, b] - joined).argmin()
        moments = self.moments.copy()
        moments[b[absorbed]] += moments[absorbed]
        return self.fit(self.rows, np.delete(moments, absorbed, axis=0), self.tails)

    def assign(self, points: Floats) -> Indices:
        rows = np.column_stack([np.ones(len(points)), points])
        return self.fit(rows, self.moments, self.tails, rounds=1).owners[0]

    def _by_pair(self, values: Floats) -> Floats:
        count = len(self)
        sums = np.bincount(self.owners[0] * count + self.owners[1], values, count**2)
        return (sums.reshape(count, count) + sums.reshape(count, count).T) * (1 - np.eye(count))


def _power_and_freedom(columns: int, tails: int) -> tuple[int, int]:
    """Give the power in a blob's density, and the degrees of freedom that make it whole."""
    power = (tails + columns + 1) // 2
    return power, 2 * power - columns


def _shapes(moments: Floats) -> tuple[Floats, Floats, Floats]:
    """Give sizes, means and Cholesky factors, each shape drawn a little towards the common one."""
    columns = moments.shape[1] - 1
    sizes = moments[:, 0, 0] + 1e-9
    means = moments[:, 1:, 0] / sizes[:, None]
    scatters = moments[:, 1:, 1:] - moments[:, 1:, :1] * means[:, None]
    pooled = scatters.sum(axis=0) / sizes.sum() + 1e-9 * np.eye(columns)
    scales = np.einsum("cii->c", scatters) / sizes / pooled.trace() + 0.01
    priors = columns * scales[:, None, None] * pooled
    covariances = (scatters + priors) / (sizes + columns)[:, None, None]
    return sizes, means, np.linalg.cholesky(covariances + 1e-9 * np.eye(columns))


def _log_heights(sizes: Floats, roots: Floats) -> Floats:
    return np.log(sizes) - np.log(np.einsum("cii->ci", roots)).sum(axis=1)


def _spacing(points: Floats) -> float:
    return float(np.log(knn(points, _MISFIT_NEIGHBORS, n_jobs=1)[0][:, -1] + 1e-12).mean())
