"""Segments as masks on a grid, and back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from prosregnet.geometry.affine import Array, Mask
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import Volume
from prosregnet.scene.frames import LPS_TO_RAS, read_matrix, vtk_matrix
from prosregnet.scene.state import Node

SEGMENTATION = "vtkMRMLSegmentationNode"
_LABELMAP = "Binary labelmap"


def segment_ids(node: Node) -> list[str]:
    return list(node.GetSegmentation().GetSegmentIDs())


def chosen_segment(node: Node | None, segment_id: str, earlier: Node | None, earlier_id: str) -> str:
    """What the user means by a segment selector's state, given what it held before.

    It may stay at None on a segmentation of one segment. When its segment is deleted, it moves on to the first that is
    left, which no one chose.
    """
    if node is None:
        return ""
    present = segment_ids(node)
    if node is earlier:
        return "" if earlier_id and earlier_id not in present else segment_id
    return present[0] if len(present) == 1 else segment_id


def mask_from_segment(node: Node, segment_id: str, grid: VolumeGrid, *, own_frame: bool = False) -> Mask:
    """The segment as it is seen, with parent transforms applied unless `own_frame`, sampled at the grid's voxels."""
    node.CreateBinaryLabelmapRepresentation()
    labelmap = slicer.vtkOrientedImageData()
    node.GetBinaryLabelmapRepresentation(segment_id, labelmap)
    if labelmap.IsEmpty():
        return np.zeros(grid.shape, dtype=bool)

    # One resampling, through the whole chain, so that a bending parent transform costs no accuracy.
    world_to_node = vtk.vtkGeneralTransform()
    parent = None if own_frame else node.GetParentTransformNode()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(None, parent, world_to_node)
    node_to_index = vtk.vtkMatrix4x4()
    labelmap.GetWorldToImageMatrix(node_to_index)
    chain = vtk.vtkGeneralTransform()
    chain.PostMultiply()
    chain.Concatenate(vtk_matrix(LPS_TO_RAS @ grid.index_to_lps))
    chain.Concatenate(world_to_node)
    chain.Concatenate(node_to_index)
    voxels = vtk.vtkImageData()
    voxels.SetExtent(labelmap.GetExtent())
    voxels.GetPointData().SetScalars(labelmap.GetPointData().GetScalars())
    reslice = vtk.vtkImageReslice()
    reslice.SetInputData(voxels)
    reslice.SetResliceTransform(chain)
    reslice.SetOutputOrigin(0, 0, 0)
    reslice.SetOutputSpacing(1, 1, 1)
    reslice.SetOutputExtent([bound for count in grid.size for bound in (0, count - 1)])
    reslice.Update()
    return np.asarray(vtk_to_numpy(reslice.GetOutput().GetPointData().GetScalars()).reshape(grid.shape) > 0)


def set_segment(node: Node, segment_id: str, mask: Volume, colour: Sequence[float], name: str = "") -> None:
    """Add or replace a segment, in the node's own frame. Segments may overlap. `colour` is RGB from 0 to 1."""
    segmentation = node.GetSegmentation()
    labelmap = _labelmap_on(mask.grid)
    labelmap.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    vtk_to_numpy(labelmap.GetPointData().GetScalars())[:] = mask.array.ravel() > 0
    segment = segmentation.GetSegment(segment_id)
    if segment is None:
        segment = slicer.vtkSegment()
        segment.SetName(name or segment_id)
        segment.SetColor(*colour)
        segment.AddRepresentation(_LABELMAP, labelmap)
        segmentation.AddSegment(segment, segment_id)
        return
    # Saving and editing merge segments into shared layers.
    segmentation.SeparateSegmentLabelmap(segment_id)
    segment.SetLabelValue(1)
    segment.GetRepresentation(_LABELMAP).DeepCopy(labelmap)
    _announce(segment)


@contextmanager
def editing(node: Node, segment_id: str, grid: VolumeGrid) -> Iterator[Array]:
    """A segment's own voxels on `grid`, to change in place. Far quicker than `set_segment` for one slice of many."""
    segmentation = node.GetSegmentation()
    labelmap = segmentation.GetSegment(segment_id).GetRepresentation(_LABELMAP)
    lies_on_grid = labelmap.GetExtent() == _labelmap_on(grid).GetExtent() and np.allclose(
        read_matrix(labelmap.GetImageToWorldMatrix), LPS_TO_RAS @ grid.index_to_lps, rtol=0, atol=1e-4
    )
    # Slicer's `IsSharedBinaryLabelmap` answers the opposite of its name.
    in_layer = segmentation.GetSegmentIDsForLayer(segmentation.GetLayerIndex(segment_id))
    is_own = len(in_layer) == 1 and segmentation.GetSegment(segment_id).GetLabelValue() == 1
    if not (lies_on_grid and is_own):
        set_segment(node, segment_id, Volume(mask_from_segment(node, segment_id, grid), grid), ())
        labelmap = segmentation.GetSegment(segment_id).GetRepresentation(_LABELMAP)
    yield vtk_to_numpy(labelmap.GetPointData().GetScalars()).reshape(grid.shape)
    labelmap.GetPointData().GetScalars().Modified()
    _announce(segmentation.GetSegment(segment_id))


def modified_time(node: Node, segment_id: str) -> int:
    """Changes whenever the segment's voxels may have, and is 0 if there is no such segment."""
    segment = node.GetSegmentation().GetSegment(segment_id)
    return int(segment.GetRepresentation(_LABELMAP).GetMTime()) if segment else 0


def show_outlines(node: Node, *, fill: float = 0.0, width_px: int = 2, smooth: bool = False) -> None:
    """`smooth` draws the cut through each segment's surface, in place of its voxels' steps."""
    display = node.GetDisplayNode()
    if smooth:
        node.CreateClosedSurfaceRepresentation()
        display.SetPreferredDisplayRepresentationName2D("Closed surface")
    display.SetOpacity2DFill(fill)
    display.SetVisibility2DFill(fill > 0)
    display.SetSliceIntersectionThickness(width_px)


def _announce(segment: Any) -> None:
    segment.GetRepresentation(_LABELMAP).Modified()
    segment.Modified()  # The views listen only for this.


def _labelmap_on(grid: VolumeGrid) -> Any:
    labelmap = slicer.vtkOrientedImageData()
    labelmap.SetDimensions(*grid.size)
    labelmap.SetImageToWorldMatrix(vtk_matrix(LPS_TO_RAS @ grid.index_to_lps))
    return labelmap
