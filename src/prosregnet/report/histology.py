"""The report of a histology result: the tumour-board review as one file."""

import numpy as np
import shapely

from prosregnet.geometry.affine import apply_affine
from prosregnet.histology.detection import RULE_WORDING, OverlapRule, Status, compare_with_mri, slices_to_review
from prosregnet.io.histology_result import HistologyResult
from prosregnet.io.palette import UNCERTAINTY_RAMP, label_colours
from prosregnet.report.page import REPORT_FILE, write_page
from prosregnet.report.slice_pages import GRID_STEP_MM, UNCERTAINTY_TOP_MM, Box, Layer, slice_pages

_MARGIN_MM = 6.0
_MOST_TAGS = 12  # More names than this would hide the images.


def write_histology_report(result: HistologyResult, rule: OverlapRule | None = None) -> None:
    """Write `report.html` into the result's folder, from that folder alone. `rule` is the one the page opens with."""
    findings = compare_with_mri(result)
    layers, box = _layers(result), _home_box(result)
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
        first_slice=findings[0].key_slice if findings else pages[len(pages) // 2].mri_slice,
        box=box,
        layers=layers,
        series=list(result.series),
        findings=findings,
        tagged=sorted((each.lesion for each in findings), key=lambda lesion: -lesion.volume_mm3)[:_MOST_TAGS],
        lesion_colours={on_mri: label_colours(["cancer"], on_mri=on_mri)["cancer"] for on_mri in (False, True)},
        rule=rule or OverlapRule(),
        rule_wording=RULE_WORDING,
        status_names={status.name: status.value for status in Status},
        measure_keys=measure_keys,
        mean_measures={key: np.mean(values) for key in measure_keys if (values := [m[key] for m in kept if key in m])},
        grid_step_mm=GRID_STEP_MM,
        uncertainty_ramp=UNCERTAINTY_RAMP,
        uncertainty_top_mm=UNCERTAINTY_TOP_MM,
    )


def _layers(result: HistologyResult) -> list[Layer]:
    """In drawing order: the MRI's labels, then the histology's, with cancer beneath its classes."""
    layers = []
    for name, colour in label_colours(["gland", *result.record.mri_labels], on_mri=True).items():
        title, width_px = ("MRI lesion", 2.2) if name == "cancer" else (f"MRI {name}", 1.2)
        layers.append(Layer(name, title, colour, on_mri=True, shown=True, width_px=width_px))
    colours = label_colours(result.record.labels)
    for name in sorted(colours.keys() - {"sampled"}, key=lambda name: (name != "gland", name != "cancer", name)):
        title = f"Histology {name}" if name.islower() else name
        role = name if name in ("cancer", "gland") else result.record.classes.get(name)
        # The gland's outline is the edge of the picture, and the cancer's classes would cover the cancer's own line.
        shown = name == "cancer" or role not in ("cancer", "gland")
        width_px = 2.5 if role == "cancer" else 1.6
        layers.append(Layer(name, title, colours[name], on_mri=False, shown=shown, width_px=width_px))
    return layers


def _home_box(result: HistologyResult) -> Box:
    """A square that holds the gland, the MRI's lesions and all the tissue, on every slice."""
    volumes = [result.gland, *(volume for name, volume in result.mri_labels.items() if name == "cancer")]
    rows, columns = np.nonzero(np.any([result.stack.view(volume.array).any(axis=0) for volume in volumes], axis=0))
    tissue = shapely.bounds([section.outlines["sampled"] for section in result.sections]).reshape(-1, 2)
    points = np.concatenate([apply_affine(result.stack.pixel_to_plane, np.column_stack([columns, rows])), tissue])
    low, high = points.min(axis=0), points.max(axis=0)
    side = float((high - low).max())
    left, top = (low + high - side) / 2
    return Box(left, top, side, side).widened(_MARGIN_MM)
