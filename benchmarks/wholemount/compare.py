"""Our methods, elastix and ANTs side by side on the whole-mount patients."""

import argparse
from collections.abc import Sequence
from itertools import islice

import numpy as np

from benchmarks.tables import print_table

from .cases import Patient, patient_folders, read_patient, with_drawn_outlines
from .contenders import OURS, estimator
from .peers import PEERS, run_peer
from .scoring import Score, interior_error_mm, paired_difference_mm, score_patient
from .speed import print_command_cost, print_gpu_agreement, print_speed, timed_case

NAMES = (*OURS, *PEERS)
PARTS = ("command", "speed", "accuracy", "smoothed", "gpu")


def scores_of(name: str, patients: Sequence[Patient]) -> list[Score]:
    if name in PEERS:
        found = iter(run_peer(name, [pair for patient in patients for pair in patient.pairs]))
        return [score for each in patients for score in score_patient(each, list(islice(found, len(each.sections))))]
    estimate = estimator(name)
    return [score for each in patients for score in score_patient(each, estimate(each.pairs))]


def print_accuracy(title: str, names: Sequence[str], patients: Sequence[Patient]) -> None:
    peers = {name: scores_of(name, patients) for name in names if name in PEERS}

    def row(name: str) -> list[object]:
        scores = peers.get(name) or scores_of(name, patients)
        differences = [
            "" if peer == name else "{:+.2f} ({:+.2f} to {:+.2f})".format(*paired_difference_mm(scores, theirs))
            for peer, theirs in peers.items()
        ]
        return [
            name,
            f"{interior_error_mm(scores):.2f}",
            f"{np.mean([score.dice for score in scores]):.3f}",
            sum(score.folds for score in scores),
            f"{max(score.round_trip_px for score in scores):.1g}",
            *differences,
        ]

    header = [title, "Interior error, mm", "Dice", "Folded sections", "Round trip, px"]
    print_table([*header, *(f"Difference from {peer}, mm (95% interval)" for peer in peers)], map(row, names))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=NAMES, default=NAMES, metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--split", choices=("validation", "train"), default="validation", help="tune on train only")
    arguments = parser.parse_args()
    names, parts, folders = arguments.methods, arguments.parts, patient_folders(arguments.split)

    timed = timed_case(folders)
    if "command" in parts:
        print_command_cost(names, timed)
    if "speed" in parts:
        print_speed(names, read_patient(timed).pairs)
    patients = [read_patient(folder) for folder in folders]
    if "accuracy" in parts:
        print_accuracy("Outlines as given", names, patients)
    if "smoothed" in parts:
        print_accuracy("Outlines smoothed and shifted", names, [with_drawn_outlines(each) for each in patients])
    if "gpu" in parts:
        print_gpu_agreement(names, patients, patients[folders.index(timed)].pairs)


if __name__ == "__main__":
    main()
