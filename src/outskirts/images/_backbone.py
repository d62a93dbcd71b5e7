"""A frozen pretrained network, by name or from a folder, and the features that it gives."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch.nn import functional

from outskirts._core import progress
from outskirts._core.errors import InputError
from outskirts.images._runtime import Runtime
from outskirts.images._source import Pixels
from outskirts.predictors import FeatureExtraction

_WEIGHTS, _CONFIG, _PREPROCESSOR = "model.safetensors", "config.json", "preprocessor_config.json"
_KINDS = ("dinov2", "vit", "resnet")


@dataclass(frozen=True)
class Backbone:
    network: Any
    extraction: FeatureExtraction
    mean: torch.Tensor
    spread: torch.Tensor
    revision: str | None  # The commit on the hub, unless it came from a folder.
    sha256: str

    @property
    def stride(self) -> int:
        """Give the side of a patch, in pixels."""
        return getattr(self.network.config, "patch_size", self.extraction.resnet_stride)

    def features(self, pixels: Pixels) -> tuple[torch.Tensor, torch.Tensor]:
        """Describe one image: as a whole, by a unit vector, and as (rows, columns, features)."""
        network, kind = self.network, self.network.config.model_type
        colours = (torch.from_numpy(pixels).to(self.mean.device) / 255 - self.mean) / self.spread
        batch = colours[None].permute(0, 3, 1, 2).to(network.dtype)
        settings = {"interpolate_pos_encoding": True} if kind == "vit" else {}
        layers = network(batch, output_hidden_states=True, **settings).hidden_states
        grid = len(pixels) // self.stride, pixels.shape[1] // self.stride
        if kind == "resnet":
            whole = layers[-1].float().mean((0, 2, 3))
            stages = [functional.adaptive_avg_pool2d(x.float(), grid) for x in layers[-3:-1]]
            patches = torch.cat(stages, 1)[0].permute(1, 2, 0)
        else:
            # The last layer knows what things are, and an earlier one how their surface looks.
            depth = int(len(layers) * self.extraction.early_layer)
            early, last = (network.layernorm(layers[i])[0].float() for i in (depth, -1))
            whole, patches = last[0], (early + last)[1:].unflatten(0, grid)
        return functional.normalize(whole, dim=0), patches


def load_backbone(
    name: str, extraction: FeatureExtraction, runtime: Runtime, revision: str | None = None
) -> Backbone:
    progress.step(f"Loading {name}")
    local = Path(name).is_dir()
    folder = Path(name).resolve() if local else _downloaded(name, revision)
    if not all((folder / file).is_file() for file in (_CONFIG, _WEIGHTS)):
        raise InputError(f"The backbone {name} must hold {_CONFIG} and {_WEIGHTS}.")
    changed = (folder / _WEIGHTS).stat().st_mtime_ns
    commit = None if local else folder.name
    try:
        return _load(folder, changed, commit, extraction, runtime.device, runtime.dtype)
    except (SafetensorError, RuntimeError, ValueError) as error:
        raise InputError(f"The backbone {name} cannot be used: {error}") from error


def _downloaded(name: str, revision: str | None) -> Path:
    """Give the folder in Hugging Face's cache. The network is used only if it is not yet there."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    files = [_CONFIG, _WEIGHTS, _PREPROCESSOR]
    try:
        cached = [try_to_load_from_cache(name, file, revision=revision) for file in files]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        progress.note(f"Downloading {name} from huggingface.co, once.")
        with _quietly():
            return Path(snapshot_download(name, revision=revision, allow_patterns=files))
    except Exception as error:  # The client's errors have no common base.
        raise InputError(
            f"The backbone {name} is not a folder, and could not be downloaded from huggingface.co "
            f"({type(error).__name__}). Without a network, give a folder that holds a copy."
        ) from error


@lru_cache(maxsize=1)
def _load(
    folder: Path,
    changed: int,
    revision: str | None,
    extraction: FeatureExtraction,
    device: torch.device,
    dtype: torch.dtype,
) -> Backbone:
    from transformers import AutoModel

    kind = json.loads((folder / _CONFIG).read_text("utf-8")).get("model_type")
    if kind not in _KINDS:
        raise InputError(f"its model_type is {kind!r}, not one of {', '.join(_KINDS)}.")
    with _quietly():
        network, loading = AutoModel.from_pretrained(
            folder,
            dtype=dtype,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    # Missing weights would be filled with random ones. The pooler's output is never used.
    if any(not key.startswith("pooler.") for key in loading["missing_keys"]):
        raise InputError("some of its weights are missing.")
    usual = {"image_mean": extraction.image_mean, "image_std": extraction.image_std}
    colours = dict(usual)
    if (folder / _PREPROCESSOR).is_file():
        colours |= json.loads((folder / _PREPROCESSOR).read_text("utf-8"))
    mean, spread = (torch.tensor(colours[key], device=device) for key in usual)
    with (folder / _WEIGHTS).open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return Backbone(network.to(device).eval(), extraction, mean, spread, revision, sha256)


@contextmanager
def _quietly() -> Iterator[None]:
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
