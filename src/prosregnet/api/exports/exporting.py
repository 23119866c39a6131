"""Choosing an export's sections and file names."""

import os
from collections.abc import Sequence
from pathlib import Path

from prosregnet.api.cohort.results import Cohort
from prosregnet.api.exports.exported import Exported
from prosregnet.api.exports.foci import foci_rows, write_foci
from prosregnet.api.exports.nnunet import export_nnunet
from prosregnet.api.exports.owners import check_holds_no_other_case
from prosregnet.api.results import load_result
from prosregnet.errors import InputError
from prosregnet.io.file_names import distinct_stems
from prosregnet.progress import Progress, silent
from prosregnet.results.folder import RESULT_FILE, check_nothing_is_lost
from prosregnet.results.histology import HistologyResult, SectionResult
from prosregnet.results.reasons import State

# The names that we give in a folder. Those for sections cannot be mistaken for a lab's own slides and outlines.
_FILE_NAMES = {
    "dicom-seg": "labels.dcm",
    "geojson": "{}.from-mri.geojson",
    "foci": "foci.csv",
    "ome-tiff": "{}.on-mri.ome.tif",
}
_SECTION_FILE_ENDINGS = {"geojson": {".geojson", ".json"}, "ome-tiff": {".tif", ".tiff"}}
FORMATS = (*_FILE_NAMES, "nnunet")


def export_result(
    folder: str | Path,
    out: str | Path,
    *,
    format: str,
    section: str | None = None,
    source: str | Path | None = None,
    series: str | None = None,
    include_flagged: bool = False,
    progress: Progress = silent,
) -> Exported:
    """Write a histology result, or all below a folder, as `dicom-seg`, `geojson`, `foci`, `ome-tiff` or `nnunet`.

    Rejected sections are left out. `source` is where the DICOM series or the slides are now, and `series` chooses
    among several there. `nnunet` takes doubtful or unverified cases only with `include_flagged`.

    >>> prosregnet.export_result("result", "foci.csv", format="foci").files[0].name
    'foci.csv'
    """
    is_folder = str(out).endswith(("/", os.sep))
    folder, format, out, source = Path(folder), format.lower(), Path(out), Path(source) if source else None
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    if section and format not in _SECTION_FILE_ENDINGS:
        raise InputError(f"{format} covers the whole case. Leave --section out.")
    if is_folder and not out.exists():
        out.mkdir(parents=True)
    if folder.is_dir() and not (folder / RESULT_FILE).exists():
        cohort = Cohort.below(folder)
        if section:
            raise InputError("A cohort is exported whole. Leave --section out, or give one result.")
        if format == "nnunet":
            exported = export_nnunet(cohort, out, include_flagged, progress)
        else:
            exported = _export_cohort(cohort, out, format, source, series, progress)
        exported.notes.extend(f"{each.name} is left out: {' '.join(each.messages)}" for each in cohort.failed)
        return exported
    result = load_result(folder)
    if not isinstance(result, HistologyResult):
        raise InputError(f"{folder} holds a {result.record.kind} result. Give a histology result.")
    if format == "nnunet":
        return export_nnunet(Cohort({result.record.id: result.folder}, []), out, include_flagged, progress)
    return _export_case(result, out, format, section, source, series, progress)


def _export_cohort(
    cohort: Cohort, out: Path, format: str, source: Path | None, series: str | None, progress: Progress
) -> Exported:
    """One table of all the foci, or else a folder for each case, named by its id."""
    table = out if out.suffix and not out.is_dir() else out / _FILE_NAMES["foci"]
    if format != "foci" and out.is_file():
        raise InputError(f"{out} is a file. Choose a folder for the cohort's exports.")
    exported, rows, stems = Exported(), [], distinct_stems(cohort.folders)
    for result in cohort.results(progress):
        name = result.record.id
        if cause := _why_nothing(result, format):
            exported.notes.append(f"{name} is left out: {cause}")
            _withdraw_rejected(result, out / stems[name], format)
            continue
        if format == "foci":
            check_nothing_is_lost(result.folder, [table])
        try:
            if format == "foci":
                rows += foci_rows(result)
                one = Exported([], _notes_on(result))
            else:
                place = out / stems[name] / ("" if format in _SECTION_FILE_ENDINGS else _FILE_NAMES[format])
                check_holds_no_other_case(out / stems[name], result.record)
                one = _export_case(result, place, format, None, source, series, silent)
            exported.files.extend(one.files)
            exported.notes.extend(f"{name}: {note}" for note in one.notes)
        except InputError as error:
            exported.problems.extend(f"{name}: {problem}" for problem in error.problems)
    if format == "foci":
        write_foci(rows, table)
        exported.files.append(table)
    return exported


