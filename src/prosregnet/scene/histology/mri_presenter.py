"""Choosing the MRI's volumes and segments, from the scene or from disk."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from prosregnet.errors import InputError
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.palette import WHITE, rgb_fractions
from prosregnet.io.volumes.sources import VolumeSource
from prosregnet.io.volumes.volume import Volume
from prosregnet.scene import segments, volumes
from prosregnet.scene.histology import display, mri_nodes
from prosregnet.scene.histology.mri_nodes import GLAND, T2
from prosregnet.scene.histology.session import Session
from prosregnet.scene.state import Node

Source = dict[str, Any]


class MriPresenter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.choices: list[dict[str, Any]] = []
        """The series or segments of a file that holds several, while the user has yet to pick one."""
        self._on_pick: Callable[[Source], None] = lambda source: None

    def choose(self, slot: str, node: Node | None, segment_id: str = "") -> None:
        session = self._session
        if node is not None and node in map(session.section_nodes.outlines_node, session.draft.sections):
            session.changed()
            raise InputError("Those are a section's outlines. Choose a segment that was drawn on the MRI.")
        chosen = session.draft.mri.setdefault(slot, mri_nodes.new_input(slot))
        earlier = session.state.node(slot)
        if slot == T2 and earlier not in (None, node):
            self._drop_companions()
        if node is not None and node is earlier:
            segment_id = segments.unless_deleted(node, chosen.segment_id, segment_id)
        elif node is not None and mri_nodes.is_mask(slot):
            node.CreateDefaultDisplayNodes()
            node.SetDisplayVisibility(True)
            segments.show_outlines(node)  # Slicer fills segments, which hides the anatomy to be compared.
        session.state.set_node(slot, node)
        chosen.segment_id = segment_id
        session.reframe |= slot in (T2, GLAND)
        session.survey_mri()
        session.changed()

    def edit_gland(self) -> None:
        session = self._session
        grid = mri_nodes.require(session.mri).stack.grid
        if GLAND not in mri_nodes.require(session.mri).fingerprints:
            node = session.state.own_node(mri_nodes.LOADED_MASKS, segments.SEGMENTATION, "MRI segments")
            if GLAND not in segments.segment_ids(node):
                empty = Volume(mri_nodes.require(session.mri).gland, grid)
                segments.set_segment(node, GLAND, empty, rgb_fractions(WHITE), "Gland")
                segments.show_outlines(node, fill=0.2)
            self.choose(GLAND, node, GLAND)
        display.show_alone(display.MRI)
        segments.open_segment_editor(
            session.state.node(GLAND), session.state.node(T2), session.draft.mri[GLAND].segment_id
        )

    def load(self, slot: str, path: Path) -> None:
        if slot != T2:
            mri_nodes.require(self._session.mri)
        self.look_into(path, mri_nodes.is_mask(slot), lambda source: self._read(slot, source))

    def look_into(self, path: Path, is_mask: bool, on_pick: Callable[[Source], None]) -> None:
        """Pass on what a file or DICOM folder holds: at once, or when the user has picked among several."""

        def offer(choices: list[dict[str, Any]]) -> None:
            self.choices, self._on_pick = choices, on_pick
            if len(choices) == 1:
                self.pick(0)
            else:
                self._session.status.show_message("It holds several. Pick one under MRI, and press Use.")
                self._session.changed()

        arguments = {"path": path, "is_mask": is_mask}
        self._session.jobs.run("histology_inputs.choices", arguments, offer, title="Reading")

    def pick(self, index: int) -> None:
        source, self.choices = self.choices[index]["source"], []
        self._session.changed()
        self._on_pick(source)

    def _drop_companions(self) -> None:
        """What was chosen with one T2 must not pass for the next patient's. It stays in the scene, hidden."""
        state, draft = self._session.state, self._session.draft
        dropped = []
        for slot in [slot for slot in draft.mri if slot != T2]:
            if node := state.node(slot):
                dropped.append(mri_nodes.title_of(slot, draft))
                if mri_nodes.is_mask(slot):
                    node.SetDisplayVisibility(False)
            state.set_node(slot, None)
            del draft.mri[slot]
        state.set_node(mri_nodes.LOADED_MASKS, None)
        if dropped:
            self._session.status.show_message(f"The T2 has changed, so choose these anew: {', '.join(dropped)}.")

    def _read(self, slot: str, source: Source) -> None:
        session = self._session

        def show(answer: dict[str, Any]) -> None:
            given = VolumeSource.model_validate(source)
            if slot == T2:
                if session.state.node(T2):
                    self._drop_companions()
                load_t2(session, answer, given)
            else:
                mri_nodes.load_slot(session.state, session.draft, slot, Volume(answer["voxels"], grid), given)
                session.status.show_message("\n".join(answer["notes"]))
            session.reframe = True
            session.survey_mri()
            session.changed()

        if slot == T2:
            session.jobs.run("histology_inputs.read_t2", {"source": source}, show, title="Reading the T2")
            return
        grid, t2 = volumes.grid_of_node(session.state.node(T2)), session.draft.mri[T2]
        from_file = mri_nodes.unchanged_source(t2, mri_nodes.require(session.mri).fingerprints[T2])
        arguments = {
            "source": source,
            "is_mask": mri_nodes.is_mask(slot),
            "size": grid.size,
            "index_to_lps": grid.index_to_lps,
            "frame": t2.origin.frame_of_reference if t2.origin and from_file else None,
        }
        session.jobs.run("histology_inputs.read_onto_t2", arguments, show, title="Reading")


def load_t2(session: Session, read: dict[str, Any], source: VolumeSource) -> VolumeGrid:
    """Show a T2 that the worker read, and give the grid of its file."""
    t2 = Volume(read["voxels"], VolumeGrid(read["voxels"].shape[::-1], read["index_to_lps"]))
    origin = {"frame_of_reference": read["frame"], "ascends": read["ascends"]}
    mri_nodes.load_slot(session.state, session.draft, T2, t2, source, **origin)
    return t2.grid
