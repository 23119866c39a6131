"""The MRI's and the sections' outlines as smooth lines. Segments would be drawn as the steps of the MRI's voxels."""

from collections.abc import Iterable

from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region
from prosregnet.histology.case.labels import CANCER, SAMPLED
from prosregnet.io.palette import label_colours, rgb_fractions
from prosregnet.scene.histology import mri_nodes
from prosregnet.scene.histology.session import Session
from prosregnet.scene.state import Node
from prosregnet.scene.surfaces import slabs, without_steps

_ON_MRI, _ON_SECTIONS = "line-mri-", "line-section-"


class OutlineModels:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._drawn_from: dict[str, object] = {}

    def on_mri(self) -> list[Node | None]:
        return list(map(self._session.state.node, self._session.state.roles(_ON_MRI)))

    def on_sections(self) -> list[Node | None]:
        return list(map(self._session.state.node, self._session.state.roles(_ON_SECTIONS)))

    def update(self) -> None:
        """Only what has changed is drawn again."""
        state, wanted = self._session.state, {*self._draw_on_mri(), *self._draw_on_sections()}
        for role in {*state.roles(_ON_MRI), *state.roles(_ON_SECTIONS)} - wanted:
            state.remove_node(role)

    def _draw_on_mri(self) -> Iterable[str]:
        mri, draft = self._session.mri, self._session.draft
        for slot, mask in mri.masks.items() if mri else ():
            assert mri is not None
            role, pixel_mm = _ON_MRI + slot, mri.stack.pixel_mm.min()
            if mask.any() and self._is_behind(role, mri.fingerprints[slot]):
                levels = [Level.of_slice(mri.stack, index) for index in range(mri.stack.count)]
                regions = [(each, without_steps(each.region_of(mask, mri.stack.grid), pixel_mm)) for each in levels]
                name = f"MRI {mri_nodes.title_of(slot, draft)}"
                self._draw(role, name, regions, mri_nodes.colour_of(slot, draft), bold=slot == "label-cancer")
            if mask.any():
                yield role

    def _draw_on_sections(self) -> Iterable[str]:
        session = self._session
        colours = label_colours(session.result.record.labels) if session.result else {}
        for section in session.draft.sections:
            level = session.registered_level(section)
            if level is None or session.verdict_of(section).rejects:
                continue
            outlines = session.outlines_of(section)
            for number, (name, colour) in enumerate(colours.items()):
                if name != SAMPLED and name in outlines and not outlines[name].is_empty:
                    role = f"{_ON_SECTIONS}{section.key}-{number}"
                    if self._is_behind(role, outlines[name]):
                        self._draw(role, f"{section.id} {name}", [(level, outlines[name])], colour, bold=name == CANCER)
                    yield role

    def _is_behind(self, role: str, source: object) -> bool:
        earlier, self._drawn_from[role] = self._drawn_from.get(role), source
        is_same = earlier == source if isinstance(source, str) else earlier is source
        return not is_same or self._session.state.node(role) is None

    def _draw(self, role: str, name: str, regions: list[tuple[Level, Region]], colour: str, *, bold: bool) -> None:
        node = self._session.state.own_node(role, "vtkMRMLModelNode", f"{name} outline", hidden=True)
        node.SetAndObservePolyData(slabs(regions, capped=False))
        display = node.GetDisplayNode()
        display.SetColor(*rgb_fractions(colour))
        display.SetSliceIntersectionThickness(3 if bold else 2)
        display.SetVisibility2D(True)
