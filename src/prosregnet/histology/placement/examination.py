"""Trying a case's sections in every way that matters: on levels, at turns, mirrored, and with a part missing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prosregnet.histology.inputs.reading import CaseInputs
from prosregnet.histology.placement.comparison import Comparer, Comparison, Cut, View
from prosregnet.histology.placement.extent import PLAIN_GAIN, Extent, completed, extent_of
from prosregnet.histology.placement.orientation import (
    NEAR_DEG,
    Stance,
    compass_lead,
    correction_deg,
    far_turns,
    first_stances,
    refined,
)
from prosregnet.histology.placement.pairing import candidate_slices, pair_in_order
from prosregnet.histology.placement.sides import SideSigns, side_signs
from prosregnet.progress import Progress, silent

FROM_OTHER_END = "with the slices counted from the other end"
IN_OPPOSITE_ORDER = "in the opposite order"
_BESIDE = {"one level nearer the apex": -1, "one level nearer the base": 1}
_FURTHER = {"two levels nearer the apex": -2, "two levels nearer the base": 2}
# Fits to two levels vary more than two fits to one, so their difference gives only this share of log odds.
_BETWEEN_LEVELS = 0.5
_KINSHIP_WEIGHT = 20.0  # It tells neighbouring levels apart a little better than the score alone.


@dataclass(frozen=True, eq=False)
class Examined:
    """All that was measured of one section, on the side that was taken for it."""

    view: View
    cut: Cut
    fit: Comparison
    mirrored: Comparison
    elsewhere: Mapping[str, tuple[int, Comparison]]
    """Its level and its fit under each other way to place the case's sections."""
    compass_lead: float
    correction_deg: float
    extent: Extent
    far_turn_lead: float = np.inf
    """The log odds for its turn, on the better side, against the best of the others that were tried."""

    @property
    def has_picture(self) -> bool:
        return self.view.section.thumbnail is not None


