"""The steps of an image job: find the images and their labels, and pass over them once."""

import heapq
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from outskirts import images
from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts._core.files import atomic_path

_GOOD_NAMES = ("good", "ok", "normal")
_PICTURED = 6  # Even pure noise then fits in 5 MB.


@dataclass
class ImageFolder:
    path: Path
    paths: list[Path]
    others: list[Path]  # Files that are not named as images.
    images: Any

    @classmethod
    def at(cls, path: Path) -> Self:
        files = [path] if path.is_file() else images.list_files(path)
        paths = list(filter(images.is_image_name, files))
        if not paths:
            raise InputError(f"{path} holds no images (PNG, JPEG, TIFF, BMP, WebP and the like).")
        others = [file for file in files if not images.is_image_name(file)]
        folder = cls(path, paths, others, images.Images.of(paths))
        folder.images.require_some()
        return folder

    @classmethod
    def good_and_test(cls, path: Path, test: Path | None) -> tuple[Self, Self]:
        """Find the good images, which may lie in `train/good`, and those to score."""
        path, test = _child(path, "train") or path, test or _child(path, "test")
        good = cls.at(_child(path, *_GOOD_NAMES) or path)
        if test and test.resolve() != good.path.resolve() and _holds(good.path, test):
            raise InputError(f"{test} lies inside {good.path}, so it would be learnt as good.")
        return good, cls.at(test) if test else good

    @classmethod
    def to_score(cls, path: Path) -> Self:
        return cls.at((_child(path, "train") and _child(path, "test")) or path)

    @property
    def readable(self) -> int:
        return len(self.paths) - len(self.images.skipped)

    @property
    def skipped(self) -> dict[str, str]:
        return dict.fromkeys(map(str, self.others), "not an image") | self.images.skipped_files()

    def name_of(self, path: Path) -> Path:
        return Path(path.name) if path == self.path else path.relative_to(self.path)

    def kind_of(self, path: Path) -> str:
        """Give the subfolder that an image lies in, or "" if there is none."""
        first, *rest = self.name_of(path).parts
        return "" if not rest else "good" if first.lower() in _GOOD_NAMES else first


@dataclass
class Inspection:
    """The scores of the readable images, and pictures of the worst if any were drawn."""

    paths: list[Path]
    names: list[Path]
    kinds: NDArray[np.str_]
    scores: Floats
    threshold: float
    pictures: list[tuple[Path, Any]]

    @property
    def flags(self) -> NDArray[np.bool_]:
        return self.scores > self.threshold

    def worst(self, count: int) -> Indices:
        return np.argsort(-self.scores, kind="stable")[:count]


def inspect(
    model: Any, folder: ImageFolder, heatmaps: Path | None, *, pictures: bool
) -> Inspection:
    """Score every image in flat memory, writing its heat map on the way if that is wanted."""
    if hasattr(model, "inspect") and (heatmaps or pictures):
        scores, worst = _with_findings(model, folder, heatmaps)
    else:
        scores, worst = -model.score_samples(folder.images), []
    read = np.flatnonzero(~np.isnan(scores))
    paths = [folder.paths[index] for index in read]
    return Inspection(
        paths,
        list(map(folder.name_of, paths)),
        np.array(list(map(folder.kind_of, paths))),
        scores[read],
        -model.offset_,
        [(folder.name_of(folder.paths[index]), finding) for index, finding in worst],
    )


def pictures_of_worst(model: Any, folder: ImageFolder, found: Inspection) -> list[tuple[Path, Any]]:
    """Look again at the worst images, for a report that the first pass drew nothing for."""
    worst = found.worst(_PICTURED)
    again: Any = images.Images.of([found.paths[index] for index in worst])
    if hasattr(model, "inspect"):
        findings = model.inspect(again)
    else:  # A small network's input would be too coarse for a person.
        shown = replace(model.conversion_, width=224, height=224)
        findings = (
            images.Finding(found.scores[i], again.read(k, shown)) for k, i in enumerate(worst)
        )
    return [(found.names[index], finding) for index, finding in zip(worst, findings, strict=True)]


def check_heatmap_folder(heatmaps: Path, folders: list[ImageFolder]) -> None:
    if any(_holds(folder.path, heatmaps) for folder in folders):
        raise InputError(f"Cannot write heat maps to {heatmaps}: they would be read as images.")
    read = {path.resolve() for folder in folders for path in folder.paths}
    if any((heatmaps / name).resolve() in read for name in _heatmap_names(folders[-1])):
        raise InputError(f"Cannot write heat maps to {heatmaps}: they would replace the images.")
    heatmaps.mkdir(parents=True, exist_ok=True)


def _with_findings(
    model: Any, folder: ImageFolder, heatmaps: Path | None
) -> tuple[Floats, list[tuple[int, Any]]]:
    from outskirts.report import write_heatmap

    scores, names = np.full(len(folder.paths), np.nan), _heatmap_names(folder)
    worst: list[tuple[int, Any]] = []
    for index, finding in enumerate(model.inspect(folder.images)):
        if finding:
            scores[index] = finding.score
            worst = heapq.nlargest(_PICTURED, [*worst, (index, finding)], lambda w: w[1].score)
        if finding and heatmaps:
            (heatmaps / names[index]).parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(heatmaps / names[index]) as file:
                write_heatmap(finding, file)
    return scores, worst


def _heatmap_names(folder: ImageFolder) -> list[Path]:
    """Name each map as its image, as a PNG. Where a.jpg and a.png meet, both keep their ending."""
    names = list(map(folder.name_of, folder.paths))
    uses = Counter(name.with_suffix(".png") for name in names)
    return [
        name.with_suffix(".png" if uses[name.with_suffix(".png")] == 1 else f"{name.suffix}.png")
        for name in names
    ]


def _child(path: Path, *names: str) -> Path | None:
    children = sorted(path.iterdir()) if path.is_dir() else []
    return next((c for c in children if c.name.lower() in names and c.is_dir()), None)


def _holds(folder: Path, path: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
