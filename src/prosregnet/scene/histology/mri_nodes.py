"""The MRI side of the case: the volumes and segments chosen in the scene."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, Mask, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.levels import Level
from prosregnet.geometry.planes import AxialStack
from prosregnet.histology.case.labels import role_of
from prosregnet.io.class_names import lesion_name
from prosregnet.io.palette import label_colours, rgb_fractions
from prosregnet.io.volumes.sources import VolumeSource
from prosregnet.io.volumes.volume import Volume
from prosregnet.scene import segments, volumes
from prosregnet.scene.histology.draft import Draft, MriInput, Origin, fingerprint
from prosregnet.scene.state import SceneState

T2, GLAND = "t2", "gland"
SLOT_TITLES = {
    T2: "T2",
    GLAND: "Gland",
    "label-cancer": "Lesion",
    "label-urethra": "Urethra",
    "label-landmarks": "Landmarks",
    "series-adc": "ADC",
    "series-dwi": "High b",
    "series-other": "Other series",
}
"""The slots that the form has a selector for. A case file may bring more."""

LOADED_MASKS = "loaded-masks"


def is_mask(slot: str) -> bool:
    return slot == GLAND or slot.startswith("label-")


def title_of(slot: str, draft: Draft) -> str:
    return draft.mri[slot].name if slot not in SLOT_TITLES else SLOT_TITLES[slot]


def new_input(slot: str) -> MriInput:
    return MriInput(name=slot.split("-")[-1])


def free_slot(kind: str, name: str, draft: Draft) -> str:
    """The slot for a case file's `label` or `series` of this name."""
    role = "cancer" if lesion_name(name) else role_of(name, {})
    slot = f"{kind}-{role or name.casefold()}"
    return slot if slot in SLOT_TITLES and slot not in draft.mri else f"{kind}-{len(draft.mri)}"


@dataclass(frozen=True, eq=False)
class MriSurvey:
    """What the chosen nodes held when they were last looked at."""

    stack: AxialStack
    t2_voxels: str
    gland: Mask
    """On the T2's grid, and empty if none is chosen."""
    masks: dict[str, Mask]
    fingerprints: dict[str, str]

    def gland_on(self, index: int) -> Mask:
        return self.stack.view(self.gland)[index] if 0 <= index < self.stack.count else np.zeros((0, 0), bool)

    def centre_on(self, level: Level) -> Array:
        """The point of a level that lies over the middle of the gland, or of the volume."""
        through, onward = (self.stack.plane(index).to_lps(self._footprint_mm.mean(axis=0)) for index in (0, 1))
        depth_mm, next_mm = level.plane.depth_mm([through, onward])
        return np.asarray(through + (onward - through) * depth_mm / (depth_mm - next_mm))

    @property
    def span_mm(self) -> float:
        return float(np.ptp(self._footprint_mm, axis=0).max())

    @cached_property
    def middle_lps(self) -> Array:
        """Of the gland, or of the volume."""
        filled = np.flatnonzero(self.stack.view(self.gland).any(axis=(1, 2))).tolist() or [0, self.stack.count - 1]
        return np.asarray(np.mean([self.centre_on(Level.of_slice(self.stack, filled[end])) for end in (0, -1)], axis=0))

    @cached_property
    def _footprint_mm(self) -> Array:
        covered = self.stack.view(self.gland).any(axis=0)
        pixels = np.argwhere(covered if covered.any() else ~covered)[:, ::-1]
        return apply_affine(self.stack.pixel_to_plane, [pixels.min(axis=0), pixels.max(axis=0)])


def survey(state: SceneState, draft: Draft) -> MriSurvey | None:
    t2 = read_slot(state, draft, T2)
    if t2 is None:
        return None
    contents = {slot: t2 if slot == T2 else read_slot(state, draft, slot, t2.grid) for slot in draft.mri}
    gland = contents.get(GLAND)
    return MriSurvey(
        AxialStack(t2.grid),
        fingerprint(t2.array),
        gland.array if gland else np.zeros(t2.grid.shape, bool),
        {slot: volume.array for slot, volume in contents.items() if volume and is_mask(slot)},
        {slot: _fingerprint_of(volume) for slot, volume in contents.items() if volume},
    )


