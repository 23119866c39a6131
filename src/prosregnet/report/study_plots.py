"""A study's scatter plots, in the page's own coordinates from 0 to 100."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.stats import spearmanr

from prosregnet.findings.detection import Status
from prosregnet.findings.study import StudyCase
from prosregnet.geometry.affine import Array


@dataclass(frozen=True)
class Plot:
    title: str
    x_title: str
    y_title: str
    x_ticks: dict[str, float]
    y_ticks: dict[str, float]
    points: list[tuple[float, float, str]]
    """With the lesion that each stands for."""
    caption: str
    lines: list[tuple[float, float, float, float]] = field(default_factory=list)


def size_plot(cases: Sequence[StudyCase]) -> Plot | None:
    pairs = {
        f"{case.record.id} {row.id}": (row.volume_mm3 / 1000, sum(each.volume_mm3 for each in matches) / 1000)
        for case in cases
        for row in case.findings.lesions
        if row.status is Status.DETECTED and (matches := case.findings.named(row.matches))
    }
    if not pairs:
        return None
    volumes_ml = np.array(list(pairs.values()))
    low, high = np.log10([volumes_ml.min() / 1.6, volumes_ml.max() * 1.6])
    steps = [each * 10.0**power for power in range(-3, 3) for each in (1, 2, 5)]
    ticks = {f"{each:g}": 100 * (np.log10(each) - low) / (high - low) for each in steps if low < np.log10(each) < high}
    places = 100 * (np.log10(volumes_ml) - low) / (high - low)
    ratio = np.median(volumes_ml[:, 1] / volumes_ml[:, 0])
    caption = f"{len(pairs)} detected foci. The MRI's volume is a median {100 * ratio:.0f}% of the pathology's."
    points = [(x, y, name) for (x, y), name in zip(places, pairs, strict=True)]
    caption += (
        f"{_correlation(*volumes_ml.T)} On the line they are equal. A focus may be larger than its sections show."
    )
    return Plot("Size", "Pathology (mL)", "MRI (mL)", ticks, ticks, points, caption, [(0, 0, 100, 100)])


def adc_plot(cases: Sequence[StudyCase]) -> Plot | None:
    found = [
        (f"{case.record.id} {row.id}", row.grade_group, mean, case.record.mri_series[name])
        for case in cases
        for row in case.findings.lesions
        for name, mean in row.means.items()
        if name.casefold() == "adc" and row.grade_group and mean and mean > 0
    ]
    if not found:
        return None
    # Scanners store an ADC in units a thousand or a million apart, and few state which.
    scales = [round(np.log10(mean) / 3) for _, _, mean, _ in found]
    usual = Counter(scales).most_common(1)[0][0]
    names, groups, means, units = zip(
        *(each for each, scale in zip(found, scales, strict=True) if scale == usual), strict=True
    )
    grades, values = np.array(groups), np.array(means)
    power = 10 ** np.floor(np.log10(values.max() / 4))
    step = power * next(each for each in (1, 2, 5, 10) if values.max() / (each * power) < 7)
    top = step * np.ceil(1.05 * values.max() / step)
    xs = 20 * grades - 10 + np.random.default_rng(0).uniform(-5, 5, len(grades))
    medians = {group: 100 * np.median(values[grades == group]) / top for group in np.unique(grades)}
    caption = f"{len(names)} graded foci, with each group's median.{_correlation(grades, values)}"
    if others := len(found) - len(names):
        caption += f" {others} more are left out, as their ADC is in other units."
    return Plot(
        "ADC and grade",
        "Grade group",
        f"Mean ADC ({units[0] if len(set(units)) == 1 and units[0] else 'as stored'})",
        {str(group): 20 * group - 10 for group in range(1, 6)},
        {f"{each:g}": 100 * each / top for each in np.arange(0, top + step / 2, step)},
        list(zip(xs, 100 * values / top, names, strict=True)),
        caption,
        [(20 * group - 18, y, 20 * group - 2, y) for group, y in medians.items()],
    )


def _correlation(first: Array, second: Array) -> str:
    enough = len(first) >= 5 and np.ptp(first) and np.ptp(second)
    return f" Spearman's correlation is {spearmanr(first, second).statistic:.2f}." if enough else ""
