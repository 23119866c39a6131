"""Finding which way up a section lies, and refining its turn by the fit."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.sections import SectionInputs
from prosregnet.histology.placement.comparison import Comparer, Comparison, Cut, Trial, View
from prosregnet.networks.arrays import fetched
from prosregnet.networks.histology.compass import waves

CLEARLY = 3.0
"""Log odds. What a person states is usually right, so another answer must fit this much better to count."""
NEAR_DEG = 45
"""Within this, a turn cannot exchange the sides, or front and back."""

_TURNS_DEG = np.arange(-179.0, 181.0)
_COMPASS_VIEWS = [Orientation(False, 0), Orientation(True, 45), Orientation(False, 180), Orientation(True, -135)]
_MASK_VIEWS = [Orientation(flip, float(angle)) for flip in (False, True) for angle in range(-180, 180, 12)]
_SLICES_TO_STAND_BY = 3
# A view's turn from the compass's reading and from the two sides' twists, and from the twists alone.
_COMPASS_WEIGHT, _TWIST_WEIGHT, _LONE_TWIST_WEIGHT = 0.65, 0.7, 1.6
_LEAST_STATED_STEP_DEG, _LEAST_STEP_DEG, _SEARCH_DEG, _MISREAD_DEG = 10, 3, 20, 16
# Log odds for each vote of the compass.
_VOTE_WEIGHT = 2.0
# Sections on their side or upside down stay below this likeness of zones, or get fewer votes than this.
_PLAINLY_UPRIGHT, _UPRIGHT_VOTES = 0.53, 1.0


@dataclass(frozen=True, eq=False)
class Stance:
    """A section standing upright: first with the flip that it states, or none, and then with the other."""

    section: SectionInputs
    orientations: tuple[Orientation, Orientation]

    @property
    def views(self) -> list[View]:
        return [View(self.section, each) for each in self.orientations]

    @property
    def has_picture(self) -> bool:
        return self.section.thumbnail is not None

    @property
    def are_mirror_images(self) -> bool:
        """They are not where a turn is stated without a flip, since that turn then holds for both."""
        return (self.orientations[0].rotation_deg + self.orientations[1].rotation_deg) % 360 == 0

    def turned(self, by_deg: float) -> "Stance":
        """The first side turns anticlockwise, and its mirror image the other way."""
        first = replace(self.orientations[0], rotation_deg=_wrapped(self.orientations[0].rotation_deg + by_deg))
        return Stance(self.section, (first, first.mirrored))

    def turn_from(self, earlier: "Stance") -> float:
        return _wrapped(self.orientations[0].rotation_deg - earlier.orientations[0].rotation_deg)

    def trials(self, cut: Cut) -> list[Trial]:
        return [(view, cut) for view in self.views]

    def fits(self, cut: Cut, comparer: Comparer) -> list[Comparison]:
        return comparer.compare(self.trials(cut))


# It yields the trials that it needs next, so that those of all a case's sections are made as one batch.
_Search = Generator[list[Trial], None, Stance]


def first_stances(sections: Sequence[SectionInputs], cuts: Sequence[Sequence[Cut]], comparer: Comparer) -> list[Stance]:
    """As stated, or else from the picture alone, or else as its outline fits any of the section's cuts best."""
    unturned = [each for each in sections if each.entry.rotation_deg is None and each.thumbnail is not None]
    comparer.prepare([View(section, each) for section in unturned for each in _COMPASS_VIEWS])
    return [_first_stance(*each, comparer) for each in zip(sections, cuts, strict=True)]


