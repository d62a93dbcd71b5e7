"""Latitude and longitude."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from sklearn.metrics.pairwise import haversine_distances

from outskirts import BackgroundBase, InputError, load, save

EARTH = 6371.0088


def disc(latitude, longitude, kilometres, size=3000, seed=0):
    """Draw places evenly within a distance of a centre."""
    rng = np.random.default_rng(seed)
    up, turns = rng.uniform(np.cos(kilometres / EARTH), 1, size), rng.uniform(0, 2 * np.pi, size)
    ring = np.sqrt(1 - up**2)
    turn = Rotation.from_euler("yz", [90 - latitude, longitude], degrees=True)
    x, y, z = turn.apply(np.column_stack([ring * np.cos(turns), ring * np.sin(turns), up])).T
    return pd.DataFrame({"lat": np.degrees(np.arcsin(z)), "lon": np.degrees(np.arctan2(y, x))})


def polygon_of(model):
    polygon = shapely.geometry.shape(model.to_geojson())
    assert polygon.is_valid and shapely.box(-180, -90, 180, 90).covers(polygon)
    assert all(part.exterior.is_ccw for part in polygon.geoms)
    return polygon


@pytest.mark.parametrize(
    ("centre", "kilometres", "pieces"),
    [
        ((48, 11), 5, 1),
        ((70, 25), 300, 1),
        ((-17, 180), 400, 2),
        ((88, 0), 900, 1),
        ((-89, 9), 900, 1),
        ((10, 20), 12_000, 1),
    ],
)
@pytest.mark.parametrize("order", [["lat", "lon"], ["lon", "lat"]])
def test_a_disc_anywhere_on_the_globe(centre, kilometres, pieces, order):
    model = BackgroundBase().fit(disc(*centre, kilometres)[order])
    area = 2 * np.pi * EARTH**2 * (1 - np.cos(kilometres / EARTH))
    assert model.volume_ == pytest.approx(area, rel=0.03) and model.n_outliers_ == 0
    polygon, probes = polygon_of(model), disc(*centre, 1.2 * kilometres, seed=1)
    inside = model.contains(probes[order])
    assert len(polygon.geoms) == pieces
    assert (shapely.contains_xy(polygon, probes.lon, probes.lat) == inside).mean() > 0.998
    beyond = (
        EARTH * haversine_distances(np.radians(probes), np.radians([centre]))[:, 0] - kilometres
    )
    assert_allclose(
        -model.score_samples(probes[order])[~inside], beyond[~inside], atol=0.04 * kilometres
    )


def test_a_radius_is_the_same_length_on_every_continent(tmp_path):
    def two_towns(latitude, longitude, apart):
        return [disc(latitude + north, longitude, 20, 300) for north in (0, (apart + 40) / 111.2)]

    centres = (0, 10), (65, -150), (-35, 149)
    for apart, bridged in (40, True), (80, False):
        places = pd.concat([town for centre in centres for town in two_towns(*centre, apart)])
        save(BackgroundBase("30km").fit(places), tmp_path / "model")
        between = pd.DataFrame(
            [(a + (apart + 40) / 222.4, b) for a, b in centres], columns=["lat", "lon"]
        )
        assert load(tmp_path / "model").contains(between).tolist() == [bridged] * 3
        assert load(tmp_path / "model").radius_ == pytest.approx(30)


def test_failed_fixes_and_impossible_places_are_removed():
    places = disc(52, 13, 30).round(5)
    places.iloc[:90], places.iloc[90] = 0, (999, 999)
    model = BackgroundBase().fit(places)
    assert model.outlier_indices_.tolist() == list(range(91))
    reasons = model.reasons(pd.DataFrame({"lat": [53, 412], "lon": [13, 13]}))
    assert reasons[0].endswith("km north of the region") and "not a latitude" in reasons[1]


def test_a_cloud_on_the_180th_meridian_with_more_columns():
    places = disc(-17, 180, 400).assign(depth=np.random.default_rng(1).uniform(0, 600, 3000))
    probes = pd.DataFrame({"lat": -17, "lon": [179.99, -179.99, 0, 170], "depth": 300})
    assert BackgroundBase().fit(places).contains(probes).tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    ("names", "settings", "is_map"),
    [
        (["Latitude", "Longitude"], {}, True),
        (["pickupLat", "pickup_lng"], {}, True),
        (["Lat (°N)", "Long (°E)"], {}, True),
        (["start_lat", "end_lon"], {}, False),
        (["latency", "longevity"], {}, False),
        (["lat", "lon"], {"geographic": False}, False),
        (["y", "x"], {"geographic": ("y", "x")}, True),
        (["lat", "lon"], {"radius": 0.5}, True),
    ],
)
def test_which_columns_make_a_map(names, settings, is_map):
    model = BackgroundBase(**settings).fit(disc(50, 10, 100, 500).set_axis(names, axis=1))
    assert shapely.geometry.shape(model.to_geojson()).centroid.x == pytest.approx(
        10 if is_map else 50, abs=1
    )
    assert (model.volume_ > 1000) == is_map


def test_names_alone_do_not_make_metres_degrees():
    places = disc(50, 10, 100, 500) * 1e5
    assert BackgroundBase().fit(places).sketch.plan.chart is None
    with pytest.raises(InputError, match="latitude and a longitude"):
        BackgroundBase("30km").fit(places)


def test_the_command(run_cli, open_report):
    pd.concat([disc(-17, 180, 400), disc(-41, 173, 40, 40)]).set_axis(["y", "x"], axis=1).to_csv(
        "in.csv", index=False
    )
    facts = run_cli(
        "base",
        "in.csv",
        "--map",
        "y,x",
        "--radius",
        "60 km",
        "--shape",
        "out.geojson",
        "--report",
        "page.html",
    )
    (feature,) = json.loads(Path("out.geojson").read_text())["features"]
    assert facts["radius"] == 60 and facts["outliers"] == 0
    assert feature["properties"] == {
        "rows": 3040,
        "base_points": facts["base_points"],
        "coverage": 0.99,
        "area_km2": facts["volume"],
    }
    assert "99% of new normal rows" in open_report("page.html").inner_text("h1")
