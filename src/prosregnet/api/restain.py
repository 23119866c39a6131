"""Aligning two slides, and carrying outlines between them."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from prosregnet.io.slides.aligned import choose_encoding
from prosregnet.progress import Progress, portion, silent
from prosregnet.report.restain import choose_previews, write_previews, write_restain_report
from prosregnet.restain.request import Annotations, Role, check_channel, option_problems, slide_drawn_on
from prosregnet.restain.saving import result_of, write_files
from prosregnet.restain.scans import Scan
from prosregnet.results.folder import describe_input
from prosregnet.results.restain import RestainResult, read_slide_transform
from prosregnet.results.storage.staging import staged_result


def register_restain(
    fixed: str | Path,
    moving: str | Path,
    out: str | Path,
    *,
    matcher: str = "fft",
    deformable: bool = False,
    write_image: bool = False,
    annotations: str | Path | None = None,
    annotations_on: Role | None = None,
    initial: str | Path | None = None,
    refine: bool = True,
    channel: str | None = None,
    compression: str | None = None,
    quality: int | None = None,
    progress: Progress = silent,
) -> RestainResult:
    """Align the `moving` slide to the `fixed` one, and write the result to the folder `out`.

    `annotations`, drawn on the slide `annotations_on` or else the moving one, are carried to the other. `initial` is a
    transform file that takes the place of the search; without `refine` it is kept as it is, and only checked. A
    multiplex image is aligned on `channel`, or else on its nuclear one. `compression` and `quality` are those of the
    written image.

    >>> result = prosregnet.register_restain("slides/he.ome.tif", "slides/ihc.ome.tif", "aligned")
    >>> result.record.mirrored, result.record.review
    (True, [])
    """
    out, began = Path(out), time.perf_counter()
    given = {"fixed": fixed, "moving": moving, "annotations": annotations, "initial": initial}
    paths = {role: Path(path) for role, path in given.items() if path is not None}
    files = [Path(annotations)] if annotations else []
    annotations_on = slide_drawn_on(annotations_on, files, paths["fixed"], [paths["moving"]])
    with ExitStack() as opened:
        problems = option_problems((paths[role] for role in paths if role != "initial"), out, matcher, annotations_on)
        if not refine and not initial:
            problems.add("There is no transform to keep unrefined. Give one with --initial.")
        scans: dict[str, Scan] = {}
        outlines = start = image = None
        for role in ("fixed", "moving"):
            with problems.about():
                scans[role] = opened.enter_context(Scan(paths[role], channel))
        with problems.about():
            start = read_slide_transform(paths["initial"]) if initial else None
        with problems.about():
            slide = scans[annotations_on].slide if annotations_on in scans else None
            outlines = Annotations.read(paths["annotations"], annotations_on, slide) if annotations else None
        with problems.about():
            if len(scans) == 2:
                names = {scan.slide.path: scan.channel_names for scan in scans.values()}
                check_channel(channel, any(scan.chosen is not None for scan in scans.values()), names)
                image = choose_encoding([scans["moving"].channels], compression, quality) if write_image else None
        problems.raise_any()

        # Checksums of gigabyte files take as long as the alignment, so they run beside it.
        checksums = ThreadPoolExecutor(2)
        opened.callback(checksums.shutdown, wait=False, cancel_futures=True)
        described = checksums.map(describe_input, paths.values())
        share, first, second = 0.2 if write_image else 0.9, scans["fixed"], scans["moving"]
        alignment = second.aligned_to(
            first,
            matcher=matcher,
            deformable=deformable,
            start=start,
            refine=refine,
            annotated=outlines.points if outlines else None,
            progress=portion(progress, 0, share),
        )
        timings_s = {"alignment": time.perf_counter() - began}
        inputs = dict(zip(paths, described, strict=True))
        with staged_result(out) as folder:
            result = result_of(folder, alignment, first, second, inputs, matcher if refine else "given")
            write_files(result, alignment, first, second, outlines, image, portion(progress, share, 0.98))
            progress(0.98, "Writing the report")
            centres = np.array([patch.centre_xy for patch in result.record.patches])
            result.record.previews = choose_previews(first.slide.size, result.transform.scale, centres)
            write_previews(result, first.shown, second.shown)
            result.record.timings_s = timings_s | {"total": time.perf_counter() - began}
            result.record.write(folder)
            write_restain_report(result)
    return replace(result, folder=out)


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
