import struct

import numpy as np
import pydicom
import pytest
import tifffile
from pydicom.uid import ExplicitVRLittleEndian, JPEGExtended12Bit, VLWholeSlideMicroscopyImageStorage

from prosregnet.errors import InputError
from prosregnet.io.slides.slide import open_slide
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


def test_a_trestle_slides_overlapping_tiles_are_joined(tmp_path):
    columns = np.concatenate([np.arange(TILE) + n * (TILE - 8) for n in range(10)])
    tags = {"software": "MedScan v3.4", "description": "OverlapsXY= 8 0", "metadata": None}
    tifffile.imwrite(tmp_path / "slide.tif", PICTURE[:, columns], tile=(TILE, TILE), **tags)

    with open_slide(tmp_path / "slide.tif") as slide:
        np.testing.assert_array_equal(slide.thumbnail(1000), PICTURE[:, :568])


def write_czi(path, axes="XY"):
    """A file header, the metadata, two directories, and one block of BGR pixels."""
    height, width, _ = PICTURE.shape

    def segment(name, body):
        return struct.pack("<16sqq", name, len(body), len(body)) + body

    entry = struct.pack("<2siqii6xi", b"DV", 3, 4000, 0, 0, len(axes))
    for axis, size in zip(axes, (width, height, 1), strict=False):
        entry += struct.pack("<4siifi", axis.encode(), 0, size, 0, size)
    sizes = f"<SizeX>{width}</SizeX><SizeY>{height}</SizeY><SizeS>1</SizeS>"
    xml = f"<ImageDocument><Metadata><Information><Image>{sizes}</Image></Information></Metadata></ImageDocument>"
    block = (struct.pack("<iiq", 0, 0, PICTURE.size) + entry).ljust(256, b"\0") + PICTURE[..., ::-1].tobytes()
    segments = [
        segment(b"ZISRAWFILE", struct.pack("<ii44xqqiq", 1, 0, 2000, 1000, 0, 3000)),
        segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml.encode()),
        segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", 1) + entry),
        segment(b"ZISRAWATTDIR", bytes(256)),
        segment(b"ZISRAWSUBBLOCK", block),
    ]
    path.write_bytes(b"".join(each.ljust(1000, b"\0") for each in segments))
    return path


def test_a_czi_slide_is_read_and_a_stack_is_not_called_damaged(tmp_path):
    with open_slide(write_czi(tmp_path / "slide.czi")) as slide:
        np.testing.assert_array_equal(slide.thumbnail(1000), PICTURE)
    with pytest.raises(InputError, match="this kind of slide is not read"):
        open_slide(write_czi(tmp_path / "stack.czi", "XYZ"))
