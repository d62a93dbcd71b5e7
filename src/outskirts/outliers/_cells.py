"""Learn to predict each column from the others, and how far off such predictions usually are."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.threads import map_threads, serial_blas
from outskirts._kernels.boosting import GAMMA, HUBER, LOGISTIC, Boosting
from outskirts.outliers._effects import Effects, join_effects, robust_weights
from outskirts.outliers._inputs import choose_inputs
from outskirts.outliers._sample import FOLDS, Sample
from outskirts.predictors import (
    Bins,
    BoostedTrees,
    CellCoder,
    CellModel,
    Embedding,
    FoldModels,
    Imputer,
    Links,
)
from outskirts.preprocessing.scaling import robust_scale

_MEANS = Boosting(HUBER, trees=24, leaves=12, rate=0.3, leaf_rows=12, significance=12.0)
_SPREADS = Boosting(GAMMA, 10, 8, 0.3, leaf_rows=20, significance=8.0, most_step=1.5)
_LEVELS = Boosting(LOGISTIC, 16, 6, 0.6, leaf_rows=8, significance=15.0, ridge=0.2, most_step=3.0)
_KNEE = 8.0
_EDGES, _GUESS_STEP = 63, 0.125
_LEAST_SPREAD = 0.015  # Of a column's own, so that rounding is no error.
_CLASSES, _CLASS_SHARE = 8, 0.02
_ROWS_PER_SLOPE, _FEWEST_OTHERS = 5, 12
_TAIL, _LEAST_TAIL, _LEAST_LEVEL_TAIL, _PILE_SHARE = (0.95, 0.99), 2.5, 1.5, 0.1
_RANGE, _LEAST_REACH, _SOUND = (0.02, 0.98), 1.8, 1.4
_SECOND_WEIGHT, _LEAST_CUT, _CUT_REACH = 0.3, 2.3, 1.8


def even_scales(sample: Sample) -> Embedding:
    """Scale each number, by a logarithm if that makes it more symmetric. Keep levels' codes."""
    layout, numbers = sample.layout, slice(sample.layout.n_numbers)
    centre, (scale, gain) = np.zeros(layout.width), np.ones((2, layout.width))
    centre[numbers], scale[numbers] = robust_scale(sample.rows[:, numbers])
    knee = np.where(layout.level_counts > 0, np.inf, _KNEE)
    for j, values in enumerate(sample.rows.T[numbers]):
        if bend := _logarithmic_from(values[values == values]):
            centre[j], scale[j], knee[j] = 0, bend, 1
    plain = np.arange(layout.width), np.full(layout.width, -1)
    embedding = Embedding(layout.width, *plain, centre, scale, knee, gain, limit=1e300)
    gain[numbers] = 1 / robust_scale(embedding.transform(sample.rows)[:, numbers])[1]
    return embedding


