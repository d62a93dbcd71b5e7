"""What all three detectors promise, and then what each adds."""

import copy
import json
import pickle
import shutil
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

from outskirts import InputError, load, save
from tests.images.golden.make import answers
from tests.images.samples import BACKBONE, GOLDEN, NAMES, small, spotted, stripes, write
from tests.optional import needs
from tests.test_model_files import ODD_VALUES, _slots, parts
from tests.test_model_files import write as write_model

needs("torch")

every_detector = pytest.mark.parametrize("name", NAMES)


@cache
def fitted(name):
    return small(name).fit(stripes(80))


def auroc(model, defective):
    scores = model.score_samples(np.concatenate([stripes(40, 1), defective]))
    return roc_auc_score(np.arange(len(scores)) >= 40, -scores)


@every_detector
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_another_kind_of_object_is_flagged(name, precision):
    model, others = small(name, precision=precision).fit(stripes(80)), stripes(20, 2, upright=True)
    assert auroc(model, others) > 0.99
    assert (model.predict(others) == -1).mean() >= 0.9


@every_detector
def test_unseen_good_images_are_flagged_at_the_stated_rate(name):
    model = small(name, false_alarm_rate=0.1).fit(stripes(1000))
    assert 0.05 < (model.predict(stripes(1000, 1)) == -1).mean() < 0.16


@every_detector
def test_a_score_depends_on_neither_batch_nor_threads(name):
    model, images = copy.copy(fitted(name)), stripes(40, 1)
    scores = model.score_samples(images)
    assert_array_equal(model.score_samples(images[37:38]), scores[37:38])
    assert_array_equal(model.set_params(n_jobs=2).score_samples(images), scores)


@every_detector
def test_a_seed_repeats_and_leaves_torch_alone(name):
    import torch

    state, threads = torch.get_rng_state(), torch.get_num_threads()
    again = clone(fitted(name)).fit(stripes(80))
    assert_array_equal(again.outlier_scores_, fitted(name).outlier_scores_)
    assert torch.equal(state, torch.get_rng_state()) and threads == torch.get_num_threads()
    assert small(name, random_state=1).fit(stripes(80)).offset_ != again.offset_


@every_detector
def test_training_scores_are_those_of_score_samples(name):
    assert_allclose(-fitted(name).score_samples(stripes(80)), fitted(name).outlier_scores_, 1e-5)


@every_detector
def test_copies_do_not_lower_the_threshold(name):
    model = small(name).fit(np.concatenate([stripes(80), stripes(80)]))
    assert model.offset_ == fitted(name).offset_
    assert len(model.outlier_scores_) == 160


@every_detector
def test_a_folder_paths_and_arrays_score_alike(name, tmp_path):
    images = stripes(5, 1)
    paths, colour = write(tmp_path, images), np.stack([images] * 3, 3)
    for same in tmp_path, str(tmp_path), paths, list(images), colour, images[..., None]:
        assert_array_equal(fitted(name).score_samples(same), fitted(name).score_samples(images))


@every_detector
def test_a_truncated_file_is_named_and_never_normal(name, tmp_path):
    paths = write(tmp_path, stripes(12))
    paths[3].write_bytes(paths[3].read_bytes()[:300])
    (tmp_path / "Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0")
    with pytest.warns(UserWarning, match=r"003\.png \(truncated") as warned:
        model = small(name).fit(tmp_path)
        scores, labels = model.score_samples(tmp_path), model.fit_predict(tmp_path)
    assert len(warned) >= 3
    assert model.fitted_indices_.tolist() == [0, 1, 2, *range(4, 12)]
    assert np.flatnonzero(np.isnan(scores)).tolist() == [3]
    assert labels[3] == -1 and len(labels) == 12


@every_detector
def test_a_large_input_is_sampled(name):
    model = small(name, max_images=10).fit(stripes(100))
    assert (model.fitted_indices_ // 10).tolist() == list(range(10))


@every_detector
def test_a_saved_or_pickled_model_answers_alike(name, tmp_path):
    save(fitted(name), tmp_path / "model")
    for twin in load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted(name))):
        assert answers(twin) == answers(fitted(name))
        assert twin.offset_ == fitted(name).offset_


