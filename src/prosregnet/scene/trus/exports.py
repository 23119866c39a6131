"""Targets and contours carried into ultrasound space, and biopsy cores carried back."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import slicer
import vtk

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.transform import Transform
from prosregnet.io.file_names import distinct_stems, unused_path
from prosregnet.io.transforms.itk import write_transform
from prosregnet.io.volumes.segmentations import Segment, write_segments
from prosregnet.scene import markups, segments
from prosregnet.scene.frames import RAS_TO_LPS, vtk_matrix
from prosregnet.scene.state import Node
from prosregnet.scene.trus.inputs import Inputs, new_node


def export_to_ultrasound(inputs: Inputs, pose: Array, parent: Path) -> Path:
    """Write into a new folder within `parent`, so that files of two poses never mix, and return it."""
    targets, contours = inputs["targets"], inputs["mr_gland"]
    folder = unused_path(parent / "ultrasound-space")
    with TemporaryDirectory(dir=parent, prefix=".") as temporary:
        staging = Path(temporary) / folder.name
        staging.mkdir()
        write_transform(Transform(pose), staging / "transform.tfm")
        if len(inputs.points("targets")):
            _write_targets(targets, pose, staging / "targets.mrk.json")
        if contours is not None and segments.segment_ids(contours):
            _write_contours(contours, pose, inputs.trus_grid(), staging)
        staging.rename(folder)
    return folder


def targets_outside(inputs: Inputs, pose: Array) -> list[str]:
    """The labels of targets that the pose puts beyond the ultrasound volume."""
    if inputs["targets"] is None:
        return []
    grid = inputs.trus_grid()
    index = apply_affine(grid.lps_to_index @ pose, inputs.points("targets"))
    beyond = ((index < -0.5) | (index > np.array(grid.size) - 0.5)).any(axis=1)
    return [label for label, out in zip(markups.point_labels(inputs["targets"]), beyond, strict=True) if out]


def copy_cores_to_mr(cores: Node) -> Node:
    """A new, locked list that stays on the MR whatever the pose does next."""
    node = new_node(cores.GetScene(), cores.GetClassName(), f"{cores.GetName()} on MR")
    markups.set_points(node, markups.points_lps(cores), markups.point_labels(cores))
    node.SetLocked(True)
    return node


def _write_targets(targets: Node, pose: Array, path: Path) -> None:
    node, storage = slicer.vtkMRMLMarkupsFiducialNode(), slicer.vtkMRMLMarkupsJsonStorageNode()
    markups.set_points(node, apply_affine(pose, markups.points_lps(targets)), markups.point_labels(targets))
    storage.UseLPSOn()
    storage.SetFileName(str(path))
    if not storage.WriteData(node):
        raise InputError(f"Cannot write {path.name}. Choose another folder.")


def _write_contours(node: Node, pose: Array, grid: VolumeGrid, folder: Path) -> None:
    seen = VolumeGrid(grid.size, np.linalg.inv(pose) @ grid.index_to_lps)
    found = {key: node.GetSegmentation().GetSegment(key) for key in segments.segment_ids(node)}
    masks = [
        Segment(segment.GetName(), segments.mask_from_segment(node, key, seen), segment.GetColor())
        for key, segment in found.items()
    ]
    write_segments(masks, grid, folder / "contours.seg.nrrd")

    names = [f"{number} {segment.GetName()}" for number, segment in enumerate(found.values(), start=1)]
    node.CreateClosedSurfaceRepresentation()
    for key, stem in zip(found, distinct_stems(names).values(), strict=True):
        _write_surface(node, key, pose, folder / f"{stem}.stl")


def _write_surface(node: Node, segment_id: str, pose: Array, path: Path) -> None:
    surface = vtk.vtkPolyData()
    node.GetClosedSurfaceRepresentation(segment_id, surface)
    if not surface.GetNumberOfPoints():
        return
    to_ultrasound = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(node.GetParentTransformNode(), None, to_ultrasound)
    to_ultrasound.PostMultiply()
    to_ultrasound.Concatenate(vtk_matrix(pose @ RAS_TO_LPS))
    mover = vtk.vtkTransformPolyDataFilter()
    mover.SetInputData(surface)
    mover.SetTransform(to_ultrasound)
    writer = vtk.vtkSTLWriter()
    writer.SetInputConnection(mover.GetOutputPort())
    writer.SetFileTypeToBinary()
    writer.SetHeader("ProsRegNet ultrasound space. SPACE=LPS")  # Slicer reads the frame from here
    writer.SetFileName(str(path))
    if not writer.Write():
        raise InputError(f"Cannot write {path.name}. Choose another folder.")
