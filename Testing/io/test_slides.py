import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from prosregnet.errors import InputError
from prosregnet.io.slides import tiff as tiff_source
from prosregnet.io.slides.label_pictures import MaskChoice
from prosregnet.io.slides.slide import open_slide, read_mask_image

WIDTH, HEIGHT = 611, 402


@pytest.fixture(scope="module")
def picture():
    coarse = np.random.default_rng(0).integers(0, 256, (9, 13, 3), dtype=np.uint8)
    return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


def whole(path):
    with open_slide(path) as slide:
        return slide.thumbnail(10_000).astype(int)


def write_pyramid(path, picture, **options):
    with tifffile.TiffWriter(path) as tiff:
        for level, factor in enumerate((1, 2, 4)):
            height, width = HEIGHT // factor, WIDTH // factor
            blocks = cv2.resize(
                picture[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA
            )
            tiff.write(blocks, tile=(64, 64), compression="zlib", subfiletype=min(level, 1), metadata=None, **options)
    return path


WRITERS = {
    "uncompressed.tif": lambda path, rgb: tifffile.imwrite(path, rgb),
    "strips.TIFF": lambda path, rgb: tifffile.imwrite(path, rgb, compression="lzw", rowsperstrip=37),
    "pyramid.svs": write_pyramid,
    "big-endian-16.tif": lambda path, rgb: tifffile.imwrite(path, rgb.astype(np.uint16) * 257, byteorder=">"),
    "12-in-16.tif": lambda path, rgb: tifffile.imwrite(path, rgb.astype(np.uint16) * 16, tile=(64, 64)),
    "float.tif": lambda path, rgb: tifffile.imwrite(path, rgb / np.float32(255), photometric="rgb"),
    "planar.tif": lambda path, rgb: tifffile.imwrite(
        path, np.moveaxis(rgb, 2, 0), photometric="rgb", planarconfig="separate", tile=(64, 64)
    ),
    "channels.ome.tif": lambda path, rgb: tifffile.imwrite(
        path, np.moveaxis(rgb, 2, 0), photometric="minisblack", metadata={"axes": "CYX"}, tile=(64, 64)
    ),
    "cmyk.tif": lambda path, rgb: Image.fromarray(rgb).convert("CMYK").save(path),
    "plain.png": lambda path, rgb: Image.fromarray(rgb).save(path),
    "png-named.jpg": lambda path, rgb: Image.fromarray(rgb).save(path, "PNG"),
    "sechzehn-ü.png": lambda path, rgb: path.write_bytes(
        cv2.imencode(".png", rgb[..., ::-1].astype(np.uint16) * 257)[1]
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_way_of_storing_a_picture_reads_the_same(tmp_path, picture, name):
    WRITERS[name](tmp_path / name, picture)

    assert np.abs(whole(tmp_path / name) - picture).max() <= 1


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_grey_palette_and_transparent_pictures_become_rgb_on_white(tmp_path, picture, suffix):
    path = tmp_path / f"picture{suffix}"
    Image.fromarray(picture[..., 0].astype(np.uint16) * 257).save(path)
    assert np.array_equal(whole(path), np.repeat(picture[..., :1], 3, axis=2))

    palette = Image.fromarray(picture).quantize(64)
    palette.save(path)
    assert np.array_equal(whole(path), np.asarray(palette.convert("RGB")))

    alpha = np.tile(np.where(np.arange(WIDTH) < 100, 0, 255).astype(np.uint8), (HEIGHT, 1))
    Image.fromarray(np.dstack([picture, alpha])).save(path)
    assert np.array_equal(whole(path), np.where(alpha[..., None], picture, 255))


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
@pytest.mark.parametrize(
    ("orientation", "shown"), [(2, np.fliplr), (3, lambda rgb: rgb[::-1, ::-1]), (6, lambda rgb: np.rot90(rgb, -1))]
)
def test_orientation_tags_are_applied(tmp_path, picture, suffix, orientation, shown):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(picture).save(tmp_path / f"turned{suffix}", exif=exif)

    with open_slide(tmp_path / f"turned{suffix}") as slide:
        assert slide.size == shown(picture).shape[1::-1]
        assert np.abs(slide.thumbnail(1000).astype(int) - shown(picture)).mean() < 3


@pytest.mark.parametrize("max_side", [40, 150, 300])
@pytest.mark.parametrize("name", ["pyramid.svs", "plain.png", "lossy.jpg"])
def test_a_thumbnail_is_the_area_average_from_edge_to_edge(tmp_path, picture, name, max_side):
    WRITERS.get(name, lambda path, rgb: Image.fromarray(rgb).save(path, quality=98))(tmp_path / name, picture)

    with open_slide(tmp_path / name) as slide:
        thumbnail = slide.thumbnail(max_side)

    assert thumbnail.shape[1] == max_side
    expected = cv2.resize(picture, thumbnail.shape[1::-1], interpolation=cv2.INTER_AREA)
    assert np.abs(thumbnail.astype(int) - expected).mean() < 1.5


@pytest.mark.parametrize("downsample", [0.5, 1, 2, 3, 4, 5.3, 8])
def test_regions_and_samples_put_a_spot_where_it_is_at_any_downsample(tmp_path, downsample):
    x, y = np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))
    spot = (250 * np.exp(-((x - 301.3) ** 2 + (y - 190.6) ** 2) / 200)).astype(np.uint8)
    corner, side = np.array([243, 131]), int(120 / downsample)
    points = corner + (np.stack(np.meshgrid(np.arange(side), np.arange(side)), axis=-1) + 0.5) * downsample - 0.5

    with open_slide(write_pyramid(tmp_path / "spot.tif", np.dstack([spot] * 3))) as slide:
        reads = slide.read_region(corner, (side, side), downsample), slide.sample(points)

    for read in reads:
        centre = np.average(points.reshape(-1, 2), axis=0, weights=read[..., 0].ravel())
        assert centre == pytest.approx([301.3, 190.6], abs=0.15)


def test_what_lies_off_the_slide_is_filled(tmp_path, picture):
    with open_slide(write_pyramid(tmp_path / "slide.tif", picture)) as slide:
        region = slide.read_region((-10, HEIGHT - 20), (30, 30), fill=(1, 2, 3))
        far = slide.sample(np.full((2, 2, 2), 1e6), fill=(1, 2, 3))

    assert np.array_equal(region[:20, 10:], picture[-20:, :20])
    assert (region[20:] == (1, 2, 3)).all() and (region[:, :10] == (1, 2, 3)).all() and (far == (1, 2, 3)).all()


def test_a_thumbnail_reads_only_the_coarsest_level_that_suffices(tmp_path, picture, monkeypatch):
    levels, read = [], tiff_source.TiffSource.read
    monkeypatch.setattr(
        tiff_source.TiffSource, "read", lambda self, level, box: levels.append(level) or read(self, level, box)
    )

    with open_slide(write_pyramid(tmp_path / "slide.tif", picture)) as slide:
        slide.thumbnail(150)

    assert levels == [2]


@pytest.mark.parametrize(("dpi", "expected_um"), [(72, None), (300, None), (1, None), (50_800, 0.5)])
def test_absurd_pixel_sizes_are_not_believed(tmp_path, picture, dpi, expected_um):
    tifffile.imwrite(tmp_path / "slide.tif", picture, resolution=(dpi, dpi), resolutionunit="INCH")

    with open_slide(tmp_path / "slide.tif") as slide:
        assert slide.pixel_size_um == expected_um


@pytest.mark.parametrize("name", ["uncompressed.tif", "pyramid.svs", "plain.png", "lossy.jpg"])
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.9])
def test_a_cut_file_is_refused_by_name(tmp_path, picture, name, share):
    path = tmp_path / name
    WRITERS.get(name, lambda path, rgb: Image.fromarray(rgb).save(path))(path, picture)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])

    with pytest.raises(InputError, match=name):
        whole(path)