def _first_stance(section: SectionInputs, cuts: Sequence[Cut], comparer: Comparer) -> Stance:
    flip, rotation_deg = section.entry.flip, section.entry.rotation_deg
    if rotation_deg is not None:
        upright = Orientation(bool(flip), rotation_deg)
    elif section.thumbnail is not None:
        votes = _votes([View(section, each) for each in _COMPASS_VIEWS], Orientation(), comparer)
        upright = Orientation(False, float(_TURNS_DEG[votes.argmax()]))
    else:
        parts = np.array_split(np.arange(len(cuts)), min(len(cuts), _SLICES_TO_STAND_BY))
        trials = [(View(section, each), cuts[part[len(part) // 2]]) for each in _MASK_VIEWS for part in parts]
        upright = trials[np.argmax([each.score for each in comparer.compare(trials)])][0].orientation
    if upright.flip != bool(flip):
        upright = upright.mirrored
    # The turn comes after the flip, so a stated turn with no flip is kept for both sides.
    other = Orientation(True, rotation_deg) if flip is None and rotation_deg is not None else upright.mirrored
    return Stance(section, (upright, other))


def refined(stances: Sequence[Stance], cuts: Sequence[Cut], comparer: Comparer) -> list[Stance]:
    """Each turned to where it fits best. A stated turn moves only a little, and only for a better fit."""
    found = list(stances)
    searches = {number: _refining(*each, comparer) for number, each in enumerate(zip(stances, cuts, strict=True))}
    while searches:
        trials = []
        for number, search in list(searches.items()):
            try:
                trials += next(search)
            except StopIteration as ended:
                found[number] = ended.value
                del searches[number]
        comparer.compare(trials)
    return found


def _refining(stance: Stance, cut: Cut, comparer: Comparer) -> _Search:
    yield stance.trials(cut)
    if not (stance.has_picture and stance.are_mirror_images):
        return stance
    if stance.section.entry.rotation_deg is None:
        return (yield from _searching(stance, cut, comparer))
    tried = [stance]
    for least_deg in (_LEAST_STATED_STEP_DEG, _LEAST_STEP_DEG):
        if abs(step_deg := correction_deg(tried[-1], cut, comparer)) < least_deg:
            break
        tried.append(tried[-1].turned(step_deg))
        yield tried[-1].trials(cut)
    # A sound section's turn is misread by a few degrees, but hardly ever by more.
    margins = [0, *(CLEARLY / (1 if abs(each.turn_from(stance)) < _MISREAD_DEG else 3) for each in tried[1:])]
    gains = [_agreement(each, cut, comparer) - margin for each, margin in zip(tried, margins, strict=True)]
    best = tried[np.argmax(gains)]
    return best if abs(best.turn_from(stance)) <= NEAR_DEG else stance


def correction_deg(stance: Stance, cut: Cut, comparer: Comparer) -> float:
    """By how much the compass and the fit would turn a stance that is nearly upright."""
    by_compass = _TURNS_DEG[_votes(stance.views, stance.orientations[0], comparer).argmax()]
    first, other = stance.fits(cut, comparer)
    twists_deg = other.twist_deg - first.twist_deg
    if abs(by_compass) > NEAR_DEG + _SEARCH_DEG:
        return round(_LONE_TWIST_WEIGHT * twists_deg)
    return round(_COMPASS_WEIGHT * float(by_compass) + _TWIST_WEIGHT * twists_deg)


def compass_lead(stance: Stance, comparer: Comparer) -> float:
    """The compass's votes for about this turn, less those for the best of the far ones."""
    votes, near = _votes(stance.views, stance.orientations[0], comparer), np.abs(_TURNS_DEG) <= NEAR_DEG
    return float(votes[near].max() - votes[~near].max())


def far_turns(view: View, cut: Cut, comparer: Comparer) -> list[View]:
    """The other turns that are worth trying: none, where this one is plainly right."""
    return [
        View(view.section, replace(view.orientation, rotation_deg=_wrapped(view.orientation.rotation_deg + each)))
        for each in _far_turns_deg(view, cut, comparer)
    ]


def _far_turns_deg(view: View, cut: Cut, comparer: Comparer) -> list[float]:
    (fit,) = comparer.compare([(view, cut)])
    votes = _votes([view], view.orientation, comparer)
    if fit.qualities[0] >= _PLAINLY_UPRIGHT and votes[_TURNS_DEG == 0] >= _UPRIGHT_VOTES:
        return []
    by_compass = float(_TURNS_DEG[votes.argmax()])
    between_quarters = abs(by_compass) > NEAR_DEG and abs(_wrapped(4 * by_compass)) > 4 * _LEAST_STATED_STEP_DEG
    return [90, 180, -90, *([by_compass] if between_quarters and view.section.thumbnail is not None else [])]


def _searching(first: Stance, cut: Cut, comparer: Comparer) -> _Search:
    """The fit and the compass choose together. Every view that is tried adds its vote."""
    voters = [View(first.section, each) for each in _COMPASS_VIEWS]
    tried: list[Stance] = []

    def best_with(stances: list[Stance]) -> _Search:
        tried.extend(stances)
        voters.extend(view for each in stances for view in each.views)
        yield [trial for each in stances for trial in each.trials(cut)]
        votes = _votes(voters, first.orientations[0], comparer)
        return max(
            tried,
            key=lambda each: (
                _agreement(each, cut, comparer)
                + _VOTE_WEIGHT * float(np.interp(each.turn_from(first), _TURNS_DEG, votes))
            ),
        )

    best = yield from best_with([first])
    leading = first.views[np.argmax([each.score for each in first.fits(cut, comparer)])]
    if far_deg := _far_turns_deg(leading, cut, comparer):
        sign = 1 if leading == first.views[0] else -1
        best = yield from best_with([first.turned(sign * each) for each in [*far_deg, _SEARCH_DEG, -_SEARCH_DEG]])
    for _ in range(2):
        step = best.turned(correction_deg(best, cut, comparer))
        if min(abs(step.turn_from(each)) for each in tried) >= _LEAST_STEP_DEG:
            best = yield from best_with([step])
    return best


def _agreement(stance: Stance, cut: Cut, comparer: Comparer) -> float:
    """Of whichever side fits better, so that no turn is chosen to suit a wrong flip."""
    return max(each.agreement for each in stance.fits(cut, comparer))


def _votes(views: Sequence[View], base: Orientation, comparer: Comparer) -> Array:
    """For each of `_TURNS_DEG`: the views' mean vote that `base`, turned further by it, is upright."""
    upright_deg = base.rotation_deg + _TURNS_DEG
    turns_deg = [each.rotation_deg - (upright_deg if each.flip == base.flip else -upright_deg) for _, each in views]
    bearings = fetched(comparer.describe(views).bearings)
    votes: Array = (waves(np.array(turns_deg)) @ bearings[..., None]).mean(axis=0)[:, 0]
    return votes


def _wrapped(angle_deg: float) -> float:
    return 180 - (180 - angle_deg) % 360
