"""Registering a case's histology to its MRI."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from prosregnet.api.parts.stains import save_stains, with_stains
from prosregnet.errors import InputError
from prosregnet.histology.case.file import parse_case, read_case
from prosregnet.histology.case.labels import label_name, role_of
from prosregnet.histology.case.model import Case
from prosregnet.histology.inputs.reading import CaseInputs, read_inputs
from prosregnet.histology.mapping.carried_verdicts import carried_verdicts, is_same_case
from prosregnet.histology.mapping.fragments import by_fragment
from prosregnet.histology.mapping.registration import register_sections
from prosregnet.histology.mapping.repeats import repeated_files
from prosregnet.histology.mapping.saving import saving_sections
from prosregnet.histology.mapping.stacking import place_case
from prosregnet.histology.mapping.warping import warp_sections
from prosregnet.histology.methods.interface import WITHOUT_NETWORKS, load_method
from prosregnet.io.workings import with_workings
from prosregnet.networks.devices import choose_device
from prosregnet.progress import Progress, portion, silent
from prosregnet.report.histology import write_histology_report
from prosregnet.results.folder import describe_input
from prosregnet.results.histology import HistologyResult
from prosregnet.results.histology_record import HistologyRecord
from prosregnet.results.reasons import coded
from prosregnet.results.storage.staging import check_replaceable, staged_result
from prosregnet.results.verdicts import Verdicts
from prosregnet.threads import Pool, unshared_products

_MOST_SECTIONS_ON_CPU = 20
"""The networks are done with this many in about the time that CUDA takes to start."""


@unshared_products()
def register(
    case: Case | Mapping[str, Any] | str | Path,
    out: str | Path,
    *,
    method: str = "best",
    device: str = "auto",
    output_pixel_um: float | None = None,
    weights: str | Path | None = None,
    verdicts: Verdicts | None = None,
    progress: Progress = silent,
) -> HistologyResult:
    """Map a case's sections and their outlines onto its MRI, and write the result folder `out`.

    `case` is a case file, a patient's folder, or a dictionary of a case file's keys with paths from the working folder.
    `weights` is a folder written by training. Unless `verdicts` are given, those of an earlier result in `out` are
    carried over and marked as out of date, and its unchanged sections are not worked out again. Raises `InputError` for
    bad input, which leaves `out` as it was.

    >>> result = prosregnet.register("patient/case.json", "registered")
    >>> [row["id"] for row in result.section_table()], result.record.measures["dice"] > 0.95
    (['s01', 's02', 's03'], True)
    """
    clock = _Clock()
    out = Path(out)
    check_replaceable(out)
    if output_pixel_um is not None and not (math.isfinite(output_pixel_um) and 1 <= output_pixel_um <= 1000):
        raise InputError(f"An output pixel of {output_pixel_um:g} µm is out of range. Choose from 1 to 1000.")
    files = {"case": Path(case)} if isinstance(case, str | Path) and not Path(case).is_dir() else {}
    if not isinstance(case, Case):
        case = parse_case(case, Path.cwd()) if isinstance(case, Mapping) else read_case(Path(case))
    device = "cpu" if device == "auto" and len(case.sections) <= _MOST_SECTIONS_ON_CPU else choose_device(device)
    with with_workings(out) as workings, Pool(2) as aside:
        inputs = read_inputs(case, portion(progress, 0, 0.25), check_gland=method not in WITHOUT_NETWORKS)
        mri = inputs.mri
        clock.lap("read")
        # Hashing a scanner slide takes as long as all the rest.
        described = {
            name: aside.submit(describe_input, path) for name, path in (files | dict(case.named_files())).items()
        }
        inputs, stains = with_stains(inputs, portion(progress, 0.25, 0.3))
        progress(0.3, "Loading the method")
        weights = Path(weights).resolve() if weights else None
        chosen = load_method(method, device, weights)
        clock.lap("load")
        placed = place_case(
            inputs,
            device,
            portion(progress, 0.35, 0.5),
            weights if method == "best" else None,
            examine_stated=method not in WITHOUT_NETWORKS,
        )
        inputs, stack_reasons = placed.inputs, aside.submit(placed.reasons)
        sections = by_fragment(
            inputs, register_sections(inputs, placed.placements, chosen, portion(progress, 0.5, 0.6))
        )
        clock.lap("register")
        histology = warp_sections(sections, mri.stack, output_pixel_um, portion(progress, 0.6, 0.8))
        clock.lap("warp")

    input_files = {name: each.result() for name, each in described.items()}
    series_review = [f"Series {name}: {reason}" for name, series in mri.series.items() for reason in series.review]
    record = HistologyRecord(
        id=case.id or f"case-{mri.checksum[:6]}",
        inputs=input_files,
        method=method,
        model=chosen.model,
        device=device,
        timings_s=clock.laps_s,
        case=case.model_dump(mode="json", exclude_unset=True),
        mri=case.mri,
        mri_checksum=mri.checksum,
        labels=sorted({name for section in sections for name in section.section_outlines}),
        classes=_roles(inputs),
        mri_labels=list(mri.labels),
        mri_lesions=mri.lesions,
        gland_source=mri.gland_source,
        mri_series={name: series.units for name, series in mri.series.items()},
        case_reasons=[
            *stack_reasons.result(),
            *coded("series", series_review),
            *coded("repeated-file", repeated_files(sections, input_files)),
        ],
        cutting=inputs.blocks.record if inputs.blocks else None,
        sections=[section.record for section in sections],
    )
    check_same_patient(out, record)
    with suppress(InputError):  # There may be no earlier result, or one of another kind.
        if is_same_case(earlier := HistologyRecord.read(out), record):
            record.rule = earlier.rule

    def write_verdicts() -> None:
        result.save_verdicts(verdicts or _earlier_verdicts(out, record))
        wait_for_files()
        progress(0.9, "Writing the report")
        write_histology_report(result)

    with staged_result(out, write_verdicts) as staging:
        progress(0.8, "Writing the result")
        result = HistologyResult(staging, record, Verdicts())
        save_stains(result, stains)
        with saving_sections(result, mri, sections, histology) as wait_for_files:
            workings.save(staging)
            write_verdicts()
    vars(result).clear()  # Its sections and its page refer to it, and would keep its volumes until a collection.
    progress(1, "Done")
    return HistologyResult.load(out)


class _Clock:
    def __init__(self) -> None:
        self.laps_s: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, name: str) -> None:
        now = time.perf_counter()
        self.laps_s[name], self._last = round(now - self._last, 6), now


def check_same_patient(out: Path, record: HistologyRecord) -> None:
    """Notes must neither be lost nor pass to another patient."""
    if Verdicts.read(out) != Verdicts():
        earlier = HistologyRecord.read(out)
        if not is_same_case(earlier, record):
            raise InputError(
                f"{out} holds verdicts or notes on another case, {earlier.id}, with another MRI. Choose another folder."
            )


def _earlier_verdicts(out: Path, record: HistologyRecord) -> Verdicts:
    if Verdicts.read(out) == Verdicts():
        return Verdicts()
    check_same_patient(out, record)
    earlier = HistologyResult.load(out)
    return carried_verdicts(earlier.verdicts, earlier.record, record)


def _roles(inputs: CaseInputs) -> dict[str, str | None]:
    roles = {name: role_of(name, inputs.case.classes) for picture in inputs.pictures for name, _ in picture.drawn}
    return {label_name(name, role): role for name, role in roles.items() if role != "ignore"}
