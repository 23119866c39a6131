"""Sound and mistaken cases made from each patient, and what the examination finds in them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.reading import CaseInputs
from prosregnet.histology.inputs.sections import SectionInputs
from prosregnet.histology.placement.comparison import Comparer
from prosregnet.histology.placement.examination import Examination, Examined
from prosregnet.histology.placement.judgement import Cause, signs_of
from prosregnet.histology.placement.sides import SideSigns
from prosregnet.training.histology.matching import mistakes
from prosregnet.training.histology.matching.pair_variants import freehand

_RUNS = (1, 3, 6)
_BY_EYE_DEG = 5
_MENDED_DEG = 15
_MOST_WOBBLE_MM = 1.2


@dataclass(frozen=True, eq=False)
class Made:
    name: str
    cause: Cause | None
    inputs: CaseInputs
    turn_deg: float | None = None
    """The turn that would mend it."""


@dataclass(frozen=True, eq=False)
class Example:
    """A run of a made case's sections."""

    name: str
    cause: Cause | None
    mended: bool
    of_case: Array
    of_sections: Array


class Patient:
    """One patient's stated sections, stored upright, with the MRI outlined in four ways."""

    def __init__(self, inputs: CaseInputs, generator: np.random.Generator) -> None:
        self._generator = generator
        stated = sorted(
            (inputs.usable_levels.index(index), number)
            for number, (each, index) in enumerate(zip(inputs.sections, inputs.stated_slices, strict=True))
            if index is not None
            and each.thumbnail is not None
            and None not in (each.entry.flip, each.entry.rotation_deg)
        )
        self.places = [place for place, _ in stated]
        self.sections = [inputs.sections[number] for _, number in stated]
        by_hand = partial(freehand, generator=generator, wobble_mm=generator.uniform(0.5, 1) * _MOST_WOBBLE_MM)
        self._inputs = inputs
        self._mris = {
            "given": inputs.mri,
            "smoothed": mistakes.with_outlines(inputs.mri, mistakes.smoothed),
            "freehand": mistakes.with_outlines(inputs.mri, by_hand),
            "found": mistakes.with_found_gland(inputs.mri),
        }
        self._by_eye = [
            mistakes.stored_as(each, Orientation(False, generator.normal(0, _BY_EYE_DEG))) for each in self.sections
        ]

    def made_cases(self, strangers: Sequence["Patient"]) -> Iterator[Made]:
        random, case, sections = self._generator, self._case, self.sections

        def any_hand() -> str:
            return str(random.choice(["smoothed", "freehand"]))

        def changed(change: Callable[[SectionInputs], SectionInputs], count: int = 3) -> CaseInputs:
            """A few neighbours are enough for a mistake whose pictures must all be described anew."""
            first = int(random.integers(max(0, len(sections) - count) + 1))
            return case([change(each) for each in sections[first : first + count]], any_hand(), first=first)

        for hand, own in (("given", sections), ("smoothed", sections), ("freehand", self._by_eye)):
            yield Made(f"sound, {hand} outlines", None, case(own, hand))
        yield Made("mirrored", Cause.MIRRORED, changed(mistakes.mirrored, 6))
        for step in (-2, -1, 1, 2):
            yield Made(f"slices {abs(step)} off", Cause.WRONG_SLICE, case(sections, "smoothed", step))
        yield Made("slices 1 off", Cause.WRONG_SLICE, case(self._by_eye, "freehand", random.choice([-1, 1])))
        for number in random.permutation(len(strangers))[:2]:
            theirs = strangers[number].sections
            start = random.integers(max(0, len(theirs) - len(sections)) + 1)
            yield Made("another patient", Cause.MISMATCH, case(theirs[start:], any_hand()))

        for name, least, most, count in (("turned 20° to 45°", 20, 45, 3), ("turned further", 60, 180, 2)):
            truth = Orientation(False, random.uniform(least, most) * random.choice([-1, 1]))
            yield Made(name, Cause.TURN, changed(partial(mistakes.stored_as, truth=truth), count), truth.rotation_deg)
        side_deg = random.choice([0, 0, 0, 90, 180, 270])
        cut = changed(
            lambda each: mistakes.with_part_missing(each, random.normal(side_deg, 8), random.uniform(0.22, 0.4))
        )
        yield Made("a part missing", Cause.MISSING_PART, cut)
        labelled = changed(lambda each: mistakes.with_label(each, random.uniform(0, 360), random.uniform(0.2, 0.32)))
        yield Made("a label taken for gland", Cause.WRONG_OUTLINE, labelled)
        for name, change in (
            ("one zone as the gland", partial(mistakes.inner_zone, size=random.uniform(0.6, 0.75))),
            ("vesicles in the gland", partial(mistakes.with_vesicles, size=random.uniform(0.14, 0.2))),
        ):
            sound = changed(lambda each: each)
            yield Made(name, Cause.WRONG_OUTLINE, replace(sound, mri=mistakes.with_outlines(sound.mri, change)))

    def cases_on_found_gland(self, strangers: Sequence["Patient"]) -> Iterator[Made]:
        """The gland finder's outline owes nothing to the sections, so no outline then fits as well as those above."""
        on_found = partial(self._case, hand="found")
        yield Made("sound, found outlines", None, on_found(self.sections))
        yield Made("mirrored", Cause.MIRRORED, on_found(list(map(mistakes.mirrored, self.sections))))
        for step in (self._generator.choice([-1, 1]), self._generator.choice([-2, 2])):
            yield Made(f"slices {abs(step)} off", Cause.WRONG_SLICE, on_found(self.sections, step=step))
        for stranger in strangers[:3]:
            yield Made("another patient", Cause.MISMATCH, on_found(stranger.sections))

    def side_signs(self, comparer: Comparer, *, on_found_gland: bool) -> SideSigns:
        """Never with the given outlines, since those that were derived from the sections give the side away."""
        case = self._case(self.sections, "found") if on_found_gland else self._case(self._by_eye, "freehand")
        return Examination(case, comparer).side_signs(thoroughly=True)

    def _case(self, sections: Sequence[SectionInputs], hand: str, step: int = 0, first: int = 0) -> CaseInputs:
        usable = self._inputs.usable_levels
        kept = [
            (section, usable[place + step])
            for section, place in zip(sections, self.places[first:], strict=False)
            if 0 <= place + step < len(usable)
        ]
        return replace(
            self._inputs,
            mri=self._mris[hand],
            sections=[section for section, _ in kept],
            stated_slices=[index for _, index in kept],
        )


def examples_of(made: Made, comparer: Comparer) -> Iterator[Example]:
    count = len(made.inputs.sections)
    return runs_of(made, Examination(made.inputs, comparer).first_look([0] * count) if count else [])


def runs_of(made: Made, case: Sequence[Examined]) -> Iterator[Example]:
    for length in sorted({min(each, len(case)) for each in _RUNS} - {0}):
        for start in range(len(case) - length + 1):
            run = case[start : start + length]
            mended = made.turn_deg is not None and all(
                abs(each.view.orientation.rotation_deg - made.turn_deg) <= _MENDED_DEG for each in run
            )
            yield Example(made.name, made.cause, mended, signs_of(run), np.array([signs_of([each]) for each in run]))
