"""Noticing a file that was left unchanged when a section's entry was copied."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from prosregnet.histology.case.labels import CANCER, GLAND
from prosregnet.histology.mapping.registration import RegisteredSection
from prosregnet.results.folder import InputFile


def repeated_files(sections: Sequence[RegisteredSection], inputs: Mapping[str, InputFile]) -> Iterator[str]:
    """Reasons for review. Two sections may share a slide, as long as each has its own tissue on it."""
    for pair in combinations(sections, 2):
        first, second = (each.record.id for each in pair)
        image, other_image = (inputs.get(f"{name}.image") for name in (first, second))
        gland, other_gland = (each.section_outlines[GLAND] for each in pair)
        same_image = image and other_image and image.sha256 == other_image.sha256
        if same_image and gland.intersection(other_gland).area > gland.area / 2:
            yield f"{first} and {second} are the same tissue of the same picture. Give each section its own image."
        cancer, other_cancer = (each.section_outlines.get(CANCER) for each in pair)
        if not same_image and cancer and cancer == other_cancer and _drawn(first, inputs) & _drawn(second, inputs):
            yield f"{first} and {second} take their cancer outlines from one file. Give each section its own."


def _drawn(section_id: str, inputs: Mapping[str, InputFile]) -> set[str]:
    keys = (f"{section_id}.annotations", f"{section_id}.labels.")
    return {each.path for name, each in inputs.items() if name.startswith(keys)}
