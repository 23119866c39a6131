"""The page of a study."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prosregnet.findings.cuts import cuts_of
from prosregnet.findings.detection import Status, compare_with_mri, rule_in_words
from prosregnet.findings.review_views import home_box, place_of
from prosregnet.findings.statistics import PPV, RESAMPLES, SENSITIVITY, STRATA, UNITS, Proportion
from prosregnet.findings.study import FAILED, StudyCase
from prosregnet.findings.tables import LesionRow
from prosregnet.io.palette import YELLOW
from prosregnet.report.level_pages import Box, Picture, Shading, histology_picture, path_of
from prosregnet.report.page import write_page
from prosregnet.report.study_plots import adc_plot, size_plot
from prosregnet.results.histology import HistologyResult
from prosregnet.results.reasons import State

_MOST_IN_GALLERY = 18
_PAPER_MEASURES = (
    *("dice", "hausdorff_mm", "urethra_deviation_mm", "landmark_error_mm"),
    *("cancer_dice", "cancer_hausdorff_mm", "time_s"),
)


@dataclass(frozen=True)
class Exhibit:
    case_id: str
    row: LesionRow
    side_confirmed: bool
    box: Box
    pictures: dict[str, Picture]
    outline_path: str


def write_study_page(
    path: Path,
    cases: Sequence[StudyCase],
    failed_ids: Sequence[str],
    statistics: Mapping[tuple[str, str, str], Proportion],
    tables: Sequence[str],
) -> None:
    counted = [each for each in cases if not each.left_out]
    left_out: dict[str, list[str]] = defaultdict(list, {FAILED: list(failed_ids)} if failed_ids else {})
    for each in cases:
        if each.left_out:
            left_out[each.left_out].append(each.record.id)
    lesions = [(each, row) for each in counted for row in each.findings.lesions]
    missed = [(each, row) for each, row in lesions if row.status is Status.MISSED and row.significant]
    missed.sort(key=lambda pair: (-(pair[1].grade_group or 0), -pair[1].volume_mm3))
    scans = Counter(each.record.mri_checksum for each in counted)
    write_page(
        path,
        "study.html",
        title="Study",
        counted=counted,
        left_out=left_out,
        flagged=sum(bool(each.record.review) for each in counted),
        unverified=sum(each.record.state is State.NOT_VERIFIED for each in counted),
        sharing_scans=sum(count for count in scans.values() if count > 1),
        rejected_sections=sum(len(each.record.rejected) for each in counted),
        unassessed_sections=sum(each.unassessed_sections for each in counted),
        sampled_percent=np.median([each.findings.sampled_percent for each in counted] or [0]),
        small_foci=sum(len(each.findings.small_foci_mm3) for each in counted),
        small_mri_lesions=sum(each.findings.small_mri_lesions for each in counted),
        statuses=Counter(row.status for _, row in lesions),
        caveats=Counter(caveat for each in counted for caveat in each.findings.caveats),
        rules=Counter(rule_in_words(each.record.rule) for each in counted),
        statistics=statistics,
        scored=any(row.pi_rads for _, row in lesions),
        strata=STRATA,
        units=UNITS,
        kinds=(SENSITIVITY, PPV),
        resamples=RESAMPLES,
        plots=[plot for plot in (size_plot(counted), adc_plot(counted)) if plot],
        measure_keys=_PAPER_MEASURES,
        measures=_measures(counted),
        missed_count=len(missed),
        gallery=[_exhibit(*pair) for pair in missed[:_MOST_IN_GALLERY]],
        outline_colour=YELLOW,
        tables=tables,
    )


def _measures(cases: Sequence[StudyCase]) -> dict[str, dict[str, tuple[float, float | None, int]]]:
    """The mean, standard deviation and count over patients, by method and measure."""
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for record in (each.record for each in cases):
        for key, value in (record.measures | {"time_s": sum(record.timings_s.values())}).items():
            values[record.method][key].append(value)
    return {
        method: {
            key: (float(np.mean(v)), float(np.std(v, ddof=1)) if v[1:] else None, len(v)) for key, v in each.items()
        }
        for method, each in values.items()
    }


def _exhibit(case: StudyCase, row: LesionRow) -> Exhibit:
    result = HistologyResult.load(case.folder)
    finding = next(each for each in compare_with_mri(result) if each.lesion.id == row.id)
    cuts, box = cuts_of(result, result.assessed_sections), Box.around(*home_box(result))
    cut = cuts[place_of(finding.key_level, cuts)]
    volumes = {"t2": result.t2} | {name: each for name, each in result.series.items() if name.casefold() == "adc"}
    pictures = {name: Shading(volume, result.gland).picture(cut.level, box) for name, volume in volumes.items()}
    if histology := histology_picture(cut, cut.outline("sampled").bounds, longest_side_px=400):
        pictures["histology"] = histology
    outline = path_of(finding.lesion.region_on(cut.level))
    exhibit = Exhibit(case.record.id, row, finding.lesion.side_confirmed, box, pictures, outline)
    result.sections.clear()
    return exhibit
