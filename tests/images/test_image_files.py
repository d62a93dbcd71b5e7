"""Files as cameras and people save them."""

import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from outskirts import InputError, load, save
from tests.images.samples import small, stripes, write
from tests.optional import needs

needs("torch")

from outskirts.images import Images, list_images  # noqa: E402
from outskirts.predictors import Conversion  # noqa: E402

GREY = stripes(1, 5)[0]


def write_variants(folder):
    """Write one picture in every way."""
    image, turned = Image.fromarray(GREY), Image.Exif()
    turned[0x0112] = 6
    image.save(folder / "grey.png")
    image.convert("RGB").save(folder / "colour.BMP")
    image.convert("RGBA").save(folder / "alpha.png")
    image.convert("LA").save(folder / "grey-alpha.png")
    image.convert("P").save(folder / "palette.gif")
    image.convert("CMYK").save(folder / "print.tif")
    image.rotate(90).save(folder / "turned.png", exif=turned)
    image.rotate(90).save(folder / "turned.tif", exif=turned)
    Image.fromarray(GREY.astype(np.uint16) * 257).save(folder / "deep.png")
    Image.fromarray((GREY.astype(np.uint16) * 257).astype(">u2")).save(folder / "deep.tiff")
    Image.fromarray(GREY.astype(np.float32) / 255).save(folder / "float.tif")


def test_every_kind_of_file_gives_the_same_pixels(tmp_path):
    write_variants(tmp_path)
    images = Images.of(tmp_path)
    assert len(images) == 11
    for index, path in enumerate(images.items):
        assert_array_equal(images.read(index, Conversion(32, 32))[..., 1], GREY, path.name)


def test_mixed_files_and_sizes_fit_and_keep_their_conversion(tmp_path):
    write(tmp_path, stripes(30))
    write_variants(tmp_path)
    Image.fromarray(GREY).resize((96, 64), Image.Resampling.LANCZOS).save(tmp_path / "large.png")
    save(small("ImageDetector").fit(tmp_path), tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.conversion_ == Conversion(32, 32, None)
    assert_allclose(model.score_samples(tmp_path)[30:], model.score_samples([GREY])[0], rtol=0.3)


def test_twelve_bits_in_sixteen_use_the_whole_range(tmp_path):
    write(tmp_path, stripes(6, 5).astype(np.uint16) * 16)
    images = Images.of(tmp_path)
    conversion = images.survey()
    assert conversion.white == 4095
    assert_allclose(images.read(0, conversion)[..., 0], stripes(6, 5)[0].astype(int), atol=1)


def test_what_lies_under_transparent_pixels_is_not_seen():
    hidden = np.dstack([GREY, GREY, GREY, np.zeros_like(GREY)])
    assert (Images.of([hidden]).read(0, Conversion(32, 32)) == 128).all()


def test_a_folder_is_listed_in_order_without_hidden_files(tmp_path):
    paths = write(tmp_path / "a", stripes(2)) + write(tmp_path / "b" / "c", stripes(1))
    write(tmp_path / ".thumbnails", stripes(1))
    (tmp_path / "a" / "._000.png").write_bytes(b"resource fork")
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert list_images(tmp_path) == paths


@pytest.mark.parametrize("side", [9000, 10_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side, tmp_path):
    (path,) = write(tmp_path, stripes(1))
    png = bytearray(path.read_bytes())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    path.write_bytes(png)
    assert Images.of(path).skipped == {0: "over the limit of 80,000,000 pixels"}
    with pytest.raises(InputError, match=r"000\.png \(over the limit"):
        small("MomentumSVDD").fit(tmp_path)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (stripes(5) / 255, "uint8"),
        (np.zeros((32, 32, 3), np.uint8), "shape"),
        (np.zeros((5, 3, 32, 32), np.uint8), "shape"),
        (np.zeros((5, 1024), np.uint8), "shape"),
        ([], "no images"),
        (None, "Give an array"),
        (["absent.png"], "no such file"),
    ],
)
def test_bad_input_is_explained(given, message):
    with pytest.raises(InputError, match=message):
        small("MomentumSVDD").fit(given)
