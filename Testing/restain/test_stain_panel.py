import cv2
import numpy as np
import pytest
import tifffile

from prosregnet import InputError, load_result, map_points, register_panel, register_restain
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.slides.channels import Channels
from prosregnet.io.slides.slide import open_slide
from prosregnet.results.restain import write_slide_transform
from support.browser import chromium, opened
from support.slide_pairs import NAMES, POINTS, SIZE, multiplex, planes, saved, section


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    """The far slide shares no tissue with the fixed one, but half of the near one is like each."""
    folder = tmp_path_factory.mktemp("panel")
    near = np.hstack([section()[1][:, :400], section(seed=1)[1][:, 400:]])
    moving = [
        saved(folder / "Doe_Jane_ki67.png", near),
        saved(folder / "far.png", section(seed=1)[1][::-1]),
        multiplex(folder / "multiplex.ome.tif", NAMES),
    ]
    return register_panel(saved(folder / "he.png", section()[0]), moving, folder / "out", merge=True, write_image=True)


def test_a_far_slide_is_reached_by_way_of_its_neighbour(panel):
    far = panel.slides["far"]

    assert far.record.by_way_of == [1]
    assert np.abs(far.map_points(POINTS, to="moving") - (POINTS * (1, -1) + (0, SIZE[1] - 1))).max() < 1


def test_a_panel_opens_again_and_maps_points_only_through_one_of_its_slides(panel, tmp_path):
    assert list(load_result(panel.folder).slides) == ["Doe_Jane_ki67", "far", "multiplex.ome"]
    with pytest.raises(InputError, match="Give the folder of one"):
        map_points(panel.folder, tmp_path / "in.csv", tmp_path / "out.csv", to="fixed")


def test_a_multiplex_image_keeps_every_channel_name_and_bit(panel):
    result = panel.slides["multiplex.ome"]
    with open_slide(result.folder / "aligned.ome.tif") as slide:
        assert Channels.of(slide).names == NAMES
    written = tifffile.imread(result.folder / "aligned.ome.tif")

    assert (result.record.moving.aligned_on, written.dtype) == ("DAPI", np.uint16)
    assert (
        np.abs(written.astype(int) - planes())[:, 50:-50, 50:-50].mean(axis=(1, 2)).max()
        < 0.02 * planes().std(axis=(1, 2)).max()
    )


def test_the_merged_image_holds_every_slide_without_loss(panel):
    with open_slide(panel.folder / "merged.ome.tif") as slide:
        names = Channels.of(slide).names

    assert (len(names), names[0], names[-2]) == (14, "he Red", "multiplex.ome DAPI")
    np.testing.assert_array_equal(tifffile.imread(panel.folder / "merged.ome.tif")[:3], np.moveaxis(section()[0], 2, 0))


def test_the_report_zooms_all_slides_together_and_names_stains_but_no_patient(panel):
    with chromium() as browser, opened(browser, panel.folder / "report.html") as page:
        bars = page.locator("[data-field=overview] .scale")
        assert bars.all_inner_texts() == ["200 px"] * 4
        page.get_by_label("Zoom").fill("2")

        assert bars.all_inner_texts() == ["50 px"] * 4
        assert "Slide 1 · ki67" in page.inner_text("body")
    assert "Doe_" not in (panel.folder / "report.html").read_text("utf-8")


def test_the_nuclear_channel_is_found_by_content_where_none_is_named(tmp_path):
    with open_slide(multiplex(tmp_path / "plain.tif", None)) as slide:
        assert Channels.of(slide).likely_nuclear[0] == 3


@pytest.mark.parametrize(("compression", "dtype"), [("lzw", np.uint16), ("deflate", np.float32), ("jpeg", np.uint8)])
def test_a_kept_identity_gives_back_the_chosen_channels_values(tmp_path, compression, dtype):
    stack = cv2.blur(planes()[3] / 200, (3, 3)).astype(dtype)[None].repeat(2, 0)
    tifffile.imwrite(path := tmp_path / "two.ome.tif", stack, photometric="minisblack", metadata={"axes": "CYX"})
    write_slide_transform(SlideTransform.of(), tmp_path / "same.h5")
    options = {"initial": tmp_path / "same.h5", "refine": False, "channel": "2", "compression": compression}
    result = register_restain(path, path, tmp_path / "out", write_image=True, **options)
    written = tifffile.imread(result.folder / "aligned.ome.tif")

    assert (result.record.moving.aligned_on, written.dtype) == ("Channel 2", dtype)
    assert np.abs(written - stack.astype(float)).mean() <= (1.5 if compression == "jpeg" else 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"channel": "CD4"}, "has CD3, CD8"), ({"compression": "jpeg"}, "cannot hold channels of 16")],
)
def test_an_absent_channel_and_a_lossy_format_are_refused(tmp_path, options, cause):
    path = multiplex(tmp_path / "m.ome.tif", NAMES)
    with pytest.raises(InputError, match=cause):
        register_restain(path, path, tmp_path / "out", write_image=True, **options)


def test_outlines_that_are_named_after_no_slide_are_refused(tmp_path):
    slides = [saved(tmp_path / f"{name}.png", section()[0][:50]) for name in ("he", "cd3", "cd31")]
    with pytest.raises(InputError, match="not clear which slide"):
        register_panel(slides[0], slides[1:], tmp_path / "out", annotations=[tmp_path / "cd.geojson"])
