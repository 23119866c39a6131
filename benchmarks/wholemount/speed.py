"""Time and memory on one six-section case, and whether a GPU gives the processor's answer."""

import statistics
import tempfile
import timeit
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.commands import cost_of
from benchmarks.tables import print_table
from prosregnet.histology.case.file import read_case
from prosregnet.histology.inputs.preparation import Pair
from prosregnet.histology.mapping.registration import transform_of
from prosregnet.histology.methods.interface import METHODS
from prosregnet.networks.devices import choose_device

from .cases import Patient
from .contenders import Estimator, estimator
from .peers import PEERS, peer_seconds

_SECTIONS = 6
_REPEATS = 3


def timed_case(folders: Sequence[Path]) -> Path:
    return next(folder for folder in folders if len(read_case(folder / "case.json").sections) == _SECTIONS)


def print_command_cost(names: Sequence[str], folder: Path) -> None:
    """Call this while the process is small, since a child's peak memory starts from its parent's."""

    def row(name: str) -> list[str]:
        with tempfile.TemporaryDirectory() as out:
            arguments = ["register", folder / "case.json", "--method", name, "--device", "cpu", "--out"]
            costs = [cost_of(*arguments, Path(out, str(number))) for number in range(_REPEATS)]
        seconds, peak_gb = statistics.median(each.seconds for each in costs), max(each.peak_gb for each in costs)
        return [name, f"{seconds:.1f}", f"{peak_gb:.2f}"]

    header = [f"Whole command, {_SECTIONS} sections", "Seconds", "Peak memory, GB"]
    print_table(header, (row(name) for name in names if name in METHODS))


def print_speed(names: Sequence[str], pairs: Sequence[Pair]) -> None:
    seconds = {name: _seconds(estimator(name), pairs) for name in names if name in METHODS}
    peers = {name: peer_seconds(name, pairs) for name in names if name in PEERS}
    print_table(
        ["Method", "Warm, ms a section", *(f"{peer}'s time over this" for peer in peers)],
        [
            [name, f"{1000 * ours:.1f}", *(f"{theirs / ours:.1f}" for theirs in peers.values())]
            for name, ours in (seconds | peers).items()
        ],
    )


def print_gpu_agreement(names: Sequence[str], patients: Sequence[Patient], timed: Sequence[Pair]) -> None:
    device = choose_device()
    if device == "cpu":
        print("\nThere is no GPU here, so the GPU path is unmeasured.")
        return

    def row(name: str) -> list[str]:
        on_cpu, on_gpu = estimator(name), estimator(name, device)
        gaps_mm = np.linalg.norm(_places_lps(on_cpu, patients) - _places_lps(on_gpu, patients), axis=1)
        return [name, f"{gaps_mm.max():.4f}", f"{1000 * _seconds(on_gpu, timed):.1f}"]

    header = [f"On {device}", "Largest difference from the CPU, mm", "Warm, ms a section"]
    print_table(header, (row(name) for name in names if name in METHODS))


def _seconds(estimate: Estimator, pairs: Sequence[Pair]) -> float:
    _warming_up, *warm = timeit.repeat(lambda: estimate(pairs), number=1, repeat=1 + _REPEATS)
    return statistics.median(warm) / len(pairs)


def _places_lps(estimate: Estimator, patients: Sequence[Patient]) -> np.ndarray:
    return np.concatenate(
        [
            transform_of(found, section.pair, patient.inputs.mri.stack.plane(section.index)).section_to_mri(
                section.section_xy
            )
            for patient in patients
            for section, found in zip(patient.sections, estimate(patient.pairs), strict=True)
        ]
    )
