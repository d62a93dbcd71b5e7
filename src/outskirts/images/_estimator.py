"""What the three detectors share: reading the good images, the threshold, and scoring in pieces."""

import hashlib
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from outskirts._core import progress
from outskirts._core.arrays import Floats, Indices
from outskirts._core.calibration import alarm_threshold
from outskirts._core.detector import OutlierDetector
from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts._core.schema import ANY_FLOAT, Rule, Shape
from outskirts._core.validation import draw_seed, require_share
from outskirts.images._runtime import Runtime
from outskirts.images._source import Images, Pixels
from outskirts.predictors import Conversion, Model

Result = TypeVar("Result")

FEWEST_IMAGES = 4
_TASKS_PER_THREAD = 8  # Between two reports of progress.


class ImageEstimator(Model, OutlierDetector):
    false_alarm_rate: float
    device: str
    precision: str
    random_state: Any
    n_jobs: int | None

    conversion_: Conversion
    fitted_indices_: Annotated[Indices, Shape("fitted")]
    outlier_scores_: Annotated[Floats, Shape("fitted"), ANY_FLOAT]
    calibration_scores_: Annotated[Floats, Shape("held out")]
    offset_: Annotated[float, Rule(lambda model: model._rate())]  # Summaries quote the rate.

    def fit(self, X: Any, y: None = None) -> Self:
        """Learn from good images: a uint8 array, a list of images or paths, or a folder."""
        rate = self._rate()
        runtime, seed = self._runtime(), draw_seed(self.random_state)
        images = Images.of(X)
        conversion, most = self._plan(images.survey(), runtime)
        sample = spread_sample(len(images), most, seed)
        indices, copy_of, pixels = _read_distinct(images, sample, conversion, runtime)
        self.__dict__.pop("offset_", None)  # A failed fit must not leave half of the last one.
        self.conversion_ = conversion
        scores, unseen = self._learn(pixels, runtime, np.random.default_rng(seed))
        self.fitted_indices_ = indices
        self.outlier_scores_ = scores[copy_of]
        self.calibration_scores_ = scores[unseen]
        self.offset_ = -alarm_threshold(self.calibration_scores_, rate)
        images.warn_of_skips()
        return self

    def score_samples(self, X: Any) -> Floats:
        """Give each image's score: higher is more normal, and NaN is an unreadable file."""
        check_is_fitted(self)
        images = Images.of(X)
        scores = np.fromiter(self._scores(images), np.float64, len(images))
        images.require_some()
        images.warn_of_skips()
        return -scores

    def predict(self, X: Any) -> Indices:
        """Give 1 for each normal image, and -1 for an outlier or a file that cannot be read."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def fit_predict(self, X: Any, y: None = None, **fit_params: object) -> Indices:
        images = Images.of(X)
        labels = super().fit_predict(images)  # type: ignore[arg-type]
        return labels if len(labels) == len(images) else self.predict(images)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "offset_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def _rate(self) -> float:
        return require_share("false_alarm_rate", self.false_alarm_rate, most=0.5)

    def _runtime(self) -> Runtime:
        return Runtime.choose(self.device, self.precision, self.n_jobs)

    def _plan(self, usual: Conversion, runtime: Runtime) -> tuple[Conversion, int]:
        """Check the settings, and give the network's input and the most images to learn from."""
        raise NotImplementedError

    def _learn(
        self, pixels: Pixels, runtime: Runtime, rng: np.random.Generator
    ) -> tuple[Floats, Indices]:
        """Give each good image's outlier score, and which ones scored as a new image would."""
        raise NotImplementedError

    def _scores(self, images: Images) -> Iterator[float]:
        raise NotImplementedError


def in_pieces(
    task: Callable[[int], Result], count: int, runtime: Runtime, doing: str
) -> Iterator[Result]:
    """Yield `task(0)`, `task(1)` and so on, computed on threads with only a few in memory."""
    stride = _TASKS_PER_THREAD * runtime.threads
    for start in range(0, count, stride):
        progress.step(f"{doing}: {start / count:.0%}")
        yield from runtime.map(task, range(start, min(start + stride, count)))


def fingerprint(pixels: Pixels) -> int:
    digest = hashlib.sha256(pixels.tobytes()).digest()
    return int.from_bytes(digest[:8], "little", signed=True)


def _read_distinct(
    images: Images, sample: Indices, conversion: Conversion, runtime: Runtime
) -> tuple[Indices, Indices, Pixels]:
    """Give the readable images' positions, which distinct image each is, and the distinct ones.

    An image with a twin would score as perfectly normal, and pull the threshold down.
    """

    def read(position: int) -> Pixels | None:
        return images.read(int(sample[position]), conversion)

    distinct = np.empty((len(sample), conversion.height, conversion.width, 3), np.uint8)
    rows: dict[int, int] = {}
    copy_of = {}
    for index, pixels in zip(sample, in_pieces(read, len(sample), runtime, "Reading"), strict=True):
        if pixels is not None:
            copy_of[index] = rows.setdefault(fingerprint(pixels), len(rows))
            distinct[copy_of[index]] = pixels
    if len(rows) < FEWEST_IMAGES:
        raise InputError(
            f"At least {FEWEST_IMAGES} different good images are needed, and there are {len(rows)}."
        )
    return np.array(list(copy_of)), np.array(list(copy_of.values())), distinct[: len(rows)]
