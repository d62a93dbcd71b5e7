"""One safetensors file per model: arrays, and a JSON header. Opening one runs no code."""

import hashlib
import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from outskirts._core.errors import InputError
from outskirts._core.files import atomic_path
from outskirts._core.stored import require
from outskirts.persist._tree import pack, unpack
from outskirts.predictors import ColumnSpec, ModelCard

FORMAT_VERSION = 1

# What a header of the wrong shape can raise on its way through `unpack` and the checks.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted outskirts estimator to `path`, whole or not at all."""
    _check_is_fitted(model)
    arrays: dict[str, NDArray] = {}
    tree = {
        "model": pack(model, arrays),
        "notes": pack(asdict(getattr(model, "card_", ModelCard())), arrays),
    }
    header = {"format_version": FORMAT_VERSION, "sha256": _digest(tree, arrays), **tree}
    with atomic_path(Path(path)) as temporary:
        # Several metadata entries would be written in a random order, and reruns would differ.
        temporary.write_bytes(safetensors.numpy.save(arrays, {"outskirts": json.dumps(header)}))


def load(path: str | PathLike[str]) -> Any:
    """Read a model that `save` or a command's `--save` wrote."""
    Path(path).open("rb").close()  # safetensors' own errors for this do not name the cause.
    try:
        with safetensors.safe_open(str(path), framework="np") as file:
            header = json.loads(file.metadata()["outskirts"])
            version = int(header["format_version"])
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, *_MALFORMED) as error:
        raise InputError(f"{path} is not an outskirts model, or is damaged.") from error
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} was saved by a newer outskirts (format {version}; this one reads up to "
            f"{FORMAT_VERSION}). Upgrade outskirts to open it."
        )
    try:
        tree = {"model": header["model"], "notes": header["notes"]}
        require(header["sha256"] == _digest(tree, arrays), "its checksum")
        model, notes = unpack(list(tree.values()), arrays)
        _check_is_fitted(model)
        require(isinstance(notes, dict), "its header")
    except _MALFORMED as error:
        raise InputError(f"{path} is damaged and cannot be used: {error}.") from error
    columns = tuple(ColumnSpec(**c) for c in notes.pop("readings", notes.pop("columns", ())))
    notes = {name: tuple(v) if isinstance(v, list) else v for name, v in notes.items()}
    model.card_ = ModelCard(columns=columns, **notes)
    return model


def _check_is_fitted(model: Any) -> None:
    from sklearn.utils.validation import check_is_fitted  # Slow, and some commands do without.

    check_is_fitted(model)


def _digest(tree: dict[str, Any], arrays: dict[str, NDArray]) -> str:
    digest = hashlib.sha256(json.dumps(tree).encode())
    for key, array in sorted(arrays.items()):
        digest.update(f"{key}{array.dtype}{array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()
