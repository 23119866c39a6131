"""A focus's Gleason score and ISUP grade group, from the classes outlined in it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from prosregnet.geometry.outlines import Region, without
from prosregnet.io.class_names import NamedGrade, grade_of

_LEAST_GRADED_SHARE = 0.9
_MINOR_SHARE = 0.05
_SLIVER_SHARE = 0.005  # Left where two outlines were meant to meet.


@dataclass(frozen=True)
class Grade:
    """Each part is None where the classes do not tell it."""

    score: str | None = None
    group: int | None = None
    pattern_4_percent: int | None = None
    high_grade: bool = False
    """Whether it is known to hold pattern 4 or 5, as a partly graded focus may be."""


def grade_from(parts: Iterable[tuple[Region, Mapping[str, Region], float]]) -> Grade:
    """`parts` gives, for each level, the focus there, the cancer classes' outlines and the thickness."""
    volumes: Counter[NamedGrade] = Counter()
    total = 0.0
    for rest, classes, thickness_mm in parts:
        total += rest.area * thickness_mm
        graded = [(grade, region) for name, region in classes.items() if (grade := grade_of(name))]
        # Where outlines overlap, as when pattern 4 is drawn inside pattern 3, the worse one counts.
        for grade, region in sorted(graded, key=lambda pair: _rank(pair[0]), reverse=True):
            remainder = without(rest, region)
            volumes[grade] += (rest.area - remainder.area) * thickness_mm
            rest = remainder
    shares = {grade: volume / total for grade, volume in volumes.items() if volume > _SLIVER_SHARE * total}
    high = any(_rank(grade)[0] > 1 for grade in shares)
    if sum(shares.values()) < _LEAST_GRADED_SHARE:
        return Grade(high_grade=high)
    patterns = {grade.patterns[0]: share for grade, share in shares.items() if grade.group is None}
    graded_share = sum(patterns.values())
    stated = [grade for grade in shares if grade.group]
    if graded_share >= _LEAST_GRADED_SHARE:
        stated.append(_scored({pattern: share / graded_share for pattern, share in patterns.items()}))
    elif max(patterns, default=0) > max(max(grade.patterns, default=5) for grade in stated):
        return Grade(high_grade=high)  # A pattern that no stated score accounts for.
    worst = max(stated, key=_rank)
    percent = round(100 * patterns.get(4, 0) / graded_share) if graded_share >= _LEAST_GRADED_SHARE else None
    return Grade("+".join(map(str, worst.patterns)) or None, worst.group, percent, high)


def _scored(shares: Mapping[int, float]) -> NamedGrade:
    """As for a prostatectomy: the commonest pattern, and then the next, but for the two rules on minor ones."""
    first, *others = sorted(shares, key=lambda pattern: (shares[pattern], pattern), reverse=True)
    others = [pattern for pattern in others if pattern > first or shares[pattern] >= _MINOR_SHARE]
    second = 5 if 5 in others and shares[5] > _MINOR_SHARE else next(iter(others), first)
    grade = grade_of(f"{first}+{second}")
    assert grade
    return grade


def _rank(grade: NamedGrade) -> tuple[int, tuple[int, ...]]:
    return grade.group or {3: 1, 4: 4, 5: 5}[grade.patterns[0]], grade.patterns
