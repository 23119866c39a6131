"""How often each of the slips that people make is flagged or mended, and what becomes of the confidence.

python -m benchmarks.wholemount.mistakes [--split train] [--only WORDS...]
"""

import argparse
import tempfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.gland.cases import Scan, masks_for, wrong_scans
from benchmarks.tables import print_table
from prosregnet.geometry.affine import Array, Mask
from prosregnet.geometry.outlines import mask_of
from prosregnet.gland.checks import check_mask
from prosregnet.gland.finding import FoundGland, find_gland
from prosregnet.histology.inputs.reading import CaseInputs
from prosregnet.histology.inputs.sections import SectionInputs, read_section
from prosregnet.histology.mapping.registration import register_sections
from prosregnet.histology.methods.interface import load_method
from prosregnet.histology.placement.placing import place_sections
from prosregnet.io.volumes.volume import Volume
from prosregnet.training.histology.matching.mistakes import restated

from .cases import Patient, patient_folders, read_patient, with_drawn_outlines

_SECTIONS = 3
_MENDED_MM = 2.5
_LABEL_PINK, _MARGIN = (232, 160, 190), 160


@dataclass(frozen=True)
class Outcome:
    codes: set[str]
    error_mm: float = np.nan
    confidence: float = np.nan
    """The error and the confidence are those of the sections that hold the mistake."""
    is_verified: bool = True


class Slips:
    """Three neighbouring sections of one patient, sound and with each mistake."""

    def __init__(self, patient: Patient, stranger: Patient) -> None:
        self._given, self._patient, self._stranger = patient, with_drawn_outlines(patient), stranger
        self._mri, self._random = self._patient.inputs.mri, np.random.default_rng(zlib.crc32(patient.name.encode()))
        self._first = max(0, len(patient.sections) - _SECTIONS) // 2
        self._sections = patient.inputs.sections[self._first :][:_SECTIONS]

    def trials(self) -> Iterator[tuple[str, Callable[[], Outcome | None]]]:
        sections, run, middle = self._sections, self._run, len(self._sections) // 2
        sign = self._random.choice([-1, 1])
        yield "Sound", partial(run, sections)
        yield "Sound, all the patient's sections", partial(run, self._patient.inputs.sections, first=0)
        yield "Another patient's sections", partial(run, self._stranger.inputs.sections[: len(sections)], marked=False)
        changes = {
            "Stated mirrored": partial(restated, flip=True),
            "The front 30% missing": _without_front,
            "Stated upside down": partial(restated, rotation_deg=180.0),
            "Rotation stated 30° off": partial(restated, rotation_deg=30.0 * sign),
            "A pink label touching the tissue": partial(_with_label, side=sign),
        }
        for name, change in changes.items():
            yield name, lambda change=change: run(list(map(change, sections)))
        for name, change in list(changes.items())[:2]:
            yield (
                f"{name}, in one section",
                lambda change=change: run(
                    [change(each) if number == middle else each for number, each in enumerate(sections)], only=middle
                ),
            )
        for step in (1, 2):
            yield f"Slices {step} off", partial(self._shifted, step)
        for name, apart in (("neighbouring", 1), ("distant", 3)):
            yield f"Two {name} slides swapped, among all", partial(self._swapped, apart)
        scan, other = (Scan(e.name, e.inputs.mri.t2, e.inputs.mri.gland, None) for e in (self._given, self._stranger))
        for name, mask in masks_for(scan, other):
            if name != "Sound":
                yield name, partial(run, sections, gland=mask)
        for name, t2, mask in wrong_scans(scan):
            if t2.grid is scan.t2.grid:
                yield name, partial(run, sections, t2=t2)
            else:
                yield name, lambda t2=t2, mask=mask: Outcome({each.code for each in check_mask(mask, find_gland(t2))})
        whole, on_found = self._patient.inputs.sections, self._on_found_gland
        yield "On a found gland: sound", partial(on_found, whole)
        yield "On a found gland: stated mirrored", partial(on_found, [restated(each, flip=True) for each in whole])
        yield "On a found gland: another patient's", partial(on_found, self._stranger.inputs.sections, marked=False)
        yield "On a found gland: slices 1 off", partial(on_found, whole[1:])

    @cached_property
    def _found(self) -> FoundGland:
        return find_gland(self._mri.t2)

    def _on_found_gland(self, sections: list[SectionInputs], marked: bool = True) -> Outcome:
        """From the first slice on. The finder's doubts about its own outline are left out."""
        inputs = self._patient.inputs
        sections, mri = (
            sections[: len(inputs.sections)],
            replace(self._mri, gland=self._found.gland, gland_source="found"),
        )
        inputs = replace(inputs, mri=mri, sections=sections, stated_slices=inputs.stated_slices[: len(sections)])
        return _registered(inputs, self._patient if marked else None, None)

    def _shifted(self, step: int) -> Outcome | None:
        """As many of three sections as have a slice that far off."""
        sections = self._patient.inputs.sections
        if len(sections) <= step:
            return None
        first = max(0, len(sections) - step - _SECTIONS) // 2
        kept, towards_base = slice(first, min(first + _SECTIONS, len(sections) - step)), self._random.integers(2)
        own = sections[kept] if towards_base else sections[step:][kept]
        return self._run(own, first=first + step * towards_base)

    def _swapped(self, apart: int) -> Outcome | None:
        sections = list(self._patient.inputs.sections)
        if len(sections) <= apart:
            return None
        one = (len(sections) - 1 - apart) // 2
        sections[one], sections[one + apart] = sections[one + apart], sections[one]
        return self._run(sections, first=0, only=one)

    def _run(
        self,
        sections: list[SectionInputs],
        first: int | None = None,
        only: int | None = None,
        marked: bool = True,
        gland: Mask | None = None,
        t2: Volume | None = None,
    ) -> Outcome:
        mri = replace(self._mri, gland=self._mri.gland if gland is None else gland, t2=t2 or self._mri.t2)
        doubts = check_mask(mri.gland, find_gland(t2) if t2 else self._found)
        indices = self._patient.inputs.stated_slices[self._first if first is None else first :][: len(sections)]
        sections = [replace(each, reasons=[*doubts, *each.reasons]) for each in sections]
        inputs = replace(self._patient.inputs, mri=mri, sections=sections, stated_slices=indices)
        return _registered(inputs, self._patient if marked else None, only)


