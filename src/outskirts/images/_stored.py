"""The classes of this package that a model file may hold."""

# ruff: noqa: E402

from outskirts.images import require_extra

require_extra()

from outskirts.images._album import Album
from outskirts.images._bank import PatchBank
from outskirts.images._detector import ImageDetector
from outskirts.images._source import Conversion
from outskirts.images._svdd import MomentumSVDD
from outskirts.images._transformation import TransformationNet

STORED = (ImageDetector, MomentumSVDD, TransformationNet, Album, Conversion, PatchBank)
