"""What a user would chain today to get a table's boundary."""

import numpy as np
from scipy.spatial import Delaunay
from sklearn.ensemble import IsolationForest


def usual_pipeline(points, radius):
    """Drop the forest's outliers, then keep the vertices of the hull and of wide simplices."""
    kept = points[IsolationForest(n_jobs=-1, random_state=0).fit_predict(points) == 1]
    mesh = Delaunay(kept)
    lift = mesh.equations[:, -2:-1] * mesh.paraboloid_scale
    centres = mesh.equations[:, :-2] / (-2 * lift)
    wide = np.linalg.norm(centres - kept[mesh.simplices[:, 0]], axis=1) >= radius
    return kept[np.union1d(mesh.simplices[wide], mesh.convex_hull)]
