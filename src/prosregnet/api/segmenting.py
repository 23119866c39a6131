"""Finding the gland and its zones on a T2."""

import time
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.gland.finding import find_gland
from prosregnet.histology.case.folder.survey import t2_in
from prosregnet.histology.inputs.mri import read_t2
from prosregnet.io.volumes.sources import VolumeSource
from prosregnet.io.volumes.volume import Volume, write_volume
from prosregnet.progress import Progress, silent
from prosregnet.report.gland import write_gland_report
from prosregnet.results.folder import RESULT_FILE, describe_input, read_result_json
from prosregnet.results.gland import GLAND_FILE, PERIPHERAL_ZONE, ZONES_FILE, GlandRecord, GlandResult
from prosregnet.results.storage.staging import check_replaceable, staged_result


def segment(
    t2: str | Path,
    out: str | Path,
    *,
    series: str | None = None,
    device: str = "auto",
    weights: str | Path | None = None,
    progress: Progress = silent,
) -> GlandResult:
    """Outline the prostate and its peripheral zone on a T2, and write them and a report to the folder `out`.

    `t2` is a volume file or a folder. In a folder, the axial T2 is taken unless `series` names a DICOM series.
    `weights` is a folder written by training. Look at the outline if `record.review` gives a reason to.

    >>> result = prosregnet.segment("patient/t2.nii.gz", "outline")
    >>> result.record.review, int(result.zones.array.max())
    ([], 2)
    """
    t2, out = Path(t2), Path(out)
    check_replaceable(out)
    if (out / RESULT_FILE).exists() and read_result_json(out).get("kind") != "gland":
        raise InputError(f"{out} holds a registration's result. Choose another folder.")
    progress(0, "Reading the MRI")
    source = t2_in(t2) if t2.is_dir() and series is None else VolumeSource(path=t2, series=series)
    scan = read_t2(source)
    progress(0.3, "Finding the gland")
    start = time.perf_counter()
    found = find_gland(scan, device, Path(weights) if weights else None)
    zones = found.zones
    record = GlandRecord(
        inputs={"mri": describe_input(source.path)},
        method="gland network",
        model="own weights" if weights else "gland",
        measures={
            "gland_ml": found.volume_ml,
            "peripheral_zone_ml": float((zones == PERIPHERAL_ZONE).sum() * scan.grid.spacing_mm.prod() / 1000),
            "certainty": found.certainty,
        },
        timings_s={"segment": round(time.perf_counter() - start, 3)},
        reasons=found.reasons,
    )
    progress(0.8, "Writing the result")
    with staged_result(out) as staging:
        for name, mask in ((GLAND_FILE, found.gland), (ZONES_FILE, zones)):
            write_volume(Volume(mask, scan.grid), staging / name)
        record.write(staging)
        write_gland_report(record, scan, zones, staging)
    progress(1, "Done")
    return GlandResult.load(out)
