"""The report of a histology result: the tumour-board review as one file."""

import numpy as np

from prosregnet.findings.detection import RULE_WORDING, OverlapRule, Status, compare_with_mri
from prosregnet.findings.review_views import home_square, layers_of, named_in_views, opening_slice, slices_to_review
from prosregnet.geometry.grid_lines import GRID_STEP_MM
from prosregnet.histology.mapping.uncertainty import CLOSE_ENOUGH_MM
from prosregnet.io.palette import UNCERTAINTY_RAMP, UNCERTAINTY_TOP_MM, label_colours
from prosregnet.report.page import REPORT_FILE, write_page
from prosregnet.report.slice_pages import Box, slice_pages
from prosregnet.results.histology import HistologyResult


def write_histology_report(result: HistologyResult, rule: OverlapRule | None = None) -> None:
    """Write `report.html` into the result's folder, from that folder alone. `rule` is the one the page opens with."""
    findings = compare_with_mri(result)
    (x, y), side_mm = home_square(result)
    layers, box = layers_of(result), Box(x, y, 0, 0).widened(side_mm / 2)
    pages = slice_pages(result, slices_to_review(result, findings), box, layers)
    kept = [page.measures for page in pages if page.section and not page.section.rejected]
    measure_keys = list(dict.fromkeys(key for page in pages for key in page.measures))
    write_page(
        result.folder / REPORT_FILE,
        "histology.html",
        title=result.record.id,
        record=result.record,
        case_note=result.verdicts.note,
        slices=pages,
        first_slice=opening_slice(result, findings),
        box=box,
        layers=layers,
        series=list(result.series),
        findings=findings,
        tagged=named_in_views(findings),
        lesion_colours={on_mri: label_colours(["cancer"], on_mri=on_mri)["cancer"] for on_mri in (False, True)},
        rule=rule or OverlapRule(),
        rule_wording=RULE_WORDING,
        status_names={status.name: status.value for status in Status},
        measure_keys=measure_keys,
        mean_measures={key: np.mean(values) for key in measure_keys if (values := [m[key] for m in kept if key in m])},
        close_enough_mm=CLOSE_ENOUGH_MM,
        grid_step_mm=GRID_STEP_MM,
        uncertainty_ramp=UNCERTAINTY_RAMP,
        uncertainty_top_mm=UNCERTAINTY_TOP_MM,
    )
