"""From several models' class scores to probabilities."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.schema import Predictor, Range, Shape

_NO_OVERFLOW = Range(above=-1e30, below=1e30)


class Blend(Predictor):
    """A softmax of the members' class scores, with one slope a member and one offset a class."""

    slopes: Annotated[Floats, Shape("members"), _NO_OVERFLOW]
    offsets: Annotated[Floats, Shape("classes"), _NO_OVERFLOW]
    shares: Annotated[Floats, Shape("members")]  # Each member's part, for people to read.

    @property
    def n_classes(self) -> int:
        return len(self.offsets)

    def probabilities(self, scores: Floats) -> Floats:
        """Take scores by member, row and class. Last members whose slope is 0 may be left out."""
        logits = sum(slope * member.T for slope, member in zip(self.slopes, scores, strict=False))
        logits = np.add(logits, self.offsets[:, None], order="C")
        odds = np.exp(logits - logits.max(axis=0))
        return (odds / odds.sum(axis=0)).T