def read_slot(state: SceneState, draft: Draft, slot: str, t2_grid: VolumeGrid | None = None) -> Volume | None:
    """What is chosen for a slot, as it is seen. A mask comes on the T2's grid."""
    node = state.node(slot)
    if node is None or slot not in draft.mri:
        return None
    if not is_mask(slot):
        return volumes.volume_from_node(node) if node.GetImageData() else None
    segment_id = draft.mri[slot].segment_id
    if t2_grid is None or segment_id not in segments.segment_ids(node):
        return None
    return Volume(segments.mask_from_segment(node, segment_id, t2_grid), t2_grid)


def load_slot(
    state: SceneState, draft: Draft, slot: str, volume: Volume, source: VolumeSource | None, **origin: Any
) -> None:
    """Put what was read from `source` into the scene, and choose it for the slot. A found gland has no source."""
    chosen = draft.mri.setdefault(slot, new_input(slot))
    title = title_of(slot, draft)
    if is_mask(slot):
        node = state.own_node(LOADED_MASKS, segments.SEGMENTATION, "MRI segments")
        segments.set_segment(node, slot, volume, rgb_fractions(colour_of(slot, draft)), title)
        segments.show_outlines(node)
        chosen.segment_id = slot
    else:
        node = state.own_node(f"loaded-{slot}", volumes.SCALAR, title)
        volumes.update_volume_node(node, volume)
        node.GetDisplayNode().AutoWindowLevelOn()  # It may have held another scan.
    state.set_node(slot, node)
    in_scene = read_slot(state, draft, slot, volumes.grid_of_node(state.node(T2)))
    assert in_scene is not None
    chosen.origin, chosen.found = None, "" if source else _fingerprint_of(in_scene)
    if source is None:
        return
    modified_ns = source.path.stat().st_mtime_ns
    chosen.origin = Origin(source=source, modified_ns=modified_ns, fingerprint=_fingerprint_of(in_scene), **origin)


def colour_of(slot: str, draft: Draft) -> str:
    """That of a mask's role. Segments from different files often all have one colour."""
    names = {each: each.removeprefix("label-") if each in SLOT_TITLES else draft.mri[each].name for each in draft.mri}
    names = {each: "cancer" if lesion_name(name) is not None else name for each, name in names.items()}
    return label_colours([name for each, name in names.items() if is_mask(each)], on_mri=True)[names[slot]]


def window_t2(state: SceneState, mri: MriSurvey) -> None:
    """Suit the T2's brightness to the gland, unless the user has set a window."""
    node = state.node(T2)
    if node and node.GetDisplayNode() and volumes.has_own_window(node) and mri.gland.any():
        volumes.window_for_gland(node, volumes.volume_from_node(node).array[mri.gland])


def unchanged_source(chosen: MriInput, current_fingerprint: str) -> VolumeSource | None:
    """The file that still holds exactly what the scene shows, if there is one."""
    origin = chosen.origin
    if origin is None or origin.fingerprint != current_fingerprint or not origin.source.path.exists():
        return None
    return origin.source if origin.source.path.stat().st_mtime_ns == origin.modified_ns else None


def require(mri: MriSurvey | None, *, gland: bool = False) -> MriSurvey:
    if mri is None:
        raise InputError("Choose the T2 volume first.")
    if gland and not mri.gland.any():
        raise InputError("Press Find gland, or choose or draw the gland's segment. It must lie within the T2.")
    return mri


def _fingerprint_of(volume: Volume) -> str:
    # To the micrometre, with an offset that keeps round figures away from the steps.
    return fingerprint(volume.array, np.floor(volume.grid.index_to_lps * 1000 + 0.4321).astype(np.int64))
