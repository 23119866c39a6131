"""Choosing the MRI's volumes and segments, from the scene or from disk."""

from collections.abc import Callable
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.geometry.planes import AxialStack
from prosregnet.io.palette import WHITE, rgb_fractions
from prosregnet.io.volumes.sources import VolumeSource
from prosregnet.io.volumes.volume import Volume
from prosregnet.scene import segments, volumes
from prosregnet.scene.histology import mri_nodes
from prosregnet.scene.histology.display import Display
from prosregnet.scene.histology.mri_nodes import GLAND, T2
from prosregnet.scene.histology.session import Question, Session
from prosregnet.scene.state import Node
from prosregnet.worker.messages.histology_inputs import Choice, FindGland, ListChoices, ReadOntoT2, ReadT2, VoxelsRead


class MriPresenter:
    def __init__(self, session: Session, display: Display) -> None:
        self._session, self._display = session, display

    def choose(self, slot: str, node: Node | None, segment_id: str = "") -> None:
        session = self._session
        if node is not None and node in map(session.section_nodes.outlines_node, session.draft.sections):
            session.changed()
            raise InputError("Those are a section's outlines. Choose a segment that was drawn on the MRI.")
        chosen = session.draft.mri.setdefault(slot, mri_nodes.new_input(slot))
        earlier = session.state.node(slot)
        if slot == T2 and earlier not in (None, node):
            self._drop_companions()
        if mri_nodes.is_mask(slot):
            segment_id = segments.chosen_segment(node, segment_id, earlier, chosen.segment_id)
        session.state.set_node(slot, node)
        chosen.segment_id = segment_id
        session.reframe |= slot in (T2, GLAND)
        session.survey_mri()
        session.changed()

    def find_gland(self) -> None:
        session = self._session
        mri_nodes.require(session.mri)
        t2 = volumes.volume_from_node(session.state.node(T2))

        def show(found: VoxelsRead) -> None:
            mri_nodes.load_slot(session.state, session.draft, GLAND, Volume(found.voxels, t2.grid), None)
            tell_of_found_gland(session, found.notes)
            self._look_again()

        session.jobs.run(FindGland(t2), show, title="Finding the gland")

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
        node = session.state.node(GLAND)
        assert node is not None
        node.CreateDefaultDisplayNodes()
        node.SetDisplayVisibility(True)
        self._display.draw_gland()

    def load(self, slot: str, path: Path) -> None:
        if slot != T2:
            mri_nodes.require(self._session.mri)
        self.look_into(path, mri_nodes.is_mask(slot), lambda source: self._read(slot, source))

    def look_into(self, path: Path, is_mask: bool, on_pick: Callable[[VolumeSource], None]) -> None:
        """Pass on what a file or DICOM folder holds: at once, or when the user has picked among several."""

        def offer(choices: list[Choice]) -> None:
            if len(choices) == 1:
                on_pick(choices[0].source)
            else:
                texts = [choice.text for choice in choices]
                self._session.ask(Question("It holds several. Which one?", texts, lambda i: on_pick(choices[i].source)))

        self._session.jobs.run(ListChoices(path, is_mask), offer, title="Reading")

    def _drop_companions(self) -> None:
        """What was chosen with one T2 must not pass for the next patient's. It stays in the scene."""
        state, draft = self._session.state, self._session.draft
        dropped = []
        for slot in [slot for slot in draft.mri if slot != T2]:
            if state.node(slot):
                dropped.append(mri_nodes.title_of(slot, draft))
            state.set_node(slot, None)
            del draft.mri[slot]
        state.set_node(mri_nodes.LOADED_MASKS, None)
        draft.other_keys.pop("zones", None)
        self._session.question = None
        if dropped:
            self._session.status.show_message(f"The T2 has changed, so choose these anew: {', '.join(dropped)}.")

    def _read(self, slot: str, source: VolumeSource) -> None:
        session = self._session

        def show_t2(t2: Volume) -> None:
            if session.state.node(T2):
                self._drop_companions()
            load_t2(session, t2, source)
            self._look_again()

        def show(read: VoxelsRead) -> None:
            mri_nodes.load_slot(session.state, session.draft, slot, Volume(read.voxels, grid), source)
            session.status.show_message("\n".join(read.notes))
            self._look_again()

        if slot == T2:
            session.jobs.run(ReadT2(source), show_t2, title="Reading the T2")
            return
        grid, t2 = volumes.grid_of_node(session.state.node(T2)), session.draft.mri[T2]
        from_file = mri_nodes.unchanged_source(t2, mri_nodes.require(session.mri).fingerprints[T2])
        frame = t2.origin.frame_of_reference if t2.origin and from_file else None
        session.jobs.run(ReadOntoT2(source, mri_nodes.is_mask(slot), grid, frame), show, title="Reading")

    def _look_again(self) -> None:
        self._session.reframe = True
        self._session.survey_mri()
        self._session.changed()


def tell_of_found_gland(session: Session, doubts: list[str]) -> None:
    text = "\n".join([*doubts, "The gland was found automatically. Scroll through it; the MRI tab can edit it."])
    (session.status.show_warning if doubts else session.status.show_message)(text)


def load_t2(session: Session, t2: Volume, source: VolumeSource) -> None:
    origin = {"frame_of_reference": t2.frame_of_reference, "ascends": AxialStack(t2.grid).ascends}
    mri_nodes.load_slot(session.state, session.draft, T2, t2, source, **origin)