def _why_nothing(result: HistologyResult, format: str) -> str | None:
    if not result.kept_sections:
        return "every section is rejected."
    if format == "foci" and not result.assessed_sections:
        return "no section that is kept was assessed for cancer."
    return "it has no MRI lesions." if format == "geojson" and not result.record.mri_labels else None


def _export_case(
    result: HistologyResult,
    out: Path,
    format: str,
    section: str | None,
    source: Path | None,
    series: str | None,
    progress: Progress,
) -> Exported:
    sections = _chosen_sections(result, section, assembled=format == "ome-tiff")

    if format not in _SECTION_FILE_ENDINGS:
        files = [out / _FILE_NAMES[format] if out.is_dir() else out]
    elif len(sections) == 1 and out.suffix.lower() in _SECTION_FILE_ENDINGS[format] and not out.is_dir():
        files = [out]
    else:
        files = [out / _FILE_NAMES[format].format(name) for name in sections]
    check_nothing_is_lost(result.folder, files)
    if files != [out]:
        check_holds_no_other_case(out, result.record)

    # Each format imports its own libraries, some of which are slow to load.
    if format == "dicom-seg":
        from prosregnet.api.exports.dicom_seg import export_dicom_seg

        export_dicom_seg(result, files[0], source, series)
    elif format == "foci":
        write_foci(foci_rows(result), files[0])
    elif format == "geojson":
        from prosregnet.api.exports.geojson import export_geojson

        export_geojson(result, {each: path for (each,), path in zip(sections.values(), files, strict=True)})
    else:
        from prosregnet.api.exports.ome_tiff import export_ome_tiff

        export_ome_tiff(result, dict(zip(files, sections.values(), strict=True)), source, progress)

    _withdraw_rejected(result, out, format, files)
    return Exported(files, _notes_on(result) + _notes_on_strays(result, out, format))


def _withdraw_rejected(result: HistologyResult, folder: Path, format: str, written: Sequence[Path] = ()) -> None:
    """An export from before a rejection must not pass for a current one."""
    if folder.is_dir() and (format in _SECTION_FILE_ENDINGS or not result.kept_sections):
        check_holds_no_other_case(folder, result.record)
        for path in _files_of([each for each in result.sections if each.rejected], folder, format) - {*written}:
            path.unlink(missing_ok=True)


def _files_of(sections: Sequence[SectionResult], folder: Path, format: str) -> set[Path]:
    names = {name for each in sections for name in (each.id, each.record.section) if name}
    return {folder / _FILE_NAMES[format].format(name) for name in names}


def _notes_on_strays(result: HistologyResult, folder: Path, format: str) -> list[str]:
    """They are not removed, since they may be copies that someone wants."""
    strays = set(folder.glob(_FILE_NAMES[format].format("*"))) - _files_of(result.sections, folder, format)
    return [
        f"{path} is of no section that the case has now. Remove it if it is out of date." for path in sorted(strays)
    ]


def _notes_on(result: HistologyResult) -> list[str]:
    unassessed = [each.id for each in result.kept_sections if not each.record.assessed]
    return [
        *(f"{name} is rejected, and left out." for name in result.record.rejected),
        *(f"{name} was not assessed for cancer, so its tissue counts as unknown." for name in unassessed),
        *result.record.review,
        *([f"Not verified. {result.record.why_not_verified}"] if result.record.state is State.NOT_VERIFIED else []),
    ]


def _chosen_sections(result: HistologyResult, wanted: str | None, assembled: bool) -> dict[str, list[SectionResult]]:
    """Those that are kept, by the name of their file. A section's id stands for all its fragments."""
    sections = result.sections
    if wanted:
        sections = [each for each in sections if (each.record.section or "").casefold() == wanted.casefold()]
        sections, assembled = sections or [result.section(wanted)], assembled and bool(sections)
    if all(each.rejected for each in sections):
        names = ", ".join(each.id for each in sections)
        raise InputError(f"There is nothing to export, as {names} of {result.folder} is rejected. Judge it again.")
    chosen: dict[str, list[SectionResult]] = {}
    for each in (each for each in sections if not each.rejected):
        chosen.setdefault((each.record.section if assembled else None) or each.id, []).append(each)
    return chosen
