"""The nodes that the user chose. The MR stays where it is, and the ultrasound's nodes hang under the pose."""

import zlib
from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np
import slicer

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.transform import Transform
from prosregnet.io.volumes.volume import Volume
from prosregnet.scene import markups, segments, transforms, volumes
from prosregnet.scene.frames import RAS_TO_LPS, read_matrix
from prosregnet.scene.state import Node, SceneState
from prosregnet.trus.deformation import Deformation
from prosregnet.trus.pose import NO_PAIRS, PointPairs, middle_of, pose_through
from prosregnet.trus.scans import Scans

MR_ROLES = ("mr", "mr_gland", "targets", "mr_landmarks", "mr_guide", "mapped_cores")
TRUS_ROLES = ("trus", "trus_gland", "found_gland", "capsule", "trus_landmarks", "trus_guide", "cores")
GLAND_ROLES = ("mr_gland", "trus_gland")
_COMPANIONS = {scan: companions for scan, *companions in (MR_ROLES, TRUS_ROLES)}


class Inputs:
    def __init__(self, state: SceneState) -> None:
        self._state = state
        self.segment_ids = dict.fromkeys(GLAND_ROLES, "")
        self._deformation: Deformation | None = None

    def __getitem__(self, role: str) -> Node | None:
        return self._state.node(role)

    @property
    def complete(self) -> bool:
        return all(node is not None and node.GetImageData() is not None for node in (self["mr"], self["trus"]))

    @property
    def transform(self) -> Node:
        return self._state.own_node("pose", transforms.LINEAR, "Ultrasound pose")

    @property
    def _holder(self) -> Node:
        """The elastic stage lies between the ultrasound and the pose, which so stays linear and keeps its handles."""
        return self["deformation"] or self.transform

    def deform(self, deformation: Deformation | None) -> None:
        if deformation is self._deformation and (deformation is None) == (self["deformation"] is None):
            return
        self._deformation, holder = deformation, self.transform
        if deformation:
            holder = self._state.own_node("deformation", transforms.GRID, "Ultrasound deformation")
            holder.SetAndObserveTransformNodeID(self.transform.GetID())
            transforms.set_field_lps(holder, deformation.field)
        for node in filter(None, map(self.__getitem__, TRUS_ROLES)):
            if node.GetParentTransformNode() in (self.transform, self._holder):
                node.SetAndObserveTransformNodeID(holder.GetID())
        if not deformation:
            self._state.remove_node("deformation")

    def choose(self, role: str, node: Node | None, segment_id: str = "") -> None:
        previous = self[role]
        if node is not None and node is not previous:
            self._check(role, node)
        if role in _COMPANIONS and previous not in (None, node):
            self._drop(_COMPANIONS[role])
        self._state.set_node(role, node)
        if role in GLAND_ROLES:
            self.segment_ids[role] = segments.chosen_segment(node, segment_id, previous, self.segment_ids[role])
        if role in TRUS_ROLES and node is not previous:
            if previous is not None and previous not in map(self.__getitem__, TRUS_ROLES):
                previous.SetAndObserveTransformNodeID(None)
            if node is not None:
                node.SetAndObserveTransformNodeID(self._holder.GetID())

    def check_attached(self) -> None:
        """Refuse to go on if another module has hardened or replaced the pose, or hung an MR node under it."""
        pose, holder = self.transform, self._holder
        for role in (*MR_ROLES, *TRUS_ROLES):
            parent = node.GetParentTransformNode() if (node := self[role]) else None
            if node and (parent is not holder if role in TRUS_ROLES else parent in (pose, holder)):
                raise InputError(
                    f"The transform of {node.GetName()} was changed in another module. Choose None for it here, "
                    "then choose it again."
                )
        if pose.GetParentTransformNode() is not None:
            raise InputError(f"{pose.GetName()} was put under another transform. Take it out again in Data.")
        if holder is not pose and holder.GetParentTransformNode() is not pose:
            raise InputError(f"{holder.GetName()} was taken from under the pose. Put it back in Data.")

    def trus_grid(self) -> VolumeGrid:
        """In the ultrasound's own space, whatever the pose."""
        node = self._state.node("trus")
        assert node is not None
        return VolumeGrid(tuple(node.GetImageData().GetDimensions()), RAS_TO_LPS @ read_matrix(node.GetIJKToRASMatrix))

    def scans(self) -> Scans:
        mr = replace(volumes.volume_from_node(self["mr"]), patient=_patient_of(self["mr"]))
        trus = Volume(slicer.util.arrayFromVolume(self["trus"]), self.trus_grid(), patient=_patient_of(self["trus"]))
        return Scans(mr, trus, self.gland("mr_gland", mr.grid), self.gland("trus_gland", trus.grid))

    def gland(self, role: str, grid: VolumeGrid) -> Volume | None:
        node, segment_id = self[role], self.segment_ids[role]
        if node is None or segment_id not in segments.segment_ids(node):
            return None
        return Volume(segments.mask_from_segment(node, segment_id, grid, own_frame=role in TRUS_ROLES), grid)

    def points(self, role: str) -> Array:
        """A point list in the space of the scan that it belongs to."""
        if self[role] is None:
            return np.empty((0, 3))
        return (markups.own_points_lps if role in TRUS_ROLES else markups.points_lps)(self[role])

    def pairs(self, kind: str) -> PointPairs:
        """The `guide` or the `landmarks`. None while the two lists differ in length, as any may lack its partner."""
        on_mr, on_trus = self.points(f"mr_{kind}"), self.points(f"trus_{kind}")
        return PointPairs(on_mr, on_trus) if len(on_mr) == len(on_trus) else NO_PAIRS

    def is_paired(self, kind: str) -> bool:
        return len(self.points(f"mr_{kind}")) == len(self.points(f"trus_{kind}"))

    def middles_together(self) -> Transform:
        """A pose that shows both scans at once."""
        mr, trus = volumes.grid_of_node(self["mr"]), self.trus_grid()
        return Transform(pose_through(np.eye(3), middle_of(mr), middle_of(trus)))

    def pair_key(self) -> str:
        """Names the two scans by their voxels, which outlast node ids."""
        arrays = (np.ascontiguousarray(slicer.util.arrayFromVolume(self[role])) for role in ("mr", "trus"))
        return "".join(f"{zlib.crc32(array.data):08x}" for array in arrays)

    def fingerprint(self) -> tuple[object, ...]:
        """Changes whenever `scans` would, and costs next to nothing."""
        marks: list[object] = [volumes.grid_of_node(self["mr"]).index_to_lps.tobytes()]
        marks.append(self.trus_grid().index_to_lps.tobytes())
        for role in ("mr", "trus", *GLAND_ROLES):
            node = self[role]
            if node is None or role not in GLAND_ROLES:
                marks.append(node and node.GetImageData().GetMTime())
            elif segment := node.GetSegmentation().GetSegment(self.segment_ids[role]):
                source = segment.GetRepresentation(node.GetSegmentation().GetSourceRepresentationName())
                parent = node.GetParentTransformNode() if role in MR_ROLES else None
                marks += [role, self.segment_ids[role], source and source.GetMTime()]
                marks.append(parent and parent.GetTransformToWorldMTime())
        return tuple(marks)

    def _drop(self, roles: list[str]) -> None:
        """Contours and points of one scan must not pass for the next patient's. They stay in the scene, hidden."""
        for role in roles:
            if role in ("found_gland", "capsule"):  # These are not the user's.
                self._state.remove_node(role)
            elif node := self[role]:
                node.SetDisplayVisibility(False)
            self.choose(role, None)

    def _check(self, role: str, node: Node) -> None:
        if node in map(self.__getitem__, MR_ROLES if role in TRUS_ROLES else TRUS_ROLES):
            raise InputError(f"{node.GetName()} cannot belong to both the MR and the ultrasound. Choose another.")
        parent = node.GetParentTransformNode()
        if role in TRUS_ROLES and parent not in (None, self["pose"], self["deformation"]):
            raise InputError(f"{node.GetName()} is under the transform {parent.GetName()}. Harden or remove it first.")


def _patient_of(node: Node) -> str | None:
    """Only a volume from the DICOM database has one."""
    tree = slicer.vtkMRMLSubjectHierarchyNode.ResolveSubjectHierarchy(node.GetScene())
    item = tree.GetItemByDataNode(node) if node.GetAttribute("DICOM.instanceUIDs") else 0
    patient = item and tree.GetItemAncestorAtLevel(item, "Patient")
    given = (tree.GetItemAttribute(patient, f"DICOM.Patient{key}") for key in ("ID", "Name") if patient)
    return next((sha256(text.encode()).hexdigest() for each in given if (text := each.strip(" ^").casefold())), None)


def new_node(scene: Any, class_name: str, name: str) -> Node:
    node = scene.AddNewNodeByClass(class_name, scene.GenerateUniqueName(name))
    if class_name != volumes.SCALAR:
        node.CreateDefaultDisplayNodes()
    return node