def test_missing_foreign_and_oversized_files_are_refused(tmp_path):
    (tmp_path / "notes.png").write_text("not a picture")
    Image.new("1", (20_000, 20_000)).save(tmp_path / "vast.png", compress_level=1)

    for name, cause in {"gone.svs": "no such", "notes.png": "not an image", "vast.png": "over the limit"}.items():
        with pytest.raises(InputError, match=cause):
            open_slide(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "size", "levels", "pixel_size_um"),
    [
        ("formats/cmu-1-small-region.svs", (2220, 2967), 1, 0.499),
        ("formats/no-pixel-size.svs", (4443, 3567), 2, None),
        ("formats/OS-1-detail.ome.tif", (1101, 1101), 1, 0.2271),
        ("formats/sm_image.dcm", (50, 50), 1, 0.499),
        ("pairs/four-scanners/aperio.svs", (5014, 5120), 6, None),
        ("pairs/four-scanners/nanozoomer-s210.ndpi", (5120, 4559), 6, None),
    ],
)
def test_real_scanner_files(real_data, name, size, levels, pixel_size_um):
    with open_slide(real_data / "slides" / name) as slide:
        assert (slide.size, len(slide.levels)) == (size, levels)
        assert slide.pixel_size_um == pytest.approx(pixel_size_um, abs=1e-4)
        assert slide.read_region((0, 0), (50, 50)).mean() > 100


