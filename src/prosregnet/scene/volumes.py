"""Volume nodes as the core's volumes, and back."""

import cv2
import numpy as np
import slicer

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import Volume
from prosregnet.scene.frames import LPS_TO_RAS, RAS_TO_LPS, read_matrix, vtk_matrix
from prosregnet.scene.state import Node

SCALAR = "vtkMRMLScalarVolumeNode"
COLOUR = "vtkMRMLVectorVolumeNode"


def grid_of_node(node: Node) -> VolumeGrid:
    """Where the voxels are seen, with parent transforms applied."""
    if node.GetImageData() is None:
        raise InputError(f"The volume {node.GetName()} is empty. Choose another.")
    index_to_ras = read_matrix(node.GetIJKToRASMatrix)
    parent = node.GetParentTransformNode()
    if parent is not None:
        if not parent.IsTransformToWorldLinear():
            return volume_from_node(node).grid
        index_to_ras = read_matrix(parent.GetMatrixTransformToWorld) @ index_to_ras
    return VolumeGrid(tuple(node.GetImageData().GetDimensions()), RAS_TO_LPS @ index_to_ras)


def volume_from_node(node: Node) -> Volume:
    """A copy of the volume as it is seen. Under a transform that bends, it is resampled."""
    parent = node.GetParentTransformNode()
    if parent is None or parent.IsTransformToWorldLinear():
        grid = grid_of_node(node)
        return Volume(slicer.util.arrayFromVolume(node).copy(), grid)
    hardened = node.GetScene().AddNewNodeByClass(node.GetClassName())
    try:
        hardened.CopyContent(node)
        hardened.SetAndObserveTransformNodeID(parent.GetID())
        hardened.HardenTransform()
        return volume_from_node(hardened)
    finally:
        node.GetScene().RemoveNode(hardened)


def update_volume_node(node: Node, volume: Volume) -> None:
    """Fill a `SCALAR` node, or a `COLOUR` node with RGB or RGBA. A mask is stored as 0 and 1."""
    array, index_to_lps = volume.array, volume.grid.index_to_lps
    if np.linalg.det(index_to_lps) < 0:
        # Slicer's own readers also reverse the slices of a left-handed volume, as its filters expect.
        reverse = np.diag([1.0, 1.0, -1.0, 1.0])
        reverse[2, 3] = len(array) - 1
        array, index_to_lps = array[::-1], index_to_lps @ reverse
    with slicer.util.NodeModify(node):
        node.SetIJKToRASMatrix(vtk_matrix(LPS_TO_RAS @ index_to_lps))
        slicer.util.updateVolumeFromArray(node, _storable(array))
        if array.ndim == 4:
            has_alpha = array.shape[3] == 4
            node.SetVoxelVectorType(node.VoxelVectorTypeColorRGBA if has_alpha else node.VoxelVectorTypeColorRGB)
    if node.GetDisplayNode() is None:
        node.CreateDefaultDisplayNodes()
        if array.ndim == 4:
            set_window(node, 0, 255)


def set_window(node: Node, lowest: float, highest: float) -> None:
    node.GetDisplayNode().AutoWindowLevelOff()
    node.GetDisplayNode().SetWindowLevelMinMax(lowest, highest)


def has_own_window(node: Node) -> bool:
    """Whether its window is still the one it was loaded with: Slicer's automatic one, or that of its DICOM header."""
    display = node.GetDisplayNode()
    presets = range(display.GetNumberOfWindowLevelPresets())
    stored = [(display.GetWindowPreset(index), display.GetLevelPreset(index)) for index in presets]
    return bool(display.GetAutoWindowLevel()) or (display.GetWindow(), display.GetLevel()) in stored


def window_for_gland(node: Node, gland_values: Array) -> None:
    """Slicer's own window follows the whole pelvis, whose fat, bladder or coil leaves the gland dull."""
    low, high = np.nanpercentile(gland_values, [0.5, 99.5])
    set_window(node, min(0.0, float(low)), float(high + 0.1 * abs(high)))


def picture_volume(picture: Array, pixel_to_lps: Array) -> Volume:
    """A picture as a volume of one slice. `pixel_to_lps` is 4 × 4, or 3 × 3 for a picture in the plane `s = 0`."""
    if pixel_to_lps.shape == (3, 3):
        in_plane, pixel_to_lps = pixel_to_lps, np.eye(4)
        pixel_to_lps[np.ix_((0, 1), (0, 1, 3))] = in_plane[:2]
    return Volume(picture[None], VolumeGrid((picture.shape[1], picture.shape[0], 1), pixel_to_lps))


def clear_where_black(rgb: Array) -> Array:
    """As RGBA, so that the MRI shows undimmed around a section. Slicer's threshold does nothing to a colour volume."""
    rows = rgb.reshape(-1, *rgb.shape[-2:])
    rgba: Array = cv2.cvtColor(rows, cv2.COLOR_RGB2RGBA)
    rgba[..., 3] = ~cv2.inRange(rows, (0, 0, 0), (0, 0, 0))
    return rgba.reshape(*rgb.shape[:-1], 4)


def _storable(array: Array) -> Array:
    if array.dtype == bool:
        return array.astype(np.uint8)
    return array.astype(np.float64) if array.dtype in (np.int64, np.uint64) else array
