"""Registering an MR to an ultrasound, and scoring a pose."""

from dataclasses import replace
from pathlib import Path
from time import perf_counter

from prosregnet.api.parts.trus_files import (
    Source,
    read_marks,
    read_pairs,
    read_scans,
    source_of,
    unless_as_found,
    write_marks,
    write_scans,
)
from prosregnet.errors import InputError, Problems
from prosregnet.io.transforms.itk import read_rigid, write_transform
from prosregnet.io.volumes.volume import write_volume
from prosregnet.phantoms.fusion import write_fusion_phantom
from prosregnet.progress import Progress, portion, silent
from prosregnet.report.trus import write_trus_report
from prosregnet.results.folder import describe_input
from prosregnet.results.storage.staging import check_replaceable, staged_result
from prosregnet.results.trus import (
    ELASTIC_FILE,
    MARGINS_FILE,
    TRANSFORM_FILE,
    MarkedPoint,
    PointKind,
    TrusRecord,
    TrusResult,
)
from prosregnet.trus.assessment import assess, margin_map
from prosregnet.trus.choices import MetricName, OptimizerName
from prosregnet.trus.estimate import PoseAssessment
from prosregnet.trus.networks import load_networks
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import PointPairs, check_guide
from prosregnet.trus.registration import refine_pose, register_pair