@pytest.fixture
def mask():
    disc = cv2.circle(np.zeros((120, 160), np.uint8), (60, 50), 30, 1, cv2.FILLED)
    return cv2.rectangle(disc, (120, 90), (123, 93), 1, cv2.FILLED)


def painted(mask, ground, paint):
    return Image.fromarray(np.where(mask[..., None], paint, ground).astype(np.uint8))


MASKS = {
    "ones.png": Image.fromarray,
    "labels.tif": lambda mask: Image.fromarray(
        mask.astype(np.uint16) * np.where(np.arange(160) < 100, 1, 900).astype(np.uint16)
    ),
    "bits.tif": lambda mask: Image.fromarray(mask > 0),
    "blue.png": lambda mask: painted(mask, (0, 0, 0), (0, 0, 128)),
    "red-on-white.png": lambda mask: painted(mask, (255, 255, 255), (200, 0, 0)).quantize(2),
    "alpha.png": lambda mask: painted(mask, (0, 0, 0, 0), (0, 0, 0, 255)),
    "opaque.png": lambda mask: painted(mask, (0, 0, 0, 255), (255, 255, 255, 255)),
    "viridis.png": lambda mask: painted(mask, (68, 1, 84, 255), (253, 231, 36, 255)),
    "lossy.jpg": lambda mask: Image.fromarray(mask * 255),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks_read_the_same_however_they_were_saved(tmp_path, mask, name):
    MASKS[name](mask).save(tmp_path / name)

    assert np.array_equal(read_mask_image(tmp_path / name, one_class=name != "labels.tif"), mask > 0)


def test_a_gland_cropped_tightly_on_white_is_not_taken_for_the_ground(tmp_path):
    gland = cv2.circle(np.zeros((100, 100), np.uint8), (50, 50), 51, 1, cv2.FILLED)
    painted(gland, (255, 255, 255), (0, 0, 0)).save(tmp_path / "mask.png")

    assert np.array_equal(read_mask_image(tmp_path / "mask.png"), gland > 0)


def test_a_mask_that_is_white_all_over_is_refused(tmp_path):
    Image.new("L", (60, 40), 255).save(tmp_path / "mask.png")

    with pytest.raises(InputError, match="everything or nothing"):
        read_mask_image(tmp_path / "mask.png")


def test_a_photograph_is_not_taken_for_a_mask(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(120, 230, (200, 200), np.uint8)).save(tmp_path / "section.png")

    with pytest.raises(InputError, match="photograph"):
        read_mask_image(tmp_path / "section.png")


@pytest.mark.parametrize(
    ("name", "choice"),
    [
        ("indexed.png", {"value": 1}),
        ("indexed.tif", {"value": 1}),
        ("indexed.png", {"colour": "#C80000"}),
        ("grey.png", {"value": [1, 7]}),
        ("colour.png", {"color": [200, 0, 0]}),
        ("colour.jpg", {"colour": "#c80000"}),
    ],
)
def test_a_picture_of_tumour_and_stroma_needs_a_choice(tmp_path, name, choice):
    labels = np.zeros((120, 160), np.uint8)
    labels[20:50, 20:60], labels[40:100, 60:140] = 1, 2
    picture = Image.fromarray(labels)
    if "grey" not in name:
        picture.putpalette([255, 255, 255, 200, 0, 0, 150, 200, 150])
    (picture.convert("RGB") if "colour" in name else picture).save(tmp_path / name)

    chosen = read_mask_image(MaskChoice(path=tmp_path / name, **choice), one_class=True)

    assert np.count_nonzero(chosen != (labels == 1)) <= (20 if "jpg" in name else 0)
    with pytest.raises(InputError, match=r"several classes: (1, 2|#9\w{5}, #c\w{5})\. Choose"):
        read_mask_image(tmp_path / name, one_class=True)
    with pytest.raises(InputError, match="has no #0000ff"):
        read_mask_image(MaskChoice(path=tmp_path / name, colour="#0000ff"))


def test_the_shades_of_a_smoothed_edge_are_no_class(tmp_path, mask):
    Image.fromarray(cv2.GaussianBlur(mask * 255, (0, 0), 2)).save(tmp_path / "mask.png")

    assert read_mask_image(tmp_path / "mask.png", one_class=True).sum() == pytest.approx(mask.sum(), rel=0.03)


def test_a_thinly_painted_label_is_a_class_too(tmp_path):
    labels = np.zeros((60, 80), np.uint8)
    labels[10:30, 10:30], labels[50, 10:70] = 1, 2
    Image.fromarray(labels).save(tmp_path / "labels.png")

    with pytest.raises(InputError, match="several classes: 1, 2"):
        read_mask_image(tmp_path / "labels.png", one_class=True)
