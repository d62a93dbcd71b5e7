"""Model files: old ones open, and damaged ones give an error."""

import contextlib
import copy
import json
import pickle
import warnings

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose

from outskirts import InputError, load, save
from outskirts.persist import FORMAT_VERSION
from outskirts.persist._file import _digest
from tests.golden.make import FOLDER, answers, fitted, table_estimators

CURRENT = FOLDER / f"format{FORMAT_VERSION}"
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
    header["sha256"] = _digest({"model": header["model"], "notes": header["notes"]}, arrays)
    safetensors.numpy.save_file(arrays, path, {"outskirts": json.dumps(header)})
    return path


@pytest.mark.parametrize("name", table_estimators())
def test_a_saved_or_pickled_model_answers_alike(name, tmp_path):
    model = fitted(name)
    save(model, tmp_path / "model")
    assert answers(load(tmp_path / "model"), name) == answers(model, name)
    assert answers(pickle.loads(pickle.dumps(model)), name) == answers(model, name)
    assert (CURRENT / f"{name}.model").exists(), "run python -m tests.golden.make"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("format*/*.model")), ids=lambda path: path.stem)
def test_a_golden_file_answers_as_it_did(path):
    found = answers(load(path), path.stem)
    for method, expected in json.loads(path.with_suffix(".json").read_text()).items():
        assert_allclose(found[method], expected, rtol=1e-5, atol=1e-6)


def test_a_newer_format_says_to_upgrade(tmp_path):
    header, arrays = parts(CURRENT / "IBBE.model")
    with pytest.raises(InputError, match="newer"):
        load(write(tmp_path / "model", header | {"format_version": FORMAT_VERSION + 1}, arrays))


def test_only_registered_classes_are_built(tmp_path):
    header, arrays = parts(CURRENT / "IBBE.model")
    header["model"]["class"] = "pathlib.Path"
    with pytest.raises(InputError, match="does not know"):
        load(write(tmp_path / "model", header, arrays))


def test_damaged_bytes_are_noticed(tmp_path):
    whole, rng = (CURRENT / "BackgroundBase-shape.model").read_bytes(), np.random.default_rng(0)
    for place in rng.integers(len(whole), size=150).tolist():
        flipped = whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :]
        for damaged in whole[:place], flipped:
            (tmp_path / "model").write_bytes(damaged)
            with pytest.raises(InputError, match="model"):
                load(tmp_path / "model")


def _slots(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(value, dict | list):
            yield from _slots(value)


@pytest.mark.parametrize("path", sorted(CURRENT.glob("*.model")), ids=lambda path: path.stem)
def test_a_forged_file_never_reaches_a_kernel_unchecked(path, tmp_path):
    rng, original = np.random.default_rng(0), parts(path)
    refused = 0
    for _ in range(60):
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
            model = load(write(tmp_path / "model", header, arrays))
        except InputError:
            refused += 1
            continue
        # A wrong setting may still raise when used. A crash or a hang would end the test run.
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            answers(model, path.stem)
    assert refused >= 10
