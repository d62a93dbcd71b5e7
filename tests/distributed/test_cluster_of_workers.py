"""On a real two-worker cluster, results equal the local ones."""

import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from outskirts import BackgroundBase, Detector, InputError, IsolationForest, save
from tests.optional import needs

needs("distributed")

import dask.array  # noqa: E402
import dask.dataframe  # noqa: E402
from distributed import Client, LocalCluster, WorkerPlugin  # noqa: E402

from outskirts import distributed  # noqa: E402


@pytest.fixture(scope="module")
def client():
    local = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with local, Client(local) as client:
        yield client


class DieOnce(WorkerPlugin):
    """Kills the first worker that starts its third task, with whatever results it holds."""

    def __init__(self, marker):
        self.marker, self.started = marker, 0

    def transition(self, key, start, finish, **details):
        self.started += finish == "executing"
        if self.started == 3 and not self.marker.exists():
            self.marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(params=["healthy", "a worker is killed"])
def cluster(request, client, tmp_path):
    if request.param == "healthy":
        yield client
        return
    client.register_plugin(DieOnce(tmp_path / "killed"), name="die")
    yield client
    assert (tmp_path / "killed").exists()
    client.wait_for_workers(2)
    client.unregister_worker_plugin("die")


def rows(size, width):
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(size=(size, width)), rng.uniform(-20, 20, (50, width))])
    return points[np.argsort(points[:, 0])].round(6)


@pytest.mark.parametrize(("size", "width"), [(230_000, 2), (12_000, 5)])
def test_a_base_equals_the_local_one(cluster, size, width):
    points = rows(size, width)
    local = BackgroundBase().fit(points)
    spread = distributed.fit(BackgroundBase(), dask.array.from_array(points, (size // 11, 1)))
    assert_array_equal(spread.base_indices_, local.base_indices_)
    assert_array_equal(spread.outlier_indices_, local.outlier_indices_)
    assert (spread.exact_, spread.radius_) == (width == 2, local.radius_)
    assert spread.margin_ == pytest.approx(local.margin_)


def test_a_forest_and_its_scores_equal_the_local_ones(cluster):
    frame = pd.DataFrame(rows(120_000, 3), columns=list("abc")).assign(fixed=1.0)
    frame.loc[::9, "b"] = np.nan
    lazy, forest = dask.dataframe.from_pandas(frame, 5), IsolationForest(random_state=0)
    spread = distributed.fit(forest, lazy)
    assert spread.offset_ == forest.fit(frame).offset_
    assert_array_equal(distributed.score(spread, lazy).compute(), forest.score_samples(frame))


def test_a_saved_model_scores_a_mixed_frame(client, tmp_path):
    frame = pd.DataFrame(rows(3000, 2), columns=["a", "b"]).assign(kind=["x", "y"] * 1525)
    lazy = dask.dataframe.from_pandas(frame, 4)
    save(distributed.fit(Detector(random_state=0), lazy), tmp_path / "model")
    flags = distributed.score(tmp_path / "model", lazy, "predict").compute()
    assert_array_equal(flags, Detector(random_state=0).fit_predict(frame))


def test_a_bad_cell_is_named(client):
    points = rows(300_000, 2)
    points[200_001, 1] = np.inf
    with pytest.raises(InputError, match="inf"):
        distributed.fit(BackgroundBase(), dask.array.from_array(points, (100_000, 2)))


def test_commands_write_the_same_files(cluster, run_cli, monkeypatch):
    monkeypatch.setattr("outskirts.tables._table._CHUNK_CELLS", 1)
    pd.DataFrame(rows(25_000, 2), columns=["a", "b"]).to_csv("in.csv", index=False)
    for command in ["base"], ["apply", "model"], ["detect"], ["cluster"]:
        saving = ["--save", "model"] * (command == ["base"])
        run_cli(*command, "in.csv", "-o", "local.csv", *saving)
        run_cli(*command, "in.csv", "-o", "spread.csv", "--scheduler", cluster.scheduler.address)
        assert Path("spread.csv").read_text() == Path("local.csv").read_text()
