"""Aligning two slides, and carrying outlines between them."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

import numpy as np

from prosregnet.errors import Problems
from prosregnet.geometry.outlines import Region
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.annotations.checks import other_pixels_reasons
from prosregnet.io.annotations.drawing import Drawing, check_outlines_on_slide, read_drawing, write_qupath_geojson
from prosregnet.io.slides.aligned import write_aligned_slide
from prosregnet.io.slides.slide import Slide, open_slide
from prosregnet.io.transforms.itk import read_transform, write_transform
from prosregnet.progress import Progress, portion, silent
from prosregnet.report.restain import choose_previews, write_previews, write_restain_report
from prosregnet.restain.carrying import carry_marks, carry_outlines
from prosregnet.restain.matchers import MATCHERS
from prosregnet.restain.registration import Alignment, align_slides
from prosregnet.results.folder import InputFile, describe_input
from prosregnet.results.reasons import Reason, coded
from prosregnet.results.restain import (
    IMAGE_FILE,
    OUTLINES_FILE,
    TRANSFORM_FILE,
    CheckedPatch,
    RestainRecord,
    RestainResult,
    SlideFacts,
)
from prosregnet.results.staging import check_replaceable, staged_result

_RIGID_ENOUGH = 0.001
"""A median residual up to this share of a section's longer side, about 0.05 mm, is not worth a deformation."""


def register_restain(
    fixed: str | Path,
    moving: str | Path,
    out: str | Path,
    *,
    matcher: str = "fft",
    deformable: bool = False,
    write_image: bool = False,
    annotations: str | Path | None = None,
    annotations_on: Literal["fixed", "moving"] = "moving",
    initial: str | Path | None = None,
    refine: bool = True,
    progress: Progress = silent,
) -> RestainResult:
    """Align the `moving` slide to the `fixed` one, and write the result to the folder `out`.

    `annotations`, drawn on the slide `annotations_on`, are carried to the other one. `initial` is a transform file
    that takes the place of the search; without `refine` it is kept as it is, and only checked.
    """
    out, began = Path(out), time.perf_counter()
    given = {"fixed": fixed, "moving": moving, "annotations": annotations, "initial": initial}
    paths = {role: Path(path) for role, path in given.items() if path is not None}
    with ExitStack() as opened:
        problems = _option_problems(paths, out, matcher, annotations_on, refine)
        slides, drawing, start = {}, Drawing({}, []), None
        for role in ("fixed", "moving"):
            with problems.about():
                slides[role] = opened.enter_context(open_slide(paths[role]))
        with problems.about():
            start = SlideTransform.of(read_transform(paths["initial"], 2)) if initial else None
        with problems.about():
            if annotations and annotations_on in slides:
                drawing = read_drawing(paths["annotations"], slides[annotations_on].corner_on_glass)
                check_outlines_on_slide(drawing.outlines, slides[annotations_on].size, paths["annotations"])
            elif annotations:  # Its slide is unreadable, but its own faults are still to be listed.
                read_drawing(paths["annotations"])
        problems.raise_any()

        # Checksums of gigabyte files take as long as the alignment, so they run beside it.
        checksums = ThreadPoolExecutor(2)
        opened.callback(checksums.shutdown, wait=False, cancel_futures=True)
        inputs = checksums.map(describe_input, paths.values())
        share = 0.2 if write_image else 0.9
        alignment = align_slides(
            slides["fixed"],
            slides["moving"],
            matcher=matcher,
            deformable=deformable,
            start=start,
            refine=refine,
            progress=portion(progress, 0, share),
        )
        timings_s = {"alignment": time.perf_counter() - began}
        record = _record_of(alignment, slides, dict(zip(paths, inputs, strict=True)), matcher if refine else "given")
        with staged_result(out) as folder:
            result = RestainResult(folder, record, alignment.transform)
            if record.aligned and annotations:
                _write_drawing(result, drawing, "fixed" if annotations_on == "moving" else "moving")
                record.reasons += coded("other-pixels", other_pixels_reasons(drawing, slides[annotations_on]))
            if record.aligned and write_image:
                writing = portion(progress, share, 0.98)
                write_aligned_slide(folder / IMAGE_FILE, slides["fixed"], slides["moving"], result.transform, writing)
            if not record.aligned and (annotations or write_image):
                text = "Without an alignment, no outlines were carried and no image was written."
                record.reasons.append(Reason(code="unaligned", text=text))
            progress(0.98, "Writing the report")
            write_transform(result.transform, folder / TRANSFORM_FILE)
            write_previews(result, slides["fixed"], slides["moving"])
            record.timings_s = timings_s | {"total": time.perf_counter() - began}
            record.write(folder)
            write_restain_report(result)
    return RestainResult(out, record, alignment.transform)


