"""Learn from a folder of good images, and flag the defective ones in another."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binom
from sklearn.metrics import roc_auc_score

from outskirts import images as family
from outskirts._core.errors import InputError
from outskirts.api._image_run import ImageFolder, Inspection, check_heatmap_folder, inspect
from outskirts.api._options import File, Options, chosen
from outskirts.api._outputs import check_outputs
from outskirts.api._result import Excerpt, Result, counted, listed, page
from outskirts.tables import ColumnsOutput

_METHODS = {"pretrained": "ImageDetector", "svdd": "MomentumSVDD", "transform": "TransformationNet"}
_PRINTED = 10


def images(
    folder: File,
    *,
    test: File | None = None,
    method: str = "pretrained",
    heatmaps: File | None = None,
    false_alarm_rate: float = 0.01,
    image_size: int | None = None,
    backbone: str | None = None,
    steps: int | None = None,
    preset: str | None = None,
    device: str | None = None,
    **options: Any,
) -> Result:
    """Find defective images, given a folder of good ones.

    Parameters
    ----------
    folder : path
        Good images, or a folder with `train/good` and `test`.
    test : path, optional
        The images to score, or one image. By default, the good ones themselves.
    method : {"pretrained", "svdd", "transform"}, default="pretrained"
        How images are scored.
    heatmaps : path, optional
        A folder in which to show where each image is unusual, as PNG files.
    false_alarm_rate : float, default=0.01
        Allow this share of good images to be flagged.
    image_size : int, optional
        The side to which images are resized.
    backbone : str, optional
        The pretrained network: a name or a folder.
    steps : int, optional
        Training steps, for "svdd" and "transform".
    preset : {"cpu", "full"}, optional
        For "transform"; "full" needs a GPU.
    device : str, optional
        "auto", "cpu", "cuda" and so on.
    **options
        The shared options `output`, `save`, `report`, `seed` and `jobs`.

    Returns
    -------
    Result
        One row for each image scored: `path`, `outlier_score` and `is_outlier`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from PIL import Image
    >>> from outskirts import api
    >>> Path("good").mkdir()
    >>> for number in range(12):
    ...     Image.effect_noise((32, 32), 10).save(f"good/{number}.png")
    >>> api.images("good", method="svdd", steps=2).summary["rows"]
    12
    """
    maps = Path(heatmaps) if heatmaps else None
    shared = Options.of("images", options)
    settings = {"false_alarm_rate": false_alarm_rate, "image_size": image_size}
    settings_by_method = {"backbone": backbone, "steps": steps, "preset": preset, "device": device}
    with _plain_errors():
        model = _model(method, shared, settings | settings_by_method)
        good, tested = ImageFolder.good_and_test(Path(folder), Path(test) if test else None)
        _check(model, shared, maps, [good, tested])
        model.fit(good.images)
        found = inspect(model, tested, maps, pictures=bool(shared.report))
    learnt = len(model.fitted_indices_)
    of_all = f", a sample of {good.readable:,}," if learnt < good.readable else ""
    remark = f"Learnt from {counted(learnt, 'good image')}{of_all} in {good.path}."
    if tested is good:
        remark += " With no --test, these were the images scored."
    folders = [good] if tested is good else [good, tested]
    return _result(model, found, folders, shared, maps, [remark], fitted_images=learnt)


def apply_model(
    model: Any,
    model_files: list[Path],
    path: Path,
    options: Options,
    heatmaps: Path | None = None,
    **settings: Any,
) -> Result:
    """Score new images with a saved model."""
    with _plain_errors():
        # The device that suited the fit may not exist here.
        _configure(model, {"device": "auto"} | _given(settings))
        tested = ImageFolder.to_score(path)
        _check(model, options, heatmaps, [tested], *model_files)
        found = inspect(model, tested, heatmaps, pictures=bool(options.report))
    return _result(model, found, [tested], options, heatmaps, [])


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Give the install hint as an input error. Skipped files are named in the summary instead."""
    try:
        family.require_extra()
    except ImportError as error:
        raise InputError(str(error)) from error
    with warnings.catch_warnings(action="ignore", category=family.SkippedImageWarning):
        yield


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _model(method: str, options: Options, settings: dict[str, Any]) -> Any:
    model = getattr(family, chosen(_METHODS, method))(
        random_state=options.seed, n_jobs=options.jobs
    )
    _configure(model, _given(settings))
    return model


def _configure(model: Any, settings: dict[str, Any]) -> None:
    for name in settings.keys() - model.get_params().keys():
        raise InputError(f"--{name.replace('_', '-')} is not a setting of {type(model).__name__}.")
    if "backbone" in settings and Path(settings["backbone"]).is_dir():
        # `apply` may be run from another folder.
        settings["backbone"] = str(Path(settings["backbone"]).resolve())
    model.set_params(**settings)


