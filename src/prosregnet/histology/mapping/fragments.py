"""Giving each fragment of a registered section its own record."""

from dataclasses import replace

from prosregnet.histology.assembly.splitting import LaidFragment, laid_fragments
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.reading import CaseInputs
from prosregnet.histology.mapping.carrying import Carried
from prosregnet.histology.mapping.registration import RegisteredSection
from prosregnet.results.reasons import SIDE_UNCONFIRMED


def by_fragment(inputs: CaseInputs, sections: list[RegisteredSection]) -> list[RegisteredSection]:
    """One for each of the case's pictures."""
    split = []
    for number, whole in enumerate(sections):
        whole.record.block = inputs.blocks.numbers[number] if inputs.blocks else None
        if whole.record.id not in inputs.assemblies:
            split.append(whole)
            continue
        upright = Orientation(whole.record.flip, whole.record.rotation_deg)
        laid = laid_fragments(inputs.assemblies[whole.record.id], upright)
        split += [_fragment(whole, *each) for each in zip(whole.fragments, laid, strict=True)]
    return split


def _fragment(whole: RegisteredSection, carried: Carried, laid: LaidFragment) -> RegisteredSection:
    fragment, entry = carried.inputs, carried.inputs.entry
    reasons = dict.fromkeys([*whole.record.reasons, *fragment.reasons])
    left_out = {
        "mri_slice": "mri_slice" in whole.record.estimated,
        "flip": entry.flip is None,
        "rotation_deg": entry.rotation_deg is None,
    }
    own = {
        "id": fragment.id,
        "section": whole.record.id,
        "position": laid.position,
        "assessed": fragment.assessed,
        "flip": laid.orientation.flip,
        "rotation_deg": laid.orientation.rotation_deg,
        "estimated": [name for name, is_estimated in left_out.items() if is_estimated],
        "side_confirmed": whole.record.side_confirmed and all(each.code != SIDE_UNCONFIRMED for each in reasons),
        "size": fragment.size,
        "pixel_size_um": fragment.pixel_size_um,
        "stated_pixel_size_um": fragment.stated_pixel_size_um,
        "corrections": len(entry.corrections),
        "reasons": [each.model_copy(update={"section": fragment.id}) for each in reasons],
    }
    return replace(whole, **vars(carried), record=whole.record.model_copy(update=own), fragments=())
