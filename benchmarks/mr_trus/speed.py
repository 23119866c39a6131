"""Warm times of a registration and of a live estimate through the real worker, beside SimpleITK's registration."""

import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import SimpleITK as sitk

from prosregnet.api.trus import register_trus
from prosregnet.io.volumes.volume import to_sitk
from prosregnet.phantoms.fusion import write_fusion_phantom
from prosregnet.trus.pose import NO_PAIRS
from prosregnet.worker.messages.trus import AssessPoses
from prosregnet.worker.wire import MARK, Done, Order, Ready, decode, encode

from ..tables import print_table
from .cases import DATA, Case, read_case


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    action()
    times = []
    for _ in range(repeats):
        began = perf_counter()
        action()
        times.append(perf_counter() - began)
    return median(times)


def mattes_registration(case: Case) -> None:
    mr, trus = (sitk.Cast(to_sitk(volume), sitk.sitkFloat32) for volume in (case.scans.mr, case.scans.trus))
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(30_000 / mr.GetNumberOfPixels(), 1)
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.01, 100)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetInitialTransform(
        sitk.CenteredTransformInitializer(
            mr, trus, sitk.Euler3DTransform(), sitk.CenteredTransformInitializerFilter.GEOMETRY
        )
    )
    method.Execute(mr, trus)


def live_seconds(case: Case, worker: "subprocess.Popen[bytes]", exchange: Path) -> float:
    scans, rng = exchange / f"{case.folder.name}.pickle", np.random.default_rng(0)
    scans.write_bytes(pickle.dumps(case.scans))

    def ask() -> None:
        job = AssessPoses(scans, [case.start(8, rng)], NO_PAIRS, case.landmarks, case.landmarks.mr_lps[:1])
        worker.stdin.write(encode(Order(0, job), exchange))
        worker.stdin.flush()
        events = (decode(line, exchange) for line in worker.stdout if MARK in line)
        assert isinstance(next(event for event in events if not isinstance(event, Ready)), Done)

    return median_seconds(ask, 50)


def row(name: str, case: Case, worker: "subprocess.Popen[bytes]", scratch: Path) -> list[str]:
    mr, trus, gland = (case.folder / f"{name}.nii.gz" for name in ("mr", "trus", "mr_gland"))
    ours = median_seconds(lambda: register_trus(mr, trus, scratch / "result", mr_gland=gland, device="cpu"), 3)
    peer = median_seconds(lambda: mattes_registration(case), 1)
    return [name, f"{ours:.2f}", f"{peer:.2f}", f"{1000 * live_seconds(case, worker, scratch):.0f}"]


def main() -> None:
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        cases = {
            "A validation pair": read_case(min((DATA / "validation").iterdir())),
            "The phantom, ultrasound at 0.5 mm": read_case(
                write_fusion_phantom(scratch / "phantom", trus_spacing_mm=0.5).mr.parent
            ),
        }
        command = [sys.executable, "-m", "prosregnet.worker.process", folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
            rows = [row(name, case, worker, scratch) for name, case in cases.items()]
    print_table(["Scans", "Files to report, s", "SimpleITK Mattes, in memory, s", "Live estimate, ms"], rows)


if __name__ == "__main__":
    main()