def _check(
    model: Any, options: Options, heatmaps: Path | None, folders: list[ImageFolder], *others: Path
) -> None:
    check_outputs(options, [*others, *(path for folder in folders for path in folder.paths)])
    if heatmaps and not hasattr(model, "inspect"):
        raise InputError(f"{type(model).__name__} makes no heat maps; the default method does.")
    if heatmaps:
        check_heatmap_folder(heatmaps, folders)


def _result(
    model: Any,
    found: Inspection,
    folders: list[ImageFolder],
    options: Options,
    heatmaps: Path | None,
    remarks: list[str],
    **facts: Any,
) -> Result:
    flagged, total = int(found.flags.sum()), len(found.paths)
    paths = np.array(list(map(_as_text, found.paths)), object)
    columns = {"path": paths, "outlier_score": found.scores, "is_outlier": found.flags}
    top = [
        {"path": _as_text(found.paths[index]), "score": found.scores[index]}
        for index in found.worst(min(flagged, _PRINTED))
    ]
    lines = [f"{entry['path']} (score {entry['score']:.2f})" for entry in top]
    skipped = {_as_text(name): why for folder in folders for name, why in folder.skipped.items()}
    label_lines, label_facts = _against_labels(found, model.false_alarm_rate)
    facts |= label_facts | {
        "rows": total,
        "columns": [],
        "skipped": skipped,
        "notes": [],
        "outliers": flagged,
        "threshold": found.threshold,
        "false_alarm_rate": model.false_alarm_rate,
        "top": top,
    }
    finding = f"Flagged {flagged:,} of {counted(total, 'image')} ({flagged / total:.1%})."
    if unread := len(folders[-1].images.skipped):
        finding += f" {counted(unread, 'more image')} could not be read."
    result = Result(
        finding,
        [*label_lines, *remarks, _about_threshold(model), Excerpt.of(lines, flagged)],
        facts,
        _about_reading(model, found, folders[-1], skipped),
        ColumnsOutput(columns),
        lambda: model,
        page("images", model, folders[-1], found),
        [path for folder in folders for path in folder.paths],
    ).deliver(options)
    result.written = [*result.written, *filter(None, [heatmaps])]
    return result


def _against_labels(found: Inspection, rate: float) -> tuple[list[str], dict[str, Any]]:
    """Compare the scores with the folders' names, where one is `good` and others are not."""
    sound = found.kinds == "good"
    broken = ~sound & (found.kinds != "")
    if not (sound.any() and broken.any()):
        return [], {}

    def auroc(defective: Any) -> float:
        compared = sound | defective
        return float(roc_auc_score(defective[compared], found.scores[compared]))

    kinds = {}
    for name in dict.fromkeys(found.kinds[sound | broken].tolist()):
        member = found.kinds == name
        kinds[_as_text(name)] = {
            "images": int(member.sum()),
            "flagged": int(found.flags[member].sum()),
            "auroc": None if name == "good" else auroc(member),
        }
    shares = listed(f"{name} {k['flagged']:,} of {k['images']:,}" for name, k in kinds.items())
    lines = [f"AUROC {auroc(broken):.3f}, by the folders' names. Flagged: {shares}."]
    if binom.sf(found.flags[sound].sum() - 1, sound.sum(), min(3 * rate, 1)) < 0.01:
        lines.append(
            "Far more good images are flagged than intended, so they may differ from those learnt."
        )
    return lines, {"auroc": auroc(broken), "kinds": kinds}


def _about_threshold(model: Any) -> str:
    rate, count = model.false_alarm_rate, len(model.calibration_scores_)
    aim = f"The threshold, {-model.offset_:.2f}, aims to flag {100 * rate:g}% of good images."
    if rate * (count + 1) < 1:
        aim += f" It is extrapolated from only {counted(count, 'image')}, so more would steady it."
    return aim


def _about_reading(
    model: Any, found: Inspection, folder: ImageFolder, skipped: dict[str, str]
) -> list[str]:
    size = f"{model.conversion_.width} x {model.conversion_.height}"
    lines = [f"Read {counted(len(found.paths), 'image')} from {folder.path}, at {size} pixels."]
    if hasattr(model, "backbone"):
        lines.append(f"Backbone: {model.backbone} (SHA-256 {model.backbone_sha256_[:12]}).")
    for reason in dict.fromkeys(skipped.values()):
        names = (name for name, why in skipped.items() if why == reason)
        lines.append(f"Skipped ({reason}): {listed(names)}")
    return lines


def _as_text(path: Path | str) -> str:
    """Spell out the bytes of a name that is not valid UTF-8, which no table could hold."""
    return str(path).encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