def _logarithmic_from(values: Floats) -> float | None:
    """Give the size above which a skewed amount should count by ratios, if there is one."""
    amounts = np.sort(values[values != 0])
    if len(amounts) < 10 or amounts[len(amounts) // 20] < 0:
        return None
    places = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99])
    quantiles = amounts[np.round(places * (len(amounts) - 1)).astype(int)]

    def skew(q: Floats) -> float:
        return abs((q[:4] + q[:4:-1] - 2 * q[4]).sum()) / ((q[:4:-1] - q[:4]).sum() + 1e-300)

    low, best, bend = (
        amounts[len(amounts) // 10],
        0.8 * skew(quantiles / quantiles[-1]) - 0.02,
        None,
    )
    # A true logarithm would put zeros far below the rest.
    for trial in [low, low / 10][: 1 + (len(amounts) > 0.95 * len(values))]:
        if (found := skew(np.arcsinh(quantiles / trial))) < best:
            best, bend = 0.9 * found, float(trial)
    return bend


class _Number(NamedTuple):
    """One number's models in one fold."""

    slopes: Floats
    intercept: float
    effects: Effects
    means: BoostedTrees
    usual_log_spread: float
    log_spreads: BoostedTrees


def fit_cell_model(sample: Sample, n_jobs: int | None) -> CellModel:
    training = _Training(sample)
    layout, coder, classes = sample.layout, training.coder, training.classes()
    with serial_blas():
        numbers = map_threads(training.fit_number, range(layout.n_numbers), n_jobs)
    levels = map_threads(lambda found: training.fit_level(*found), classes, n_jobs)
    linear, width = [training.linear_inputs(j) for j in range(len(numbers))], len(training.codes)
    folds = []
    for fold in range(FOLDS):
        mine = [models[fold] for models, _ in numbers]
        folds.append(
            FoldModels(
                _links(linear, [model.slopes for model in mine]),
                np.array([model.intercept for model in mine]),
                join_effects([model.effects for model in mine], layout),
                BoostedTrees.stack([model.means for model in mine], width),
                np.array([model.usual_log_spread for model in mine]),
                BoostedTrees.stack([model.log_spreads for model in mine], width),
                BoostedTrees.stack([models[fold] for models, _ in levels], width),
            )
        )
    reliance = np.zeros((layout.width, layout.width))
    reliance[: len(numbers)] = np.reshape([found for _, found in numbers], (-1, layout.width))
    for (column, *_), (_, found) in zip(classes, levels, strict=True):
        reliance[column] += found
    shares = reliance[len(numbers) :]
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-12)
    ranked = [np.argsort(-row, kind="stable")[: np.count_nonzero(row)] for row in reliance]
    columns, codes, class_shares = np.reshape(classes, (-1, 3)).T
    model = CellModel(
        coder,
        tuple(folds),
        _links(ranked, [row[order] for row, order in zip(reliance, ranked, strict=True)]),
        untried=(np.arange(layout.width) < layout.n_judged)
        / (1 + (training.codes[: layout.width] == 0).sum(axis=1) / 20),
        class_columns=columns.astype(np.int64),
        class_levels=codes.astype(np.int64),
        class_shares=class_shares.copy(),
        piles=np.full(layout.width, np.nan),
        tails=np.full((2, layout.width), np.inf),
        reaches=np.zeros((2, len(numbers))),
        second_weight=_SECOND_WEIGHT,
        cut=1.0,
    )
    return _calibrated(model, sample, training, n_jobs)


def _links(columns: list[Indices], weights: list[Floats]) -> Links:
    shape = len(columns), max(map(len, columns), default=0)
    links = Links(np.zeros(shape, np.int64), np.zeros(shape))
    for j, (mine, values) in enumerate(zip(columns, weights, strict=True)):
        links.columns[j, : len(mine)], links.weights[j, : len(mine)] = mine, values
    return links


