"""Targets and contours carried into ultrasound space, and biopsy cores carried back."""

from pathlib import Path

import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.geometry.transform import Transform
from prosregnet.io.file_names import distinct_stems, unused_path
from prosregnet.io.files import scratch_folder
from prosregnet.io.tables.markups import write_markups
from prosregnet.io.transforms.itk import write_transform
from prosregnet.io.volumes.segmentations import Segment, write_segments
from prosregnet.io.volumes.volume import Volume, write_volume
from prosregnet.results.trus import ELASTIC_FILE, TRANSFORM_FILE, TRUS_GLAND_FILE, write_carried_points
from prosregnet.scene import markups, segments, volumes
from prosregnet.scene.frames import lps_from_ras
from prosregnet.scene.state import Node
from prosregnet.scene.trus.inputs import Inputs, new_node
from prosregnet.trus.carrying import is_within, onto_trus
from prosregnet.trus.estimate import PoseAssessment


def export_to_ultrasound(
    inputs: Inputs, shown: Transform, assessment: PoseAssessment, margins_mm: Array, gland: Volume | None, parent: Path
) -> Path:
    """Write into a new folder within `parent`, so that files of two poses never mix, and return it."""
    contours, folder = inputs["mr_gland"], unused_path(parent / "ultrasound-space")
    with scratch_folder(parent) as temporary:
        staging = temporary / folder.name
        staging.mkdir()
        write_transform(Transform(shown.affine), staging / TRANSFORM_FILE)
        if shown.field:
            write_transform(shown, staging / ELASTIC_FILE)
        if gland:
            write_volume(gland, staging / TRUS_GLAND_FILE)
        if len(targets := inputs.points("targets")):
            labels, on_trus = markups.point_labels(inputs["targets"]), shown.fixed_to_moving(targets)
            write_markups(staging / "targets.mrk.json", labels, on_trus)
            write_carried_points(staging / "targets.csv", labels, on_trus, margins_mm, assessment.state)
        if contours is not None and segments.segment_ids(contours):
            _write_contours(inputs, shown, assessment, staging)
        staging.rename(folder)
    return folder


def targets_outside(inputs: Inputs, shown: Transform) -> list[str]:
    """The labels of targets that are put beyond the ultrasound volume."""
    if inputs["targets"] is None:
        return []
    within = is_within(inputs.trus_grid(), shown.fixed_to_moving(inputs.points("targets")))
    return [label for label, inside in zip(markups.point_labels(inputs["targets"]), within, strict=True) if not inside]


def copy_cores_to_mr(inputs: Inputs, shown: Transform) -> Node:
    """A new, locked list that stays on the MR whatever the pose does next."""
    cores: Node = inputs["cores"]
    node = new_node(cores.GetScene(), cores.GetClassName(), f"{cores.GetName()} on MR")
    markups.set_points(node, shown.moving_to_fixed(inputs.points("cores")), markups.point_labels(cores))
    node.SetLocked(True)
    return node


def _write_contours(inputs: Inputs, shown: Transform, assessment: PoseAssessment, folder: Path) -> None:
    node: Node = inputs["mr_gland"]
    mr_grid, grid = volumes.grid_of_node(inputs["mr"]), inputs.trus_grid()
    found = {key: node.GetSegmentation().GetSegment(key) for key in segments.segment_ids(node)}
    masks = []
    for key, segment in found.items():
        on_mr = Volume(segments.mask_from_segment(node, key, mr_grid), mr_grid)
        masks.append(Segment(segment.GetName(), onto_trus(on_mr, shown, grid).array, segment.GetColor()))
    write_segments(masks, grid, folder / "contours.seg.nrrd", state=assessment.state, review=assessment.review)

    names = [f"{number} {segment.GetName()}" for number, segment in enumerate(found.values(), start=1)]
    node.CreateClosedSurfaceRepresentation()
    for key, stem in zip(found, distinct_stems(names).values(), strict=True):
        _write_surface(node, key, shown, folder / f"{stem}.stl")


def _write_surface(node: Node, segment_id: str, shown: Transform, path: Path) -> None:
    surface = vtk.vtkPolyData()
    node.GetClosedSurfaceRepresentation(segment_id, surface)
    if not surface.GetNumberOfPoints():
        return
    to_world, seen = vtk.vtkGeneralTransform(), vtk.vtkPoints()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(node.GetParentTransformNode(), None, to_world)
    to_world.TransformPoints(surface.GetPoints(), seen)
    seen.SetData(numpy_to_vtk(shown.fixed_to_moving(lps_from_ras(vtk_to_numpy(seen.GetData()))), deep=True))
    surface.SetPoints(seen)
    writer = vtk.vtkSTLWriter()
    writer.SetInputData(surface)
    writer.SetFileTypeToBinary()
    writer.SetHeader("ProsRegNet ultrasound space. SPACE=LPS")  # Slicer reads the frame from here
    writer.SetFileName(str(path))
    if not writer.Write():
        raise InputError(f"Cannot write {path.name}. Choose another folder.")