def _registered(inputs: CaseInputs, patient: Patient | None, only: int | None) -> Outcome:
    registered = register_sections(inputs, place_sections(inputs), load_method("best"))
    codes = {reason.code for each in registered for reason in each.record.reasons}
    wrong, errors_mm = registered if only is None else [registered[only]], []
    for section in wrong:
        for marked in patient.sections if patient else ():
            section_xy = marked.section_xy + _MARGIN * (section.inputs.size != patient.inputs.sections[0].size)
            kept = mask_of(section.inputs.gland, section.inputs.size, np.eye(3))[*section_xy.astype(int).T[::-1]]
            if marked.id == section.record.id and kept.any():
                misses_mm = section.transform.section_to_mri(section_xy[kept]) - marked.mri_lps[kept]
                errors_mm.append(np.linalg.norm(misses_mm, axis=1).mean())
    confidence = np.mean([each.record.confidence for each in wrong])
    return Outcome(codes, np.mean(errors_mm or np.nan), confidence, all(each.record.examined for each in registered))


def _on_slide(section: SectionInputs) -> tuple[Array, Mask]:
    """The picture on glass with room around it, and where its gland is."""
    gland = np.pad(mask_of(section.gland, section.size, np.eye(3)), _MARGIN)
    picture = np.pad(section.thumbnail, [(_MARGIN, _MARGIN)] * 2 + [(0, 0)])
    return np.where(gland[..., None] & (picture.max(axis=2, keepdims=True) > 30), picture, np.uint8(244)), gland


def _read_again(section: SectionInputs, picture: Array) -> SectionInputs:
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(picture).save(path := Path(folder, "section.bmp"))
        return read_section(section.id, section.entry.model_copy(update={"image": path}), {})


def _without_front(section: SectionInputs) -> SectionInputs:
    picture, gland = _on_slide(section)
    rows = np.flatnonzero(gland.any(axis=1))
    picture[: rows[0] + round(0.3 * len(rows))] = 244
    return _read_again(section, picture)


def _with_label(section: SectionInputs, side: int) -> SectionInputs:
    """A quarter as wide as the gland, half as tall, and with lines of print."""
    picture, gland = _on_slide(section)
    rows, columns = np.nonzero(gland)
    tip, width = (side * columns).argmax(), np.ptp(columns) // 4
    y, x = np.indices(gland.shape)
    along, out = np.abs(y - rows[tip]), side * (x - columns[tip])
    label = (along < np.ptp(rows) // 4) & (out > -8) & (out < width) & ~gland
    picture[label] = _LABEL_PINK
    picture[label & (y % 30 < 5) & (x % 12 < 8) & (out > 15) & (out < width - 15)] = 50
    return _read_again(section, picture)


def _row(name: str, outcomes: list[Outcome]) -> list[object]:
    flagged = sum(bool(each.codes) for each in outcomes)
    caught = sum(bool(each.codes) or each.error_mm < _MENDED_MM for each in outcomes)
    passed = sum(each.is_verified and not each.codes for each in outcomes)
    figures = np.ma.masked_invalid([(each.error_mm, each.confidence) for each in outcomes]).mean(axis=0)
    codes = Counter(code for each in outcomes for code in each.codes)
    reasons = ", ".join(f"`{code}` {count}" for code, count in codes.most_common(3))
    return [name, len(outcomes), flagged, caught, passed, *(f"{each:.2f}" if each else "" for each in figures), reasons]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="validation")
    parser.add_argument("--only", nargs="+", default=[""], help="Try the mistakes whose names hold any of these.")
    arguments, outcomes = parser.parse_args(), defaultdict(list)
    patients = [read_patient(each) for each in patient_folders(arguments.split)]
    for patient, stranger in zip(patients, [*patients[1:], patients[0]], strict=True):
        for name, trial in Slips(patient, stranger).trials():
            if any(words in name for words in arguments.only) and (outcome := trial()):
                outcomes[name].append(outcome)
    header = ["Case", "Patients", "Flagged", "Flagged or under 2.5 mm", "Passed", "Error, mm", "Confidence"]
    print_table([*header, "Commonest reasons"], (_row(*each) for each in outcomes.items()))


if __name__ == "__main__":
    main()
