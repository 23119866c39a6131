"""Registering an MR to an ultrasound, and scoring a pose."""

import re
from pathlib import Path
from time import perf_counter

import numpy as np
from pydantic import ValidationError

from prosregnet.errors import InputError, Problems
from prosregnet.geometry.affine import apply_affine
from prosregnet.geometry.transform import Transform
from prosregnet.io.tables.landmark_pairs import read_landmark_pairs
from prosregnet.io.transforms.itk import read_rigid, transform_to_sitk, write_transform
from prosregnet.io.volumes.sources import VolumeSource, read_image, read_mask
from prosregnet.io.volumes.volume import Volume, resample, write_volume
from prosregnet.phantoms.fusion import write_fusion_phantom
from prosregnet.progress import Progress, portion, silent
from prosregnet.report.trus import write_trus_report
from prosregnet.results.folder import describe_input
from prosregnet.results.reasons import coded
from prosregnet.results.staging import check_replaceable, staged_result
from prosregnet.results.trus import MR_FILE, MR_GLAND_FILE, TRANSFORM_FILE, TRUS_ON_MR_FILE, TrusRecord, TrusResult
from prosregnet.trus.assessment import assess
from prosregnet.trus.choices import MetricName, OptimizerName
from prosregnet.trus.estimate import Estimate
from prosregnet.trus.networks import load_networks
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.registration import register_pair
from prosregnet.trus.scans import Scans

Source = str | Path | VolumeSource


def register_trus(
    mr: Source,
    trus: Source,
    out: str | Path,
    *,
    mr_gland: Source | None = None,
    trus_gland: Source | None = None,
    initial: str | Path | None = None,
    metric: str = MetricName.LEARNED,
    optimizer: str = OptimizerName.DINO,
    landmarks: str | Path | None = None,
    seed: int = 0,
    weights: str | Path | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> TrusResult:
    """Align an ultrasound rigidly to an MR, and write the result folder `out`.

    `initial` is a rigid transform from MR to ultrasound points. `landmarks` is a table of point pairs, which measure
    the result and never steer it. Look at `result.record.review` before relying on the pose.
    """
    began, out = perf_counter(), Path(out)
    for name, choices in ((metric, MetricName), (optimizer, OptimizerName)):
        if name not in list(choices):
            raise InputError(f"{name!r} is not one of {', '.join(choices)}.")
    check_replaceable(out)
    progress(0, "Reading the scans")
    problems = Problems()
    with problems.about():
        scans = read_scans(mr, trus, mr_gland, trus_gland)
    with problems.about():
        start = read_rigid(Path(initial)).affine if initial else None
    with problems.about():
        pairs = read_landmark_pairs(Path(landmarks)) if landmarks else None
    problems.raise_any()
    networks = load_networks(Path(weights) if weights else None, device)

    progress(0.2, "Finding the gland")
    read = perf_counter()
    pair = ScanPair(scans, networks)
    searching = portion(progress, 0.4, 0.8)
    pose = register_pair(pair, start, MetricName(metric), OptimizerName(optimizer), seed=seed, progress=searching)
    estimate = assess(pair, pose)
    timings_s = {"reading": read - began, "registration": perf_counter() - read}

    progress(0.8, "Writing the result")
    errors_mm = np.linalg.norm(apply_affine(pose, pairs[0]) - pairs[1], axis=1).tolist() if pairs else []
    given = {"mr": mr, "trus": trus, "mr_gland": mr_gland, "trus_gland": trus_gland}
    given |= {"initial": initial, "landmarks": landmarks}
    record = TrusRecord(
        inputs={role: describe_input(_source(source).path) for role, source in given.items() if source},
        method=f"{metric} metric, {optimizer} optimiser",
        model="own weights" if weights else "trus",
        metric=metric,
        optimizer=optimizer,
        seed=seed,
        gland_centre_lps=tuple(pair.centre_mr),
        added_blur_mm={"mr": pair.mr.added_blur_mm, "trus": pair.trus.added_blur_mm},
        landmark_errors_mm=errors_mm,
        measures=_measures(estimate, errors_mm),
        timings_s=timings_s,
        reasons=coded("pose", estimate.review),
    )
    with staged_result(out) as folder:
        _write(TrusResult(folder, record, pose), scans)
    progress(1, "Done")
    return TrusResult.load(out)


def score_trus(
    mr: Source,
    trus: Source,
    transform: str | Path,
    *,
    mr_gland: Source | None = None,
    trus_gland: Source | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
) -> Estimate:
    """Estimate the surface misalignment under a rigid transform from MR to ultrasound points."""
    pose = read_rigid(Path(transform)).affine
    scans = read_scans(mr, trus, mr_gland, trus_gland)
    return assess(ScanPair(scans, load_networks(Path(weights) if weights else None, device)), pose)


def trus_demo(folder: Path, progress: Progress = silent) -> TrusResult:
    """Write the fusion phantom to `folder/inputs`, and register it into `folder/result`."""
    progress(0, "Drawing the ultrasound phantom")
    phantom = write_fusion_phantom(folder / "inputs")
    return register_trus(
        phantom.mr,
        phantom.trus,
        folder / "result",
        mr_gland=phantom.mr_gland,
        landmarks=phantom.landmarks,
        progress=portion(progress, 0.4, 1),
    )


def read_scans(mr: Source, trus: Source, mr_gland: Source | None = None, trus_gland: Source | None = None) -> Scans:
    problems = Problems()
    volumes: dict[str, Volume] = {}
    for role, title, scan, gland in (("mr", "MR", mr, mr_gland), ("trus", "Ultrasound", trus, trus_gland)):
        with problems.about(title):
            volume = volumes[role] = read_image(_source(scan))
            if gland is not None:
                mask = read_mask(_source(gland), volume.grid, volume.frame_of_reference)
                volumes[f"{role}_gland"] = Volume(mask, volume.grid)
    problems.raise_any()
    return Scans(**volumes)


def _source(given: Source) -> VolumeSource:
    """A path, or the JSON with which a case file chooses a series, a segment or values inside one."""
    try:
        if isinstance(given, str) and re.match(r"\s*\{.*path.*:", given, re.DOTALL):
            return VolumeSource.model_validate_json(given)
        return VolumeSource.model_validate(given)
    except ValidationError as error:
        raise InputError(
            f"{given!r} names no volume. Give a path, or JSON in single quotes: "
            + """'{"path": "a.nrrd", "value": 1}'."""
        ) from error


def _measures(estimate: Estimate, landmark_errors_mm: list[float]) -> dict[str, float]:
    return {
        "estimated_tre_mm": estimate.error_mm,
        "estimated_tre_low_mm": estimate.interval_mm[0],
        "estimated_tre_high_mm": estimate.interval_mm[1],
        "overlap": estimate.overlap,
        "pass_spread_mm": estimate.spread_mm,
    } | ({"landmark_error_mm": float(np.mean(landmark_errors_mm))} if landmark_errors_mm else {})


def _write(result: TrusResult, scans: Scans) -> None:
    folder, grid = result.folder, scans.mr.grid
    write_transform(Transform(result.mr_to_trus), folder / TRANSFORM_FILE)
    on_mr = resample(scans.trus, grid, nearest=False, transform=transform_to_sitk(Transform(result.mr_to_trus)))
    write_volume(Volume(on_mr, grid), folder / TRUS_ON_MR_FILE)
    (folder / MR_FILE).parent.mkdir()
    write_volume(scans.mr, folder / MR_FILE)
    if scans.mr_gland:
        write_volume(scans.mr_gland, folder / MR_GLAND_FILE)
    result.record.write(folder)
    write_trus_report(result)
