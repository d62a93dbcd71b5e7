"""`outskirts images`, and `apply` with its models."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.images.samples import BACKBONE, GOLDEN, spotted, stripes, write
from tests.optional import needs

needs("torch")

SMALL = ("--backbone", BACKBONE, "--image-size", 32, "--jobs", 1)


@pytest.fixture(autouse=True)
def parts(tmp_path):
    write(tmp_path / "parts/train/good", stripes(40))
    write(tmp_path / "parts/test/good", stripes(6, 1))
    write(tmp_path / "parts/test/spot", spotted(3, 2))
    write(tmp_path / "parts/test/turned", stripes(2, 3, upright=True))


def rows(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_usual_layout_is_scored_saved_and_applied(run_cli):
    facts = run_cli("images", "parts", *SMALL, "-o", "a.csv", "--save", "model")
    assert (facts["rows"], facts["outliers"], facts["auroc"]) == (11, 5, 1)
    assert facts["kinds"]["spot"] == {"images": 3, "flagged": 3, "auroc": 1}
    assert list(rows("a.csv")[0]) == ["path", "outlier_score", "is_outlier"]
    assert [r["is_outlier"] for r in rows("a.csv")] == ["0"] * 6 + ["1"] * 5
    run_cli("images", "parts/train/good", "--test", "parts/test", *SMALL, "-o", "b.csv")
    run_cli("apply", "model", "parts/test", "-o", "c.csv")
    assert rows("a.csv") == rows("b.csv") == rows("c.csv")
    one = run_cli("apply", "model", "parts/test/spot/000.png")
    assert (one["rows"], one["outliers"]) == (1, 1) and "auroc" not in one


@pytest.mark.parametrize("method", ["svdd", "transform"])
def test_the_trained_methods_work_end_to_end(method, run_cli):
    settings = ("--method", method, "--steps", 10, "--jobs", 1)
    facts = run_cli("images", "parts", *settings, "-o", "a.csv", "--save", "model")
    assert facts["kinds"]["turned"]["auroc"] == 1
    run_cli("apply", "model", "parts/test", "-o", "b.csv", "--report", "page.html")
    assert rows("a.csv") == rows("b.csv")
    assert "turned/000.png" in Path("page.html").read_text("utf-8")
    assert "no heat maps" in run_cli("apply", "model", "parts", "--heatmaps", "maps", fails=True)


def test_without_a_test_folder_a_stray_among_the_good_is_found(run_cli):
    Image.fromarray(spotted(1, 9)[0]).save("parts/train/good/stray.png")
    facts = run_cli("images", "parts/train/good", *SMALL, "--false-alarm-rate", 0.1)
    assert facts["rows"] == 41 and facts["top"][0]["path"].endswith("stray.png")


def test_defective_training_images_are_not_learnt(run_cli):
    write(Path("parts/train/broken"), spotted(9, 7))
    assert run_cli("images", "parts", *SMALL)["fitted_images"] == 40


def test_test_images_are_never_learnt_as_good(run_cli):
    Path("parts/train/good").rename("parts/monday")
    Path("parts/train").rmdir()
    assert "learnt as good" in run_cli("images", "parts", *SMALL, fails=True)


def test_unreadable_files_are_named_and_get_no_row(run_cli):
    for part in "train", "test":
        cut = Path(f"parts/{part}/good/001.png")
        cut.write_bytes(cut.read_bytes()[:300])
    Path("parts/test/good/Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0")
    facts = run_cli("images", "parts", *SMALL, "-o", "a.csv", "--heatmaps", "maps")
    assert facts["skipped"] == {
        "parts/train/good/001.png": "truncated or damaged",
        "parts/test/good/001.png": "truncated or damaged",
        "parts/test/good/Thumbs.db": "not an image",
    }
    assert len(rows("a.csv")) == facts["rows"] == len(list(Path("maps").rglob("*.png"))) == 10


def test_heat_maps_mirror_the_folders_and_mark_the_flaw(run_cli):
    Image.fromarray(stripes(1, 8)[0]).save("parts/test/good/000.bmp")
    run_cli("images", "parts", *SMALL, "--heatmaps", "maps")
    assert len(list(Path("maps").rglob("*.png"))) == 12
    pixels = np.asarray(Image.open("maps/spot/000.png"), int)
    redness = pixels[..., 0] - pixels[..., 2]
    assert redness[9:11, 21:23].min() > 100 > 10 * redness[16:].mean()


def test_odd_file_names_stay_text(run_cli):
    write(Path("=new"), spotted(1))[0].rename(os.fsdecode(b"=new/caf\xe9.png"))
    run_cli("images", "parts", "--test", "=new", *SMALL, "-o", "a.csv", "--report", "page.html")
    assert rows("a.csv")[0]["path"] == "'=new/caf\\xe9.png"


def test_the_report_shows_the_worst_images_even_without_the_good_ones(run_cli, open_report):
    run_cli("images", "parts", *SMALL, "--save", "model")
    Path("parts/train").rename("gone")
    Path("parts/test/spot/000.png").rename("parts/test/spot/<b>$x$.png")
    run_cli("apply", "model", "parts/test", "--report", "page.html")
    page = open_report("page.html")
    assert page.inner_text("h1") == "Flagged 5 of 11 images (45.5%)."
    assert page.locator("figure").count() == 7 and page.locator("tbody tr").count() == 5
    assert "spot/<b>$x$.png" in page.locator("figure h2").all_inner_texts()


def test_a_report_of_large_noisy_images_stays_small(run_cli):
    write(Path("noise"), np.random.default_rng(0).integers(256, size=(8, 224, 224, 3), dtype="u1"))
    run_cli("images", "noise", "--backbone", BACKBONE, "--report", "page.html")
    assert Path("page.html").stat().st_size < 5_000_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "absent: No such file"),
        (["empty"], "holds no images"),
        (["parts/test/spot"], "At least 4"),
        (["parts/train/good", "--test", "parts/train/good/000.png"], "learnt as good"),
        (["parts", "--heatmaps", "parts/test/maps"], "would be read as images"),
        (["parts", "--save", "parts/test/good/000.png"], "it is an input"),
        (["parts", "--steps", 5], "--steps is not a setting"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message, run_cli):
    Path("empty").mkdir()
    error = run_cli("images", *arguments, *SMALL, fails=True)
    assert message in error and error.count("\n") == 1


def test_a_backbone_that_has_moved_can_be_given(run_cli):
    model = GOLDEN / "format1/ImageDetector.model"
    assert "is gone" in run_cli("apply", model, "parts", fails=True)
    assert run_cli("apply", model, "parts", "--backbone", BACKBONE)["rows"] == 11