class _Training:
    def __init__(self, sample: Sample) -> None:
        self.layout, self.groups = sample.layout, sample.groups
        self.coder = _fit_coder(sample)
        self.cells = self.coder.cells(sample.rows)
        self.filled, self.codes = self.coder.filled(self.cells), self.coder.codes(self.cells)
        layout, self.folds = self.layout, sample.folds
        self.learnt = [sample.learnt(fold) for fold in range(FOLDS)]
        self.is_category = np.append(layout.level_counts > 0, np.zeros(layout.n_numbers, bool))
        judged, by = slice(layout.n_judged), np.arange(layout.n_judged, layout.width)
        chosen = choose_inputs(self.filled, self.codes[judged], self.is_category[judged])
        # A column that nearly always holds one value shows only chance relations.
        self.varies = np.array(
            [
                _rows_off_mode(column) >= _FEWEST_OTHERS * min(1, len(sample) / 100)
                for column in self.cells
            ]
        )
        self.inputs = [
            np.append(mine[self.varies[mine]], by) if self.varies[j] else by[:0]
            for j, mine in enumerate(chosen)
        ]

    def linear_inputs(self, column: int) -> Indices:
        return self.inputs[column][self.inputs[column] < self.layout.n_numbers]

    def classes(self) -> list[tuple[int, int, float]]:
        """List the commonest levels of each category that has inputs, with their shares."""
        classes = []
        for j in range(self.layout.n_numbers, self.layout.n_judged):
            known = self.cells[j, self.cells[j] == self.cells[j]]
            shares = np.bincount(known.astype(np.int64)) / max(len(known), 1)
            common = np.argsort(-shares, kind="stable")[:_CLASSES]
            common = common[(shares[common] >= _CLASS_SHARE) & (shares[common] < 1)]
            classes += [(j, level, shares[level]) for level in common if len(self.inputs[j])]
        return classes

    def fit_level(self, j: int, level: int, share: float) -> tuple[list[BoostedTrees], Floats]:
        models, reliance = [], np.zeros(self.layout.width)
        for learnt in self.learnt:
            rows = learnt[self.cells[j, learnt] == self.cells[j, learnt]]
            problem = rows, 1.0 * (self.cells[j, rows] == level), np.log(share / (1 - share))
            trees, gains = BoostedTrees.fit(
                self.codes, self.is_category, self.inputs[j], *problem, _LEVELS
            )
            models.append(trees)
            reliance[self.inputs[j]] += gains
        return models, reliance

    def fit_number(self, j: int) -> tuple[list[_Number], Floats]:
        """Give each fold's models, and the variance that each column accounts for."""
        layout, values, known = self.layout, self.filled[j], self.cells[j] == self.cells[j]
        linear, inputs = self.linear_inputs(j), np.append(self.inputs[j], self.layout.width + j)
        # The trees of this column read few others, and its own prediction is the last.
        codes, is_category, own = (
            self.codes[inputs],
            self.is_category[inputs],
            np.arange(len(inputs)),
        )
        design = np.vstack([self.filled[linear], np.ones(len(values))])
        # A row that lies far out in an input would pull the line to itself.
        leverage = known / (1 + (abs(self.filled[[j, *linear]]).max(axis=0) / 4) ** 4)
        weights, ridge, effects = leverage, 1.0, Effects(layout, self.groups)
        for _ in range(4):
            left = values - _regress(design, values, weights, ridge, effects)[1]
            weights, usual = robust_weights(left, leverage)
            ridge = 3 * usual**2
        parts, guesses, reliance = [], np.empty(len(values)), np.zeros(layout.width)
        for fold, learnt in enumerate(self.learnt):
            mine, effects = np.zeros(len(values)), Effects(layout, self.groups)
            mine[learnt], rows = weights[learnt], learnt[known[learnt]]
            for _ in range(4 if layout.n_by else 1):
                slopes, trend = _regress(design, values, mine, ridge, effects)
            codes[-1] = self.coder.guess_codes(trend)
            tried = own if len(own) > 1 else own[:0]
            means, gains = BoostedTrees.fit(
                codes, is_category, tried, rows, values[rows], trend[rows], _MEANS
            )
            scored = np.flatnonzero(self.folds == fold)
            guesses[scored] = means.add_to(trend[None, scored], codes.take(scored, axis=1))[0]
            parts.append((slopes[:-1], float(slopes[-1]), effects, means.within(inputs)))
            reliance[linear] += slopes[:-1] ** 2
            reliance[inputs[tried[:-1]]] += gains[:-1] / max(len(rows), 1)
            reliance[layout.n_judged :] += effects.shifts[self.groups].var(axis=1)
        # Rows differ in how exact they are, which residuals out of fold show.
        sizes, codes[-1] = abs(values - guesses) + _LEAST_SPREAD, self.coder.guess_codes(guesses)
        usual = np.log(robust_weights(sizes, known * 1.0)[1] * (1 + 4 / max(known.sum(), 1)))
        models = []
        for part, learnt in zip(parts, self.learnt, strict=True):
            rows = learnt[known[learnt]]
            trees = BoostedTrees.fit(codes, is_category, tried, rows, sizes[rows], usual, _SPREADS)[
                0
            ]
            models.append(_Number(*part, usual, trees.within(inputs)))
        reliance /= FOLDS
        return models, reliance * (reliance > 0.05 * np.exp(2 * usual))


def _rows_off_mode(cells: Floats) -> int:
    counts = np.unique(cells[cells == cells], return_counts=True)[1]
    return int(counts.sum() - counts.max(initial=0))


