"""The record and the files of one aligned slide, apart from its pictures and page."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from prosregnet.io.annotations.checks import other_pixels_reasons
from prosregnet.io.annotations.drawing import check_outlines_on_slide, write_qupath_geojson
from prosregnet.io.annotations.objects import holds_objects
from prosregnet.io.slides.aligned import Layer, write_layers
from prosregnet.io.slides.pyramid_writer import Encoding
from prosregnet.progress import Progress
from prosregnet.restain.carrying.objects import carry_objects
from prosregnet.restain.carrying.outlines import carry_outlines
from prosregnet.restain.registration import Alignment
from prosregnet.restain.request import Annotations
from prosregnet.restain.scans import Scan
from prosregnet.results.folder import InputFile
from prosregnet.results.reasons import Reason, coded
from prosregnet.results.restain import (
    IMAGE_FILE,
    OUTLINES_FILE,
    TRANSFORM_FILE,
    CheckedPatch,
    RestainRecord,
    RestainResult,
    write_slide_transform,
)


def result_of(
    folder: Path, alignment: Alignment, fixed: Scan, moving: Scan, inputs: dict[str, InputFile], method: str
) -> RestainResult:
    transform, patches = alignment.transform, []
    if (check := alignment.check) is not None:
        verdicts = np.select([check.agrees, check.is_displaced], ["agrees", "displaced"], "unclear").tolist()
        centres = check.centres.round(1).tolist()
        patches = [CheckedPatch(centre_xy=xy, verdict=verdict) for xy, verdict in zip(centres, verdicts, strict=True)]
    record = RestainRecord(
        inputs=inputs,
        method=method,
        measures=alignment.measures,
        reasons=list(alignment.reasons),
        fixed=fixed.facts,
        moving=moving.facts,
        aligned=alignment.is_aligned,
        deformable=transform.field is not None,
        mirrored=transform.mirrored,
        rotation_deg=transform.rotation_deg,
        scale=transform.scale,
        pieces=len(transform.pieces) or 1,
        patches=patches,
    )
    return RestainResult(folder, record, transform)


def write_files(
    result: RestainResult,
    alignment: Alignment,
    fixed: Scan,
    moving: Scan,
    annotations: Annotations | None,
    image: Encoding | None,
    progress: Progress,
) -> None:
    """Adds to the record's reasons."""
    record = result.record
    write_slide_transform(result.transform, result.folder / TRANSFORM_FILE)
    if not record.aligned and (annotations or image):
        text = "Without an alignment, no outlines were carried and no image was written."
        record.reasons.append(Reason(code="unaligned", text=text))
    if record.aligned and annotations:
        progress(0, "Carrying the outlines")
        _write_outlines(result, alignment, annotations, lambda: progress(0, "Carrying the outlines"))
    if record.aligned and image:
        layer = Layer("", moving.slide, moving.channels, result.transform)
        write_layers(result.folder / IMAGE_FILE, fixed.slide, [layer], image, progress)


def _write_outlines(
    result: RestainResult, alignment: Alignment, annotations: Annotations, on_batch: Callable[[], None]
) -> None:
    record, drawing, path = result.record, annotations.drawing, result.folder / OUTLINES_FILE
    slide = alignment.pair.view(annotations.on).slide
    if holds_objects(annotations.path):
        carried = carry_objects(annotations.path, path, alignment, annotations.on, on_batch)
        check_outlines_on_slide({"all": carried.span} if carried.span.area else {}, slide.size, annotations.path)
        record.objects, reasons = carried.count, carried.reasons
    else:
        outlines, reasons = carry_outlines(drawing.outlines, alignment, annotations.on)
        marks = [(name, result.transform.carry(mark, annotations.on)) for name, mark in drawing.marks]
        write_qupath_geojson(path, outlines, marks=marks)
    if not drawing.outlines and not drawing.marks:
        reasons.append(Reason(code="no-outlines", text="The annotation file holds no outlines, so none were carried."))
    record.outlines_on = "fixed" if annotations.on == "moving" else "moving"
    record.reasons += reasons + coded("other-pixels", other_pixels_reasons(drawing, slide))
