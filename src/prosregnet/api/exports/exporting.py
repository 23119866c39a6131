"""Choosing an export's sections and file names."""

from dataclasses import dataclass
from pathlib import Path

from prosregnet.api.results import load_result
from prosregnet.errors import InputError
from prosregnet.progress import Progress, silent
from prosregnet.results.folder import check_nothing_is_lost
from prosregnet.results.histology import HistologyResult, SectionResult

# The names that we give in a folder. Those for sections cannot be mistaken for a lab's own slides and outlines.
_FILE_NAMES = {
    "dicom-seg": "labels.dcm",
    "geojson": "{}.from-mri.geojson",
    "foci": "foci.csv",
    "ome-tiff": "{}.on-mri.ome.tif",
}
_SECTION_FILE_ENDINGS = {"geojson": {".geojson", ".json"}, "ome-tiff": {".tif", ".tiff"}}


@dataclass(frozen=True)
class Exported:
    """`notes` say what the files leave out, and what about the result is still in doubt."""

    files: list[Path]
    notes: list[str]


def export_result(
    folder: str | Path,
    out: str | Path,
    *,
    format: str,
    section: str | None = None,
    source: str | Path | None = None,
    series: str | None = None,
    progress: Progress = silent,
) -> Exported:
    """Write a histology result as `dicom-seg`, `geojson`, `foci` or `ome-tiff`, without its rejected sections.

    `source` is where the DICOM series or the slides are now, and `series` chooses among several there.
    """
    format, out, source = format.lower(), Path(out), Path(source) if source else None
    if format not in _FILE_NAMES:
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(_FILE_NAMES)}.")
    if section and format not in _SECTION_FILE_ENDINGS:
        raise InputError(f"{format} covers the whole case. Leave --section out.")
    result = load_result(folder)
    if not isinstance(result, HistologyResult):
        raise InputError(f"{folder} holds a {result.record.kind} result. Give a histology result.")
    sections = _chosen_sections(result, section)

    if format not in _SECTION_FILE_ENDINGS:
        files = [out / _FILE_NAMES[format] if out.is_dir() else out]
    elif len(sections) == 1 and out.suffix.lower() in _SECTION_FILE_ENDINGS[format] and not out.is_dir():
        files = [out]
    else:
        files = [out / _FILE_NAMES[format].format(each.id) for each in sections]
    check_nothing_is_lost(result.folder, files)

    # Each format imports its own libraries, some of which are slow to load.
    if format == "dicom-seg":
        from prosregnet.api.exports.dicom_seg import export_dicom_seg

        export_dicom_seg(result, files[0], source, series)
    elif format == "foci":
        from prosregnet.api.exports.foci import export_foci

        export_foci(result, files[0])
    elif format == "geojson":
        from prosregnet.api.exports.geojson import export_geojson

        export_geojson(result, dict(zip(sections, files, strict=True)))
    else:
        from prosregnet.api.exports.ome_tiff import export_ome_tiff

        export_ome_tiff(result, dict(zip(sections, files, strict=True)), source, progress)

    rejected = [each.id for each in result.sections if each.rejected]
    if format in _SECTION_FILE_ENDINGS and out.is_dir():
        for name in rejected:  # An export from before the rejection must not pass for a current one.
            (out / _FILE_NAMES[format].format(name)).unlink(missing_ok=True)
    return Exported(files, [*(f"{name} is rejected, and left out." for name in rejected), *result.record.review])


def _chosen_sections(result: HistologyResult, section_id: str | None) -> list[SectionResult]:
    sections = [result.section(section_id)] if section_id else result.sections
    if all(each.rejected for each in sections):
        names = ", ".join(each.id for each in sections)
        raise InputError(f"There is nothing to export, as {names} of {result.folder} is rejected. Judge it again.")
    return [each for each in sections if not each.rejected]
