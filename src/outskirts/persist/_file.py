"""One safetensors file per model: arrays, and a JSON header. Opening one runs no code."""

import copy
import hashlib
import json
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from outskirts import __version__
from outskirts._core.errors import InputError
from outskirts._core.files import atomic_path
from outskirts.persist import format1
from outskirts.persist._tree import is_fitted, pack, unpack
from outskirts.predictors import Model, ModelCard

FORMAT_VERSION = 2

# What a header of the wrong shape can raise on its way through `unpack` and the checks.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted model to a file, whole or not at all.

    Parameters
    ----------
    model : estimator
        A fitted outskirts estimator, or one that `load` gave.
    path : str or path-like
        The file to write. It holds no pickle, but may hold some of the training rows.

    Examples
    --------
    >>> from outskirts import KNN, load, save
    >>> save(KNN(1).fit([[0], [1], [3]]), "knn.model")
    >>> load("knn.model").score_samples([[7]])
    array([-4.])
    """
    if not isinstance(model, Model):
        raise InputError(f"A {type(model).__name__} cannot be stored in a model file.")
    if not is_fitted(model):
        raise InputError(f"This {type(model).__name__} is not fitted yet. Call fit before save.")
    model = copy.copy(model)
    model.card_ = replace(getattr(model, "card_", ModelCard()), release=__version__)
    arrays: dict[str, NDArray] = {}
    contents = {"model": pack(model, arrays)}
    header = {"format_version": FORMAT_VERSION, "sha256": _digest(contents, arrays), **contents}
    with atomic_path(Path(path)) as temporary:
        # Several metadata entries would be written in a random order, and reruns would differ.
        temporary.write_bytes(safetensors.numpy.save(arrays, {"outskirts": json.dumps(header)}))


def load(path: str | PathLike[str]) -> Any:
    """Read a model that `save` or a command's `--save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path-like
        The model file. Everything in it is checked, and opening it runs no code.

    Returns
    -------
    estimator
        The fitted model. Its `card_` says which release wrote it, and how columns were read.

    Raises
    ------
    InputError
        If the file is damaged, is not a model, or comes from a newer release.

    Examples
    --------
    >>> from outskirts import KNN, load, save
    >>> save(KNN(1).fit([[0], [1], [3]]), "knn.model")
    >>> load("knn.model")
    KNN(n_neighbors=1)
    """
    Path(path).open("rb").close()  # safetensors' own errors for this do not name the cause.
    try:
        with safetensors.safe_open(str(path), framework="np") as file:
            contents = json.loads(file.metadata()["outskirts"])
            found, checksum = int(contents.pop("format_version")), contents.pop("sha256")
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, *_MALFORMED) as error:
        raise InputError(f"{path} is not an outskirts model, or is damaged.") from error
    if found > FORMAT_VERSION:
        raise InputError(
            f"{path} was saved by a newer outskirts (format {found}; this one reads up to "
            f"{FORMAT_VERSION}). Upgrade outskirts to open it."
        )
    try:
        if checksum != _digest(contents, arrays) or found < 1:
            raise InputError("its checksum is wrong")
        model = format1.read(contents, arrays) if found == 1 else unpack(contents["model"], arrays)
        if not (isinstance(model, Model) and is_fitted(model) and hasattr(model, "card_")):
            raise InputError("it holds no fitted model")
    except _MALFORMED as error:
        raise InputError(f"{path} is damaged and cannot be used: {error}.") from error
    return model


def _digest(contents: dict[str, Any], arrays: dict[str, NDArray]) -> str:
    digest = hashlib.sha256(json.dumps(contents).encode())
    for key, array in sorted(arrays.items()):
        digest.update(f"{key}{array.dtype}{array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()
