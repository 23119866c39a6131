import cv2
import numpy as np
import pytest
import tifffile

from prosregnet.geometry.affine import affine_from, apply_affine, screen_turn
from prosregnet.io.slides.pyramid_writer import write_warped_slide
from prosregnet.io.slides.slide import open_slide
from prosregnet.phantoms.huge_slide import write_huge_slide

SIZE = (1301, 1100)
TO_SOURCE = affine_from(np.eye(2), (-200, 300)) @ screen_turn(25)


@pytest.fixture
def picture():
    coarse = np.random.default_rng(1).integers(0, 256, (30, 30, 3), dtype=np.uint8)
    return cv2.resize(coarse, (900, 900), interpolation=cv2.INTER_CUBIC)


@pytest.fixture
def write(tmp_path, picture):
    def write_turned(**options):
        tifffile.imwrite(tmp_path / "source.tif", picture)
        with open_slide(tmp_path / "source.tif") as slide:
            write_warped_slide(
                tmp_path / "out.ome.tif", slide, SIZE, lambda xy: apply_affine(TO_SOURCE, xy), fill=(0, 0, 0), **options
            )
        return tmp_path / "out.ome.tif"

    return write_turned


def test_every_level_shows_the_warped_slide_in_its_colours(write, picture):
    path = write(pixel_size_um=0.25)

    expected = cv2.warpAffine(picture, TO_SOURCE[:2], SIZE, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    with tifffile.TiffFile(path) as tiff:
        assert tiff.is_ome and tiff.pages.first.is_tiled
        levels = [level.asarray() for level in tiff.series[0].levels]
    assert [level.shape[1] for level in levels] == [1301, 651, 326]
    for level in levels:
        reduced = cv2.resize(expected, level.shape[1::-1], interpolation=cv2.INTER_AREA)
        assert np.abs(level.astype(int) - reduced).mean() < (2 if level is levels[0] else 7)
    with open_slide(path) as slide:
        assert slide.pixel_size_um == 0.25


def test_cancelling_leaves_no_file(write, tmp_path):
    def cancel(fraction, message):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(progress=cancel)

    assert [path.name for path in tmp_path.iterdir()] == ["source.tif"]


def test_a_generated_slide_looks_like_its_picture_and_has_detail_of_its_own(tmp_path):
    picture = cv2.circle(np.full((80, 100, 3), 245, np.uint8), (40, 40), 30, (220, 130, 190), cv2.FILLED)

    write_huge_slide(tmp_path / "huge.ome.tif", picture, (2500, 2000))

    with open_slide(tmp_path / "huge.ome.tif") as slide:
        assert np.abs(slide.thumbnail(100).astype(int) - picture).mean() < 5
        assert slide.read_region((900, 900), (200, 200))[..., 1].std() > 10
