"""Aligning a panel of stains to one slide."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.file_names import safe_stem
from prosregnet.io.slides.aligned import Layer, choose_encoding, write_layers
from prosregnet.progress import Progress, portion, silent
from prosregnet.report.restain import choose_previews, write_previews, write_restain_report
from prosregnet.restain.panel import through_neighbours
from prosregnet.restain.registration import Alignment
from prosregnet.restain.request import Annotations, Role, check_channel, option_problems, plain_stem, slide_drawn_on
from prosregnet.restain.saving import result_of, write_files
from prosregnet.restain.scans import Scan
from prosregnet.results.folder import describe_input
from prosregnet.results.reasons import Reason
from prosregnet.results.restain import MERGED_FILE, PanelRecord, PanelResult, read_slide_transform
from prosregnet.results.storage.staging import staged_result

_AT_ONCE = 2


def register_panel(
    fixed: str | Path,
    moving: Sequence[str | Path],
    out: str | Path,
    *,
    matcher: str = "fft",
    deformable: bool = False,
    write_image: bool = False,
    merge: bool = False,
    annotations: Sequence[str | Path] | Mapping[str, str | Path] = (),
    annotations_on: Role | None = None,
    kept: Mapping[str, str | Path] | None = None,
    channel: str | None = None,
    compression: str | None = None,
    quality: int | None = None,
    progress: Progress = silent,
) -> PanelResult:
    """Align each `moving` slide to the `fixed` one. Each gets a result folder within `out`, named by its file's stem.

    `merge` writes all slides as the channels of one image. `annotations` is one file drawn on the fixed slide, or files
    named after the moving slides that they were drawn on, or a dictionary from slide to file. `kept` has transform
    files by slide, which are only checked. The other options are those of `register_restain`.

    >>> panel = prosregnet.register_panel("slides/he.ome.tif", ["slides/ihc.ome.tif"], "panel")
    >>> panel.slides["ihc.ome"].record.aligned
    True
    """
    out, began = Path(out), time.perf_counter()
    paths = [Path(fixed), *map(Path, [moving] if isinstance(moving, str | Path) else moving)]
    listed = annotations.values() if isinstance(annotations, Mapping) else annotations
    files = [Path(each) for each in ([listed] if isinstance(listed, str | Path) else listed)]
    names = _folder_names(paths[1:])
    annotations_on = slide_drawn_on(
        annotations_on, () if isinstance(annotations, Mapping) else files, paths[0], paths[1:]
    )
    problems = option_problems([*paths, *files], out, matcher, annotations_on)
    if not names:
        problems.add("There is no slide to align. Give at least one beside the fixed slide.")
    with ExitStack() as opened:
        scans = []
        for path in paths:
            with problems.about():
                scans.append(opened.enter_context(Scan(path, channel)))
        problems.raise_any()
        first, *others = scans
        outlines: dict[int, Annotations] = {}
        with problems.about():
            if annotations_on == "fixed" and len(files) > 1:
                raise InputError(
                    "Only one annotation file can be drawn on the fixed slide. Export its objects together."
                )
            if annotations_on == "fixed" and files:
                outlines = dict.fromkeys(range(len(others)), Annotations.read(files[0], "fixed", first.slide))
            elif files:
                drawn_on = (
                    _by_index(annotations, paths[1:])
                    if isinstance(annotations, Mapping)
                    else _slides_named_like(files, paths[1:])
                )
                outlines = {n: Annotations.read(file, "moving", others[n].slide) for n, file in drawn_on.items()}
        with problems.about():
            given = {n: read_slide_transform(file) for n, file in _by_index(kept or {}, paths[1:]).items()}
        with problems.about():
            names_by_slide = {scan.slide.path: scan.channel_names for scan in scans}
            check_channel(channel, any(scan.chosen is not None for scan in scans), names_by_slide)
            images = [
                choose_encoding([each.channels], compression, quality) if write_image else None for each in others
            ]
            merged = choose_encoding([scan.channels for scan in scans], compression, quality) if merge else None
        problems.raise_any()

        def align(far: int, to: Scan) -> Alignment:
            annotated = (
                outlines[far].points if far in outlines and (to is first or annotations_on == "moving") else None
            )
            alignment = others[far].aligned_to(
                to,
                matcher=matcher,
                deformable=deformable,
                annotated=annotated,
                start=given.get(far),
                refine=far not in given,
            )
            others[far].rest()
            return alignment

        def align_to_neighbour(near: int, far: int) -> Alignment:
            progress(share, f"Aligning slide {far + 1} by way of slide {near + 1}")
            return align(far, others[near])

        share = 0.2 if write_image or merge else 0.8
        progress(0, "Finding the tissue")
        pool, checksums = ThreadPoolExecutor(_AT_ONCE), ThreadPoolExecutor(1)
        for each in (pool, checksums):
            opened.callback(each.shutdown, wait=each is pool, cancel_futures=True)
        described = {path: checksums.submit(describe_input, path) for path in (*paths, *files)}
        tissue_points = first.view.tissue_points
        direct: list[Alignment] = []
        for job in [pool.submit(align, index, first) for index in range(len(others))]:
            progress(share * len(direct) / len(others), f"Aligning slide {len(direct) + 1} of {len(others)}")
            direct.append(job.result())
        routes = through_neighbours(direct, align_to_neighbour, settled=given.keys())
        timings_s = {"alignment": time.perf_counter() - began}

        inputs = {"fixed": described[paths[0]].result()}
        scale = min((each.alignment.transform.scale for each in routes if each.alignment.is_aligned), default=1.0)
        inner = (
            tissue_points.mean(axis=0) + 0.7 * (tissue_points - tissue_points.mean(axis=0))
            if len(tissue_points)
            else tissue_points
        )
        previews = choose_previews(first.slide.size, scale, inner[first.view.has_tissue_at(inner)])
        steps, reasons = len(others) + merge * len(scans), []
        with staged_result(out) as staging:
            for index, (name, scan, route) in enumerate(zip(names, others, routes, strict=True)):
                own = {"moving": described[paths[index + 1]].result()}
                own |= {"annotations": described[outlines[index].path].result()} if index in outlines else {}
                inputs |= {f"{role} {index + 1}": file for role, file in own.items()}
                method = "given" if index in given else matcher
                writing = portion(progress, *(share + (1 - share) * done / steps for done in (index, index + 1)))
                with staged_result(staging / name) as folder:
                    result = result_of(folder, route.alignment, first, scan, {"fixed": inputs["fixed"]} | own, method)
                    result.record.previews, result.record.by_way_of = previews, [near + 1 for near in route.by_way_of]
                    write_files(result, route.alignment, first, scan, outlines.get(index), images[index], writing)
                    write_previews(result, first.shown, scan.shown)
                    result.record.write(folder)
                    write_restain_report(result)
                scan.rest()
                reasons += [
                    Reason(code=each.code, text=f"Slide {index + 1}: {each.text}") for each in result.record.reasons
                ]
            if merged:
                layers = [Layer(paths[0].stem, first.slide, first.channels, SlideTransform.of())] + [
                    Layer(name, scan.slide, scan.channels, route.alignment.transform)
                    for name, scan, route in zip(names, others, routes, strict=True)
                    if route.alignment.is_aligned
                ]
                writing = portion(progress, share + (1 - share) * len(others) / steps, 1)
                write_layers(staging / MERGED_FILE, first.slide, layers, merged, writing)
            timings_s["total"] = time.perf_counter() - began
            PanelRecord(inputs=inputs, method=matcher, timings_s=timings_s, reasons=reasons, slides=names).write(
                staging
            )
            write_restain_report(PanelResult.load(staging))
    return PanelResult.load(out)


def _folder_names(paths: Sequence[Path]) -> list[str]:
    names: list[str] = []
    for path in paths:
        name = stem = safe_stem(path.stem) if len(path.stem) <= 60 else path.stem
        while name.casefold() in {*map(str.casefold, names), "result.json", "report.html", MERGED_FILE}:
            name = f"{stem}-{int(name[len(stem) + 1 :] or 1) + 1}"
        names.append(name)
    return names


def _by_index(files: Mapping[str, str | Path], slides: Sequence[Path]) -> dict[int, Path]:
    places = [slide.resolve() for slide in slides]
    if strangers := [slide for slide in files if Path(slide).resolve() not in places]:
        raise InputError(f"{strangers[0]} is not among the moving slides. Give its path as it is given there.")
    return {places.index(Path(slide).resolve()): Path(file) for slide, file in files.items()}


def _slides_named_like(files: Sequence[Path], slides: Sequence[Path]) -> dict[int, Path]:
    """By the index of the slide that each file was drawn on. Their order is no guide: it is easily mixed up."""
    found: dict[int, Path] = {}
    stems = list(map(plain_stem, slides))
    for file in files:
        alike = [n for n, stem in enumerate(stems) if file.name.casefold().startswith(f"{stem}.") or len(slides) == 1]
        alike = [n for n in alike if len(stems[n]) == max(len(stems[each]) for each in alike)]
        alike = [n for n in alike if len(alike) == 1 or slides[n].resolve().parent == file.resolve().parent]
        if len(alike) != 1 or alike[0] in found:
            raise InputError(
                f"{file}: it is not clear which slide this was drawn on. Give each moving slide at most one file, "
                "named after it, as ki67.geojson is after ki67.svs. For the fixed slide, use --annotations-on fixed."
            )
        found[alike[0]] = file
    return found
