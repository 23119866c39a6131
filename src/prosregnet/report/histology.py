"""The report of a histology result: the tumour-board review as one file."""

from pathlib import Path
from statistics import fmean

from prosregnet.findings.detection import RULE_WORDING, Status, compare_with_mri
from prosregnet.findings.name_places import LETTER_SHARE
from prosregnet.findings.review_views import (
    cuts_to_review,
    home_box,
    layers_of,
    opening_place,
    place_of,
    small_findings,
)
from prosregnet.findings.sector_diagram import diagram_caption, sector_diagram
from prosregnet.findings.sectors import SectorMap
from prosregnet.findings.tables import CaseFindings
from prosregnet.findings.teaching import SCORE_WORDING
from prosregnet.geometry.grid_lines import GRID_STEP_MM
from prosregnet.histology.mapping.uncertainty import CLOSE_ENOUGH_MM
from prosregnet.io.file_names import safe_stem
from prosregnet.io.palette import label_colours
from prosregnet.report.level_pages import Box, level_pages
from prosregnet.report.page import REPORT_FILE, report_predates_verdicts, write_page
from prosregnet.report.side_view import side_view
from prosregnet.results.cohort_summary import INDEX_FILE, cohort_above
from prosregnet.results.histology import HistologyResult
from prosregnet.results.reasons import gathered
from prosregnet.results.showing.badges import badge_of, figures_of
from prosregnet.results.verdict_file import as_on_page


def report_is_behind(result: HistologyResult) -> bool:
    return result.is_behind or report_predates_verdicts(result.folder)


def write_histology_report(result: HistologyResult, folder: Path | None = None) -> None:
    """Write `report.html` and `findings.json` from the result's folder alone, into that or another."""
    record, folder, sector_map = result.record, folder or result.folder, SectorMap(result)
    findings = compare_with_mri(result, sector_map)
    rows = CaseFindings.of(result, findings, sector_map)
    layers, box, cuts = layers_of(result), Box.around(*home_box(result)), cuts_to_review(result, findings)
    figures = {section.id: figures_of(section) for section in result.sections}
    kept = [figures[section.id] for section in result.kept_sections]
    keys = list(dict.fromkeys(key for each in figures.values() for key in each))
    cohort = cohort_above(result.folder)
    rows.write(folder)
    write_page(
        folder / REPORT_FILE,
        "histology/page.html",
        title=record.id,
        record=record,
        open_reasons=gathered(record.reasons),
        section_count=len({each.section or each.id for each in record.sections}),
        index_link=cohort and "../" * len(result.folder.resolve().relative_to(cohort).parts) + INDEX_FILE,
        levels=level_pages(result, cuts, findings, box, layers),
        first_level=opening_place(cuts, findings),
        place_of=lambda finding: place_of(finding.key_level, cuts),
        side=side_view(result, cuts, findings, sector_map.gland_points_lps),
        box=box,
        letter_mm=LETTER_SHARE * max(box.width, box.height),
        layers=layers,
        series=list(result.series),
        findings=[each for each in findings if each.counted],
        small=small_findings(findings),
        rows=rows,
        diagram=sector_diagram(result, rows),
        diagram_caption=diagram_caption(rows),
        lesion_colours={on_mri: label_colours(["cancer"], on_mri=on_mri)["cancer"] for on_mri in (False, True)},
        rule_wording=RULE_WORDING,
        score_wording=SCORE_WORDING,
        status_names={status.name: status.value for status in Status},
        badge_of=badge_of,
        saved={
            "case": record.id,
            "registration": record.registration_id,
            "file": f"{safe_stem(record.id)}.verdicts.json",
            "note": result.verdicts.note,
            "sections": {each.id: as_on_page(each.verdict).model_dump() for each in result.sections},
        },
        figures=figures,
        measure_keys=keys,
        mean_measures={key: fmean(values) for key in keys if (values := [each[key] for each in kept if key in each])},
        close_enough_mm=CLOSE_ENOUGH_MM,
        grid_step_mm=GRID_STEP_MM,
    )
