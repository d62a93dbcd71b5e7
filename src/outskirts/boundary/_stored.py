"""The classes of this package that a model file may hold."""

from outskirts.boundary._alpha import AlphaShape
from outskirts.boundary._background_base import BackgroundBase
from outskirts.boundary._base import Base
from outskirts.boundary._classifier import BasePointClassifier
from outskirts.boundary._hull import Hull
from outskirts.boundary._ibbe import IBBE
from outskirts.boundary._plan import Plan
from outskirts.boundary._regions import CarvedHull, Hulls, Region
from outskirts.boundary._sketch import Sketch
from outskirts.boundary._space import Space

STORED = (
    AlphaShape,
    BackgroundBase,
    Base,
    BasePointClassifier,
    CarvedHull,
    Hull,
    Hulls,
    IBBE,
    Plan,
    Region,
    Sketch,
    Space,
)
