from ._detector import SeriesDetector as SeriesDetector
