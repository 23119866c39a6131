import numpy as np
import pydicom
import pytest
import tifffile
from pydicom.uid import ExplicitVRLittleEndian, JPEGExtended12Bit, VLWholeSlideMicroscopyImageStorage

from prosregnet.api.deep_zoom import _find_slide
from prosregnet.errors import InputError
from prosregnet.io.slides.slide import open_slide
from prosregnet.results.folder import describe_input
from support.dicom import item

TILE = 64
PICTURE = np.full((320, 576, 3), 255, np.uint8)
PICTURE[200:232, 480:512] = (90, 0, 90)


def write_dicom_slide(folder, tile=TILE, spacing=lambda factor: round(0.01364 * factor, 4)):
    """Each level is padded to whole tiles."""
    folder.mkdir(parents=True)
    for factor in (1, 2, 4):
        level = PICTURE[::factor, ::factor]
        level = np.pad(level, [(0, -side % tile) for side in level.shape[:2]] + [(0, 0)], constant_values=255)
        tiles = level.reshape(len(level) // tile, tile, -1, tile, 3).swapaxes(1, 2).reshape(-1, tile, tile, 3)
        measures = item(PixelMeasuresSequence=[item(PixelSpacing=[spacing(factor)] * 2)])
        image = item(
            SOPClassUID=VLWholeSlideMicroscopyImageStorage,
            SeriesInstanceUID="1.2.3",
            ImageType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE"],
            DimensionOrganizationType="TILED_FULL",
            TotalPixelMatrixColumns=level.shape[1],
            TotalPixelMatrixRows=level.shape[0],
            SharedFunctionalGroupsSequence=[measures],
        )
        image.file_meta = pydicom.FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        image.set_pixel_data(tiles, "RGB", 8)
        image.save_as(folder / f"level{factor}.dcm", enforce_file_format=True)
    return folder


@pytest.mark.parametrize("options", [{}, {"tile": 16, "spacing": lambda _: 0.01}], ids=["padded", "one spacing"])
@pytest.mark.parametrize("factor", [1, 2, 4])
def test_a_spot_lies_in_one_place_on_every_level_of_a_dicom_slide(tmp_path, factor, options):
    with open_slide(write_dicom_slide(tmp_path / "slide", **options)) as slide:
        assert [level.downsample_xy[0] for level in slide.levels] == [1, 2, 4]
        dark = np.argwhere(slide.thumbnail(576 // factor)[..., 1] < 128)

    np.testing.assert_allclose((dark.mean(axis=0) + 0.5) * factor, (216, 496), atol=1)


def test_a_twelve_bit_dicom_slide_is_named_for_what_it_is(tmp_path):
    for path in write_dicom_slide(tmp_path / "slide").iterdir():
        image = pydicom.dcmread(path)
        image.file_meta.TransferSyntaxUID = JPEGExtended12Bit
        image.PixelData = pydicom.encaps.encapsulate([b"\xff\xd8"] * image.NumberOfFrames)
        image.save_as(path)

    with pytest.raises(InputError, match=r"not read \(12-bit JPEG"):
        open_slide(tmp_path / "slide")


def test_a_dicom_folder_is_found_again_for_zooming(tmp_path):
    registered = describe_input(write_dicom_slide(tmp_path / "old" / "slide"))
    assert _find_slide(registered, []) == tmp_path / "old" / "slide"

    (tmp_path / "old").rename(tmp_path / "new")
    assert _find_slide(registered, [tmp_path]) == tmp_path / "new" / "slide"


def test_a_trestle_slides_overlapping_tiles_are_joined(tmp_path):
    columns = np.concatenate([np.arange(TILE) + n * (TILE - 8) for n in range(10)])
    tags = {"software": "MedScan v3.4", "description": "OverlapsXY=8 0", "metadata": None}
    tifffile.imwrite(tmp_path / "slide.tif", PICTURE[:, columns], tile=(TILE, TILE), **tags)

    with open_slide(tmp_path / "slide.tif") as slide:
        np.testing.assert_array_equal(slide.thumbnail(1000), PICTURE[:, :568])