def _regress(
    design: Floats, values: Floats, weights: Floats, ridge: float, effects: Effects
) -> tuple[Floats, Floats]:
    """Take one round of ridge regression and of group effects. Give the slopes and the fit."""
    weighted = design * weights
    gram = weighted @ design.T
    # With few rows for their number, slopes are mostly chance.
    crowding = (_ROWS_PER_SLOPE * (len(design) - 1) / (weights.sum() + 1)) ** 2
    penalty = np.append(np.full(len(design) - 1, ridge * (1 + crowding)), 1e-9)
    gram += np.diag(penalty + 1e-9 * gram.diagonal())
    slopes = np.linalg.solve(gram, weighted @ (values - effects.fitted))
    trend = slopes @ design
    effects.update(values - trend, weights)
    return np.asarray(slopes, np.float64), trend + effects.fitted


def _fit_coder(sample: Sample) -> CellCoder:
    layout, embedding = sample.layout, even_scales(sample)
    numbers = embedding.transform(sample.rows)[:, : layout.n_numbers]
    middles = robust_scale(numbers)[0]
    numbers = numbers - middles
    level_bins = [np.empty(0, np.uint8)]
    for j in range(layout.n_numbers, layout.width):
        codes = sample.rows[:, j]
        counts = np.bincount(
            codes[codes == codes].astype(int), minlength=layout.level_counts[j] + 1
        )
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        level_bins.append(np.where((counts > 1) & (ranks < 255), ranks + 1, 0).astype(np.uint8))
    return CellCoder(
        embedding,
        middles,
        Imputer.fit(numbers) if layout.n_numbers else None,
        Bins.fit(numbers.T.copy(), _EDGES),
        layout.level_counts[layout.n_numbers :],
        np.concatenate(level_bins),
        _EDGES + 1,
        _GUESS_STEP,
    )


def _calibrated(
    model: CellModel, sample: Sample, training: _Training, n_jobs: int | None
) -> CellModel:
    """Measure each column's tail, and set the cut, on rows that the models did not learn from."""
    layout, groups, cells = sample.layout, sample.groups, training.cells
    misfits, residuals = np.empty(cells.shape), np.empty((layout.n_numbers, len(sample)))

    def measure(fold: int) -> None:
        mine = cells.take(rows := sample.scored(fold), axis=1)
        expected = model.expect(mine, groups[:, rows], fold)
        misfits[:, rows] = model.misfits(mine, expected)
        residuals[:, rows] = (mine[: layout.n_numbers] - expected.values) / expected.spreads

    with np.errstate(all="ignore"):
        map_threads(measure, range(FOLDS), n_jobs)
    for j in np.flatnonzero(training.varies[: layout.n_judged]):
        known, is_number = cells[j] == cells[j], j < layout.n_numbers
        values, counts = np.unique(cells[j, known], return_counts=True)
        least = _LEAST_TAIL if is_number else _LEAST_LEVEL_TAIL
        model.tails[:, j] = _tail(misfits[j, known], least)
        if is_number and counts.max() > max(_PILE_SHARE * known.sum(), 3):
            # If most rows have no toll, any toll is unexpected. Only the other tolls can judge it.
            model.piles[j] = values[counts.argmax()]
            piled = cells[j] == model.piles[j]
            off, on = (
                _tail(misfits[j, rows], least) * (1 + _FEWEST_OTHERS / rows.sum())
                for rows in (known & ~piled, piled)
            )
            on = max(on, off) if counts.max() > known.sum() / 2 else on  # Nor is its lack an error.
            model.tails[:, j] = np.maximum(model.tails[:, j], [off, on])
    surprises = model.in_tails(cells, misfits)
    evidence = model.evidence(surprises)[sample.unpiled()]
    middle, high = np.quantile(evidence, [0.5, 0.95])
    cut = max(_LEAST_CUT, high + _CUT_REACH * (high - middle))
    for j in np.flatnonzero(training.varies[: layout.n_numbers]):
        sound = residuals[j, (cells[j] == cells[j]) & (surprises[j] < _SOUND)]
        model.reaches[:, j] = np.quantile(sound, _RANGE, method="weibull")
    model.reaches[:] = (
        np.minimum(model.reaches[0], -_LEAST_REACH),
        np.maximum(model.reaches[1], _LEAST_REACH),
    )
    return replace(model, cut=float(cut * sample.caution))


def _tail(misfits: Floats, least: float) -> float:
    """Give the geometric mean of two quantiles, so that a few percent of errors hide no others."""
    ends = np.quantile(misfits, _TAIL, method="lower")
    return float(np.sqrt(np.maximum(ends, least).prod()))