@every_detector
def test_a_golden_file_answers_as_it_did(name):
    paths = sorted(GOLDEN.glob(f"format*/{name}.model"))
    assert paths
    for path in paths:
        assert_allclose(
            answers(load(path)), json.loads(path.with_suffix(".json").read_text()), 1e-3
        )


@every_detector
def test_an_old_file_saves_again_and_owes_nothing_to_its_training_parameters(name, tmp_path):
    old = load(GOLDEN / f"format1/{name}.model")
    save(old, tmp_path / "model")
    again = load(tmp_path / "model")
    odd = {"image_size", "width", "depth", "preset", "transformations"} & again.get_params().keys()
    assert answers(again.set_params(**dict.fromkeys(odd, "odd"))) == answers(old)


@every_detector
def test_a_malformed_model_file_gives_an_input_error(name, tmp_path):
    rng, original, refused = np.random.default_rng(0), parts(GOLDEN / f"format1/{name}.model"), 0
    for _ in range(40):
        header, arrays = copy.deepcopy(original)
        slots = list(_slots(header["model"]))
        owner, key = slots[rng.integers(len(slots))]
        owner[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        try:
            load(write_model(tmp_path / "model", header, arrays))
        except InputError:
            refused += 1
    assert refused >= 15


@every_detector
def test_too_little_to_learn_from_is_refused(name):
    with pytest.raises(InputError, match=r"4 different good images .* there are 1"):
        small(name).fit(np.zeros((20, 32, 32), np.uint8))
    with pytest.raises(NotFittedError):
        small(name).predict(stripes(1))
    assert np.isfinite(small(name).fit(stripes(4)).score_samples(stripes(2, 1))).all()


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("ImageDetector", "false_alarm_rate", 5),
        ("ImageDetector", "device", "abacus"),
        ("ImageDetector", "precision", "int8"),
        ("ImageDetector", "image_size", "large"),
        ("ImageDetector", "bank_size", 0),
        ("MomentumSVDD", "momentum", 2),
        ("MomentumSVDD", "image_size", 5000),
        ("MomentumSVDD", "width", 0),
        ("TransformationNet", "transformations", 5),
        ("TransformationNet", "depth", 12),
        ("TransformationNet", "preset", "huge"),
    ],
)
def test_a_bad_setting_is_named(name, setting, value):
    with pytest.raises(InputError, match=setting):
        small(name, **{setting: value}).fit(stripes(8))


def test_a_small_flaw_is_flagged_and_located():
    model = fitted("ImageDetector")
    assert auroc(model, spotted(20, 2)) > 0.99
    for heatmap in model.heatmaps(spotted(5, 2)):
        row, column = np.unravel_index(heatmap.argmax(), (32, 32))
        assert 8 <= row < 12 and 20 <= column < 24


def test_the_nearest_good_image_is_the_similar_one():
    odd = stripes(1, upright=True)
    model = small("ImageDetector").fit(np.concatenate([stripes(10), odd]))
    (finding,) = model.inspect(odd + 1)
    assert np.abs(finding.nearest[..., 0].astype(int) - odd[0]).mean() < 6


def test_the_bank_is_capped_and_searched_exactly():
    import torch

    from outskirts.images._bank import PatchSearch
    from outskirts.images._runtime import Runtime

    bank = small("ImageDetector", bank_size=5000).fit(stripes(100)).bank_
    assert len(bank.patches) == 5000
    queries = np.random.default_rng(0).normal(size=(30, 16)).astype(np.float32)
    others = bank.patches[bank.owners != 7]
    slow = np.linalg.norm(((queries - bank.centre) @ bank.axes)[:, None] - others, axis=2).min(1)
    search = PatchSearch(bank, Runtime.choose("cpu", "float32", 1))
    assert_allclose(search.distances(torch.from_numpy(queries), 7), slow, 1e-4)


def test_threads_do_not_change_the_default_detectors_fit():
    model = small("ImageDetector", n_jobs=2).fit(stripes(80))
    assert_array_equal(model.outlier_scores_, fitted("ImageDetector").outlier_scores_)