def register_trus(
    mr: Source,
    trus: Source,
    out: str | Path,
    *,
    mr_gland: Source | None = None,
    trus_gland: Source | None = None,
    initial: str | Path | None = None,
    refine: bool = False,
    deformable: bool = False,
    guide: str | Path | None = None,
    landmarks: str | Path | None = None,
    targets: Source | None = None,
    cores: Source | None = None,
    axes_confirmed: bool = False,
    case_id: str | None = None,
    metric: str = MetricName.LEARNED,
    optimizer: str = OptimizerName.DINO,
    seed: int = 0,
    weights: str | Path | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> TrusResult:
    """Align an ultrasound to an MR, rigidly unless `deformable`, and write the result folder `out`.

    `initial` is a rigid transform from MR to ultrasound points; with `refine` it is kept, and only settled locally.
    `guide` and `landmarks` are tables of point pairs: the first steer the pose, and the second only measure it.
    `targets` on the MR and `cores` on the ultrasound, each points or a mask, are carried to the other scan.
    Look at `result.record.state` and `result.record.review` before relying on the pose.

    >>> result = prosregnet.register_trus(
    ...     "fusion/mr.nii.gz", "fusion/trus.nii.gz", "fused", mr_gland="fusion/mr_gland.nii.gz"
    ... )
    >>> print(result.record.state)
    not verified
    """
    began, out = perf_counter(), Path(out)
    for name, choices in ((metric, MetricName), (optimizer, OptimizerName)):
        if name not in list(choices):
            raise InputError(f"{name!r} is not one of {', '.join(choices)}.")
    if refine and not initial:
        raise InputError("There is no pose to refine. Give it as --initial.")
    trus_gland = unless_as_found(trus_gland)
    contours = [source_of(trus_gland).path] if trus_gland else []
    check_replaceable(out, contours)
    progress(0, "Reading the scans")
    problems = Problems()
    with problems.about():
        scans = read_scans(mr, trus, mr_gland, trus_gland, axes_confirmed=axes_confirmed)
        with problems.about("Targets"):
            target_marks = read_marks(targets, scans.mr, "Target")
        with problems.about("Cores"):
            core_marks = read_marks(cores, scans.trus, "Core")
        with problems.about("Guide pairs"):
            guides = check_guide(read_pairs(guide, scans))
        with problems.about("Landmarks"):
            marks = read_pairs(landmarks, scans)
    with problems.about():
        start = read_rigid(Path(initial)) if initial else None
    problems.raise_any()
    networks = load_networks(Path(weights) if weights else None, device)

    progress(0.2, "Finding the gland")
    read = perf_counter()
    pair = ScanPair(scans, networks)
    if refine and start:
        belief = refine_pose(pair, start, guides)
    else:
        search, searching = (MetricName(metric), OptimizerName(optimizer)), portion(progress, 0.4, 0.8)
        belief = register_pair(pair, start, *search, guide=guides, seed=seed, progress=searching)
    found = belief.transform(deformable=deformable)
    assessment = assess(pair, found, guides, marks)
    timings_s = {"reading": read - began, "registration": perf_counter() - read}

    progress(0.8, "Writing the result")
    given = {"mr": mr, "trus": trus, "mr_gland": mr_gland, "trus_gland": trus_gland, "initial": initial}
    given |= {"guide": guide, "landmarks": landmarks, "targets": targets, "cores": cores}
    stages = ["refined from the pose given" if refine else f"{metric} metric"]
    stages += [f"{optimizer} optimiser"] * (metric != MetricName.LEARNED and not refine) + ["elastic"] * deformable
    record = TrusRecord(
        id=case_id or out.resolve().name,
        inputs={role: describe_input(source_of(source).path) for role, source in given.items() if source},
        method=", ".join(stages),
        model="own weights" if weights else "trus",
        device=networks.device.type,
        metric=metric,
        optimizer=optimizer,
        seed=seed,
        deformable=deformable,
        gland_centre_lps=tuple(pair.centre_mr),
        added_blur_mm={"mr": pair.mr.added_blur_mm, "trus": pair.trus.added_blur_mm},
        points=_marked(guides, "guide") + _marked(marks, "landmark"),
        measures=_measures(assessment),
        timings_s=timings_s,
        reasons=assessment.reasons,
        **assessment.measured.model_dump(),
    )
    with staged_result(out, inputs=contours) as folder:
        result = TrusResult(folder, record, found)
        write_transform(belief.pose, folder / TRANSFORM_FILE)
        if deformable:
            write_transform(found, folder / ELASTIC_FILE)
        write_scans(result, replace(scans, mr_gland=pair.mr_mask, trus_gland=pair.trus_mask(pair.upright_turn(found))))
        write_volume(margin_map(pair, found, guides), folder / MARGINS_FILE)
        write_marks(result, scans, target_marks, core_marks)
        record.write(folder)
        write_trus_report(result)
    progress(1, "Done")
    return TrusResult.load(out)


def score_trus(
    mr: Source,
    trus: Source,
    transform: str | Path,
    *,
    mr_gland: Source | None = None,
    trus_gland: Source | None = None,
    guide: str | Path | None = None,
    landmarks: str | Path | None = None,
    axes_confirmed: bool = False,
    weights: str | Path | None = None,
    device: str = "auto",
) -> PoseAssessment:
    """Estimate the surface misalignment under a rigid transform from MR to ultrasound points.

    `guide` pairs add to the evidence of the estimate, and `landmarks` measure the transform apart from it.

    >>> scans = "fusion/mr.nii.gz", "fusion/trus.nii.gz"
    >>> found = prosregnet.score_trus(*scans, "fusion/reference.tfm", landmarks="fusion/landmarks.csv")
    >>> print(found.measured.verification)
    good
    """
    pose = read_rigid(Path(transform))
    scans = read_scans(mr, trus, mr_gland, unless_as_found(trus_gland), axes_confirmed=axes_confirmed)
    guides, marks = check_guide(read_pairs(guide, scans)), read_pairs(landmarks, scans)
    return assess(ScanPair(scans, load_networks(Path(weights) if weights else None, device)), pose, guides, marks)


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
        targets=phantom.targets,
        case_id="Phantom",
        progress=portion(progress, 0.4, 1),
    )


def _marked(pairs: PointPairs, kind: PointKind) -> list[MarkedPoint]:
    return [
        MarkedPoint(kind=kind, name=f"{kind.capitalize()} {place + 1}", mr_lps=tuple(on_mr), trus_lps=tuple(on_trus))
        for place, (on_mr, on_trus) in enumerate(zip(pairs.mr_lps, pairs.trus_lps, strict=True))
    ]


def _measures(assessment: PoseAssessment) -> dict[str, float]:
    landmarks_mm = assessment.measured.landmark_errors_mm
    measures = {
        "estimated_tre_mm": assessment.error_mm,
        "estimated_tre_low_mm": assessment.interval_mm[0],
        "estimated_tre_high_mm": assessment.interval_mm[1],
        "from_likeliest_pose_mm": assessment.from_likeliest_mm,
        "overlap": assessment.overlap,
        "pass_spread_mm": assessment.spread_mm,
        "landmark_error_mm": sum(landmarks_mm) / len(landmarks_mm) if landmarks_mm else None,
        "measured_error_mm": assessment.measured.mean_mm,
    }
    return {name: value for name, value in measures.items() if value is not None}