def carry_stain_outlines(
    section_image: Path, stain_image: Path, outlines: Mapping[str, Region], progress: Progress = silent
) -> tuple[dict[str, Region], list[str]]:
    """A further stain's outlines in its section's pixels, and reasons for review; none if it cannot be aligned."""
    with open_slide(section_image) as section, open_slide(stain_image) as stain:
        alignment = align_slides(section, stain, progress=portion(progress, 0, 0.5))
        if alignment.evidence is None:
            return {}, [*alignment.review, "Its outlines were left out, so cancer may be missing from this section."]
        if alignment.measures.get("median_residual_px", np.inf) > max(1.0, _RIGID_ENOUGH * max(section.size)):
            alignment = align_slides(section, stain, deformable=True, progress=portion(progress, 0.5, 1))
        carried, reasons = carry_outlines(outlines, alignment.transform, to="fixed", slide_size=section.size)
    return carried, alignment.review + reasons


def restain_demo(folder: Path, progress: Progress = silent) -> tuple[RestainResult, float]:
    """Align a generated pair below `folder`. Gives the result and its true median error in pixels."""
    from prosregnet.phantoms.slide_pair import write_slide_pair

    progress(0, "Drawing the slides")
    pair = write_slide_pair(folder / "input")
    result = register_restain(
        pair.fixed_path,
        pair.moving_path,
        folder / "result",
        annotations=pair.annotations_path,
        progress=portion(progress, 0.3, 1),
    )
    return result, float(np.median(pair.errors_px(result.map_points(pair.landmarks, to="moving"))))


def _option_problems(paths: dict[str, Path], out: Path, matcher: str, annotations_on: str, refine: bool) -> Problems:
    problems = Problems()
    if matcher not in MATCHERS:
        problems.add(f"There is no matcher {matcher!r}. Use one of: {', '.join(MATCHERS)}.")
    if annotations_on not in ("fixed", "moving"):
        problems.add(f"Annotations cannot be on {annotations_on!r}. Use 'fixed' or 'moving'.")
    if not refine and "initial" not in paths:
        problems.add("There is no transform to keep unrefined. Give one with --initial.")
    for role, path in paths.items():
        if role != "initial" and path.resolve().is_relative_to(out.resolve()):
            problems.add(f"{path} is inside {out}, which the result would replace. Choose another folder.")
    with problems.about():
        check_replaceable(out)
    return problems


def _record_of(
    alignment: Alignment, slides: dict[str, Slide], inputs: dict[str, InputFile], method: str
) -> RestainRecord:
    transform, evidence = alignment.transform, alignment.evidence
    patches, centres = [], np.empty((0, 2))
    if evidence:
        verdicts = np.where(evidence.agrees, "agrees", np.where(evidence.matches.is_distinct, "displaced", "unclear"))
        centres = evidence.matches.centres.round(1)
        patches = [
            CheckedPatch(centre_xy=(x, y), verdict=v)
            for (x, y), v in zip(centres.tolist(), verdicts.tolist(), strict=True)
        ]
    fixed, moving = (
        SlideFacts(size=slide.size, pixel_size_um=slide.pixel_size_um, stated_pixel_size_um=slide.stated_pixel_size_um)
        for slide in slides.values()
    )
    return RestainRecord(
        inputs=inputs,
        method=method,
        measures=alignment.measures,
        reasons=coded("alignment", alignment.review),
        fixed=fixed,
        moving=moving,
        aligned=evidence is not None,
        deformable=transform.field is not None,
        mirrored=transform.mirrored,
        rotation_deg=transform.rotation_deg,
        scale=transform.scale,
        patches=patches,
        previews=choose_previews(fixed.size, transform, centres),
    )


def _write_drawing(result: RestainResult, drawing: Drawing, to: Literal["fixed", "moving"]) -> None:
    record = result.record
    size = (record.fixed if to == "fixed" else record.moving).size
    carried, reasons = carry_outlines(drawing.outlines, result.transform, to=to, slide_size=size)
    marks = carry_marks(drawing.marks, result.transform, to=to)
    if not carried and not marks:
        reasons.append("The annotation file holds no outlines, so none were carried.")
    write_qupath_geojson(result.folder / OUTLINES_FILE, carried, marks=marks)
    record.outlines_on = to
    record.reasons += coded("outlines", reasons)