def test_other_weights_than_the_fitted_ones_are_refused(tmp_path):
    folder = shutil.copytree(BACKBONE, tmp_path / "copy")
    model = copy.copy(fitted("ImageDetector")).set_params(backbone=folder)
    assert answers(model) == answers(fitted("ImageDetector"))
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\x80\x3e")
    with pytest.raises(InputError, match="not those that the model was fitted with"):
        answers(model)
    weights.write_bytes(b"damaged")
    with pytest.raises(InputError, match="cannot be used"):
        answers(model)


@pytest.mark.parametrize("kind", ["vit", "resnet"])
def test_other_kinds_of_backbone_work_on_oblong_images(kind, tmp_path):
    import torch
    from transformers import AutoConfig, AutoModel

    sizes = {
        "vit": {"hidden_size": 24, "num_hidden_layers": 1, "intermediate_size": 8, "patch_size": 8},
        "resnet": {"embedding_size": 8, "hidden_sizes": [16] * 4, "depths": [1] * 4},
    }
    torch.manual_seed(0)
    AutoModel.from_config(AutoConfig.for_model(kind, **sizes[kind])).save_pretrained(tmp_path)
    model = small("ImageDetector", backbone=tmp_path, image_size=90).fit(stripes(40)[:, :16])
    assert model.heatmaps(stripes(2)).shape == (2, 64, 128)
    assert (model.predict(stripes(5, upright=True)[:, :16]) == -1).all()


def test_the_default_backbone_finds_a_scratch():
    from huggingface_hub import try_to_load_from_cache

    from outskirts import ImageDetector

    if not try_to_load_from_cache(ImageDetector().backbone, "preprocessor_config.json"):
        pytest.skip("the default backbone has not been downloaded")
    model = ImageDetector().fit(stripes(16))
    assert auroc(model, spotted(6, 2)) > 0.95
    assert len(model.backbone_revision_) == 40


def test_momentum_moves_the_centre():
    fixed, moving, start = (
        small("MomentumSVDD", **settings).fit(stripes(40)).hypersphere_.centre
        for settings in ({"momentum": None}, {"momentum": 0.5}, {"steps": 0})
    )
    assert_array_equal(fixed, start)
    assert not np.allclose(moving, start)


def test_svdd_works_without_pretraining():
    model = small("MomentumSVDD", pretrain=False).fit(stripes(80))
    assert auroc(model, stripes(20, 2, upright=True)) > 0.99
    assert model.offset_ != fitted("MomentumSVDD").offset_


def test_redundancy_is_least_for_equal_views_of_independent_features():
    import torch

    from outskirts.images._svdd import redundancy

    features, others = torch.randn(2, 4000, 8, generator=torch.Generator().manual_seed(0))
    repeated = features[:, :1].repeat(1, 8)
    assert redundancy(features, features) < 1e-3
    assert redundancy(repeated, repeated) == pytest.approx(0.02 * 7, rel=1e-3)
    assert redundancy(features, others) == pytest.approx(1, abs=0.05)


def test_the_transformations_all_differ():
    import torch

    from outskirts.images._transformation import TRANSFORMATIONS, transformed

    image = torch.arange(256.0).view(1, 1, 16, 16)
    for count, kinds in TRANSFORMATIONS.items():
        assert len({transformed(image, *kind, 4).numpy().tobytes() for kind in kinds}) == count


def test_the_full_preset_runs():
    model = small("TransformationNet", preset="full", image_size=16, steps=3).fit(stripes(8))
    assert model.centres_.n_copies == 72
    assert np.isfinite(model.outlier_scores_).all()


@pytest.mark.parametrize(("count", "draw"), [(20, "exponential"), (50, "gumbel"), (300, "normal")])
def test_the_threshold_holds_its_rate_on_average(count, draw):
    from outskirts._core.calibration import alarm_threshold

    sample = getattr(np.random.default_rng(0), draw)
    thresholds = [alarm_threshold(sample(size=count), 0.01) for _ in range(2000)]
    passed = np.searchsorted(np.sort(sample(size=200_000)), thresholds) / 200_000
    assert 0.007 < 1 - passed.mean() < 0.012