class Examination:
    """Making one settles each section's level and turn. Its lists are in the order of the case's sections."""

    def __init__(self, inputs: CaseInputs, comparer: Comparer, progress: Progress = silent) -> None:
        self.inputs, self.comparer = inputs, comparer
        self._cuts = {index: Cut(inputs.mri, inputs.levels[index]) for index in inputs.usable_levels}
        self._candidates = candidate_slices(
            [each.id for each in inputs.sections], inputs.stated_slices, inputs.usable_levels
        )
        progress(0, "Orienting the sections")
        choices = [[self._cuts[index] for index in own] for own in self._candidates]
        self.first_stances = first_stances(inputs.sections, choices, comparer)
        progress(0.25, "Comparing the sections with the MRI")
        self.indices = self._paired(self.first_stances)
        progress(0.6, "Checking the sections' turns")
        turned = refined(self.first_stances, self.cuts, comparer)
        self.stances = list(map(self._unless_broken, turned, self.first_stances, self.cuts))
        turned_far = [
            abs(new.turn_from(old)) > NEAR_DEG for new, old in zip(self.stances, self.first_stances, strict=True)
        ]
        if any(turned_far):
            both = zip(self.stances, self.first_stances, turned_far, strict=True)
            self.indices = self._paired([new if far else old for new, old, far in both])

    @property
    def cuts(self) -> list[Cut]:
        return [self._cuts[index] for index in self.indices]

    @property
    def apex_first(self) -> list[int]:
        return sorted(
            range(len(self.indices)), key=lambda number: self.inputs.usable_levels.index(self.indices[number])
        )

    def side_signs(self, *, thoroughly: bool = False) -> SideSigns:
        """In the order of `apex_first`. Levels beside its own are asked about a stated flip only `thoroughly`."""
        stances, cuts, beside = [], [], []
        for number in self.apex_first:
            stance, index = self.stances[number], self.indices[number]
            steps = (-1, 1) if stance.has_picture and (thoroughly or stance.section.entry.flip is None) else ()
            stances.append(stance)
            cuts.append(self._cuts[index])
            beside.append([self._cuts[other] for step in steps if (other := self._shifted(index, step)) is not None])
        self.comparer.compare(
            (view, cut) for stance, near in zip(stances, beside, strict=True) for view in stance.views for cut in near
        )
        return side_signs(stances, cuts, beside, self.comparer)

    def first_look(self, sides: Sequence[int]) -> list[Examined]:
        """All that the judgement needs. `sides` says which of its stance's two views each section takes."""
        comparer = self.comparer
        views = [stance.views[side] for stance, side in zip(self.stances, sides, strict=True)]
        beside = self._fitted_elsewhere(views, self._shifts(_BESIDE))
        case = []
        for stance, view, cut, elsewhere in zip(self.stances, views, self.cuts, beside, strict=True):
            if not stance.are_mirror_images:
                stance = Stance(stance.section, (view.orientation, view.orientation.mirrored))
            fit, mirrored = stance.fits(cut, comparer)[:: 1 if view == stance.views[0] else -1]
            turn = compass_lead(stance, comparer), correction_deg(stance, cut, comparer)
            case.append(Examined(view, cut, fit, mirrored, elsewhere, *turn, extent_of(view, cut, comparer)))
        return case

    def may_lie_further_off(self, case: Sequence[Examined]) -> bool:
        """Whether a section fits better two levels on, or with the slices counted from the other end.

        One section is tried each way: that which would move into the stack, or furthest.
        """
        order = [number for number in self.apex_first if case[number].has_picture]
        moves = [(each, self._shifted(self.indices[each], 2)) for each in order[:1]]
        moves += [(each, self._shifted(self.indices[each], -2)) for each in order[-1:]]
        if counted_back := self._counted_back():
            number = int(np.abs(np.subtract(counted_back, self.indices)).argmax())
            moves.append((number, counted_back[number]))
        tried = [(case[number], self._cuts[index]) for number, index in moves if index is not None]
        fits = self.comparer.compare((each.view, cut) for each, cut in tried)
        return any(there.score > each.fit.score for (each, _), there in zip(tried, fits, strict=True))

    def closer_look(self, case: Sequence[Examined]) -> list[Examined]:
        """With far turns and further levels tried too, which costs as much again, and can say what is wrong."""
        rivals = self._shifts(_BESIDE | _FURTHER)
        if len(rivals) > 1:
            for number, opposite in zip(self.apex_first, self.apex_first[::-1], strict=True):
                rivals[number][IN_OPPOSITE_ORDER] = self.indices[opposite]
        for own, index in zip(rivals, self._counted_back(), strict=False):
            own[FROM_OTHER_END] = index
        turns = [[(view, each.cut) for view in far_turns(each.view, each.cut, self.comparer)] for each in case]
        self.comparer.compare(trial for own in turns for trial in own)
        best_turns = [max((each.score for each in self.comparer.compare(own)), default=-np.inf) for own in turns]
        elsewhere = self._fitted_elsewhere([each.view for each in case], rivals)
        return [
            replace(each, elsewhere=others, far_turn_lead=max(each.fit.score, each.mirrored.score) - best_turn)
            for each, others, best_turn in zip(case, elsewhere, best_turns, strict=True)
        ]

    def _unless_broken(self, turned: Stance, stated: Stance, cut: Cut) -> Stance:
        """A section that lacks a part can fit better askew, and then the gap would go unseen."""
        if turned is stated or stated.section.entry.rotation_deg is None:
            return turned
        view, comparer = stated.views[0], self.comparer
        extent = extent_of(view, cut, comparer)
        if extent.missing_gain <= PLAIN_GAIN:
            return turned
        whole, *askew = comparer.compare([(completed(view, cut, extent.missing, comparer), cut), *turned.trials(cut)])
        return stated if whole.agreement > max(each.agreement for each in askew) else turned

    def _fitted_elsewhere(
        self, views: Sequence[View], rivals: Sequence[Mapping[str, int]]
    ) -> list[dict[str, tuple[int, Comparison]]]:
        trials = [(view, self._cuts[index]) for view, own in zip(views, rivals, strict=True) for index in own.values()]
        fits = iter(self.comparer.compare(trials))
        return [{name: (index, next(fits)) for name, index in own.items()} for own in rivals]

    def _shifts(self, steps: Mapping[str, int]) -> list[dict[str, int]]:
        return [
            {
                name: other
                for name, step in steps.items()
                if stance.has_picture and (other := self._shifted(index, step)) is not None
            }
            for stance, index in zip(self.stances, self.indices, strict=True)
        ]

    def _counted_back(self) -> list[int]:
        """The slices that were meant if a viewer numbered them the other way. None, unless each would hold gland."""
        indices = [len(self.inputs.levels) - 1 - index for index in self.indices]
        numbered = self.inputs.case.cutting is None and None not in (e.entry.mri_slice for e in self.inputs.sections)
        return indices if numbered and indices != self.indices and self._cuts.keys() >= set(indices) else []

    def _shifted(self, index: int, step: int) -> int | None:
        usable = self.inputs.usable_levels
        place = usable.index(index) + step
        return usable[place] if 0 <= place < len(usable) else None

    def _paired(self, stances: Sequence[Stance]) -> list[int]:
        comparer, usable = self.comparer, self.inputs.usable_levels
        both = list(zip(stances, self._candidates, strict=True))
        # A stated flip is kept while its level is sought, and its mirror image is fitted only there.
        sought = [each.views[: 1 if each.section.entry.flip is not None and len(own) > 1 else 2] for each, own in both]
        trials = [
            [(view, self._cuts[index]) for index in own for view in views]
            for views, own in zip(sought, self._candidates, strict=True)
        ]
        comparer.compare(trial for own in trials for trial in own)
        if all(len(own) == 1 for own in self._candidates):
            return [own[0] for own in self._candidates]
        scores = np.full((len(stances), len(usable)), -np.inf)
        for row, own, tried in zip(scores, self._candidates, trials, strict=True):
            found = np.reshape([e.score + _KINSHIP_WEIGHT * e.kinship for e in comparer.compare(tried)], (len(own), -1))
            row[[usable.index(index) for index in own]] = _BETWEEN_LEVELS * found.max(axis=1)
        sections = self.inputs.sections
        pixel_sizes = [each.pixel_size_um or 0 for each in sections]
        section_sizes = np.sqrt([each.gland.area for each in sections]) * (pixel_sizes if all(pixel_sizes) else 1)
        # A level that no section can lie on was not prepared, and its size does not matter.
        squares = {index: comparer.square(self._cuts[index]) for own in self._candidates for index in own}
        level_sizes = [
            squares[each].unit * squares[each].gland.area ** 0.5 if each in squares else 1 for each in usable
        ]
        return [usable[column] for column in pair_in_order(scores, section_sizes, np.array(level_sizes))]
