"""Model files: old ones open, and damaged ones give an error."""

import copy
import json
import pickle
import pkgutil
import warnings
from importlib import import_module

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose

import outskirts
from outskirts import InputError, load, save
from outskirts.persist import FORMAT_VERSION
from outskirts.persist._file import _digest
from tests.golden.commands import applied, assert_same_answers
from tests.golden.make import FOLDER, answers, fitted, table_estimators

pytestmark = pytest.mark.kernels

GOLDEN = sorted(FOLDER.glob("format*/*.model"))
FITTING = ("boundary", "outliers", "series", "cluster", "imbalance")
ODD_VALUES = [
    None,
    -1,
    0,
    2**40,
    1e300,
    "text",
    [],
    {"tuple": []},
    {"array": "0"},
    {"float": "nan"},
]


def parts(path):
    with safetensors.safe_open(path, framework="np") as file:
        header = json.loads(file.metadata()["outskirts"])
    return header, safetensors.numpy.load_file(path)


def write(path, header, arrays):
    """Write a file whose checksum is right, whatever it holds."""
    header["sha256"] = _digest({k: header[k] for k in ("model", "notes") if k in header}, arrays)
    safetensors.numpy.save_file(arrays, path, {"outskirts": json.dumps(header)})
    return path


def assert_golden_answers(model, path):
    found = answers(model, path.stem)
    for method, expected in json.loads(path.with_suffix(".json").read_text()).items():
        assert_allclose(found[method], expected, rtol=1e-5, atol=1e-6)


golden = pytest.mark.parametrize("path", GOLDEN, ids=lambda path: f"{path.parent.name}-{path.stem}")


@pytest.mark.parametrize("name", table_estimators())
def test_a_saved_or_pickled_model_answers_alike(name, tmp_path):
    model = fitted(name)
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").card_.release == outskirts.__version__
    assert answers(load(tmp_path / "model"), name) == answers(model, name)
    assert answers(pickle.loads(pickle.dumps(model)), name) == answers(model, name)


@golden
def test_a_golden_file_answers_as_it_did_and_saves_again(path, tmp_path):
    assert_golden_answers(load(path), path)
    save(load(path), tmp_path / "model")
    assert_golden_answers(load(tmp_path / "model"), path)


def test_no_fitting_constant_reaches_a_saved_model(monkeypatch):
    changed = 0
    for package in map(import_module, (f"outskirts.{name}" for name in FITTING)):
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            for name, value in list(vars(module := import_module(found.name)).items()):
                if name.isupper() and type(value) in (int, float):
                    monkeypatch.setattr(module, name, 3 * value + 1)
                    changed += 1
    assert changed > 50
    for path in GOLDEN:
        assert_golden_answers(load(path), path)
    for path in FOLDER.glob("format*/commands/*.model"):
        assert_same_answers(applied(path), json.loads(path.with_suffix(".json").read_text()))


@pytest.fixture
def saved(tmp_path):
    save(fitted("BackgroundBase-shape"), tmp_path / "saved")
    return tmp_path / "saved"


def test_a_newer_format_says_to_upgrade(saved):
    header, arrays = parts(saved)
    with pytest.raises(InputError, match="newer"):
        load(write(saved, header | {"format_version": FORMAT_VERSION + 1}, arrays))


@pytest.mark.parametrize("name", ["Path", "read_table", "InputError"])
def test_only_estimators_are_built(saved, name):
    header, arrays = parts(saved)
    header["model"]["estimator"] = name
    with pytest.raises(InputError, match="does not know"):
        load(write(saved, header, arrays))


def test_damaged_bytes_are_noticed(saved):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    for place in rng.integers(len(whole), size=150).tolist():
        flipped = whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :]
        for damaged in whole[:place], flipped:
            saved.write_bytes(damaged)
            with pytest.raises(InputError, match="saved"):
                load(saved)


def _slots(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(value, dict | list):
            yield from _slots(value)


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_forged_file_answers_or_is_refused(path, tmp_path):
    rng, original = np.random.default_rng(0), parts(path)
    refused = 0
    for _ in range(80):
        header, arrays = copy.deepcopy(original)
        if rng.random() < 0.5:
            slots = list(_slots(header["model"]))
            owner, key = slots[rng.integers(len(slots))]
            owner[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        else:
            array = arrays[key := rng.choice(sorted(arrays))]
            wild = np.full(array.shape, rng.choice([-(2**30), 2**30, 0])).astype(array.dtype)
            arrays[key] = [wild, array[:-1], array.ravel()[::2].copy()][rng.integers(3)]
        try:
            with warnings.catch_warnings(action="ignore"):
                answers(load(write(tmp_path / "model", header, arrays)), path.stem)
        except InputError:
            refused += 1
    assert refused >= 10
