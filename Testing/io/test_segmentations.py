import numpy as np
import pytest
import slicer
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from prosregnet.errors import InputError
from prosregnet.geometry.affine import apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.segmentations import Segment, read_segments, write_segments
from prosregnet.io.volumes.sources import VolumeSource, read_mask
from support.dicom import oblique_volume

GRID = oblique_volume().grid
LEFT_HANDED = VolumeGrid(GRID.size, GRID.index_to_lps * (1, 1, -1, 1))


def box(*ranges):
    mask = np.zeros(GRID.shape, bool)
    mask[ranges] = True
    return mask


SEGMENTS = [
    Segment("Gland", box(slice(1, 5), slice(2, 10), slice(3, 12)), (0, 1, 0)),
    Segment("Lésion 3\\4", box(slice(2, 4), slice(3, 5), slice(9, 13)), (1, 0.5, 0)),
    Segment("urethra", box(slice(1, 3), 7, 6), (0, 0, 1)),
    Segment("nothing", box(slice(0)), (1, 1, 1)),
]


def load_in_slicer(path):
    scene = slicer.vtkMRMLScene()
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    storage = scene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
    storage.SetFileName(str(path))
    assert storage.ReadData(node)
    return scene, node, storage


def marked_points_lps(segment):
    labelmap, matrix = segment.GetRepresentation("Binary labelmap"), vtkMatrix4x4()
    labelmap.GetImageToWorldMatrix(matrix)
    voxels = vtk_to_numpy(labelmap.GetPointData().GetScalars()).reshape(labelmap.GetDimensions()[::-1])
    indices = np.argwhere(voxels == segment.GetLabelValue())[:, ::-1] + labelmap.GetExtent()[::2]
    return apply_affine(np.reshape(matrix.GetData(), (4, 4)), indices) * (-1, -1, 1)


@pytest.mark.parametrize("grid", [GRID, LEFT_HANDED])
@pytest.mark.parametrize("count", [1, 4])
def test_slicer_finds_each_segment_in_its_place(tmp_path, grid, count):
    write_segments(SEGMENTS[:count], grid, tmp_path / "labels.seg.nrrd")
    _scene, node, _ = load_in_slicer(tmp_path / "labels.seg.nrrd")

    assert node.GetSegmentation().GetNumberOfSegments() == count
    for place, written in enumerate(SEGMENTS[: min(count, 3)]):
        loaded = node.GetSegmentation().GetNthSegment(place)
        indices = np.rint(apply_affine(grid.lps_to_index, marked_points_lps(loaded))).astype(int)
        assert (loaded.GetName(), loaded.GetColor()) == (written.name, written.colour)
        assert sorted(indices[:, ::-1].tolist()) == np.argwhere(written.mask).tolist()


@pytest.mark.parametrize("resaved_by_slicer", [False, True])
def test_overlapping_segments_are_read_by_name(tmp_path, resaved_by_slicer):
    path = tmp_path / "labels.seg.nrrd"
    write_segments(SEGMENTS, GRID, path)
    if resaved_by_slicer:
        _scene, node, storage = load_in_slicer(path)
        assert storage.WriteData(node)

    for segment in SEGMENTS:
        found = read_mask(VolumeSource(path=path, segment=segment.name.upper()), GRID)
        np.testing.assert_array_equal(found, segment.mask)
    with pytest.raises(InputError, match=r'several segments: "Gland".*"urethra"'):
        read_mask(VolumeSource(path=path), GRID)
    with pytest.raises(InputError, match="several segments that match 1"):
        read_mask(VolumeSource(path=path, value=1), GRID)


def test_the_file_is_cropped_and_a_name_cannot_add_header_fields(tmp_path):
    write_segments([Segment("a\n\ndata file: b", SEGMENTS[0].mask, (1, 0, 0))], GRID, tmp_path / "labels.seg.nrrd")

    (segment,), grid = read_segments(tmp_path / "labels.seg.nrrd")

    assert (segment.name, grid.size) == ("a  data file: b", (9, 8, 4))
    assert segment.mask.all()
