"""Rotation and flip, estimated for sections that were turned and mirrored at random.

python -m benchmarks.wholemount.orientation [--training FOLDER]
"""

import argparse
import time
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.placement.judge import Judge, load_judge
from prosregnet.histology.placement.placing import placed_by
from prosregnet.progress import silent
from prosregnet.training.histology.matching.held_out import HeldOut
from prosregnet.training.histology.matching.mistakes import restated, stored_as
from prosregnet.training.options import TrainingOptions

from .cases import patient_folders, read_patient, with_drawn_outlines

_RIGHT_WITHIN_DEG = 15
_CONFIDENCE_BANDS = ((0, 0.8), (0.8, 0.95), (0.95, 1))


def estimates(folder: Path, judge: Judge) -> Iterator[tuple[float, bool, float]]:
    """For each section: how far its front is from where it should be, whether the flip is right, and the confidence."""
    inputs = with_drawn_outlines(read_patient(folder)).inputs
    generator = np.random.default_rng(zlib.crc32(folder.name.encode()))
    truths = [Orientation(bool(generator.integers(2)), generator.uniform(-180, 180)) for _ in inputs.sections]
    sections = [
        restated(stored_as(each, truth), flip=None, rotation_deg=None)
        for each, truth in zip(inputs.sections, truths, strict=True)
    ]
    for truth, placed in zip(truths, placed_by(judge, replace(inputs, sections=sections)), strict=True):
        true_front, found_front = (each.section_to_upright[1, :2] for each in (truth, placed.orientation))
        miss_deg = float(np.degrees(np.arccos(np.clip(true_front @ found_front, -1, 1))))
        yield miss_deg, placed.orientation.flip == truth.flip, placed.flip_confidence


def held_out_judges(training: Path) -> Iterator[tuple[Path, Judge]]:
    """Each training patient, with a matcher and a compass that were learned without it."""
    for fold in HeldOut(TrainingOptions(training, Path()), silent).folds():
        judge = replace(load_judge(), method=fold.method, usual_textures=fold.usual_textures)
        yield from ((training / each, judge) for each in fold.patients)


def report(judged: list[tuple[Path, Judge]]) -> None:
    started = time.process_time()
    miss_deg, flip_right, confidence = np.array([row for each in judged for row in estimates(*each)]).T
    seconds = (time.process_time() - started) / len(miss_deg)
    turn_right = miss_deg <= _RIGHT_WITHIN_DEG
    shares = [f"{each.mean():.1%}" for each in (turn_right, flip_right, turn_right * flip_right)]
    header = ["Sections", "Median miss", "Turn within 15°", "Flip right", "Both", "Over 45° off", "CPU s a section"]
    print_table(
        header, [[len(miss_deg), f"{np.median(miss_deg):.1f}°", *shares, np.sum(miss_deg > 45), f"{seconds:.2f}"]]
    )
    bands = {f"{low:.0%} to {high:.0%}": (confidence > low) & (confidence <= high) for low, high in _CONFIDENCE_BANDS}
    print_table(
        ["Stated confidence", "Sections", "Mean confidence", "Flip right"],
        (
            [name, each.sum(), f"{confidence[each].mean():.0%}", f"{flip_right[each].mean():.0%}"]
            for name, each in bands.items()
            if each.any()
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--training", type=Path, help="Cross-validate over the patients of this training folder.")
    training = parser.parse_args().training
    report(
        list(held_out_judges(training))
        if training
        else [(each, load_judge()) for each in patient_folders("validation")]
    )


if __name__ == "__main__":
    main()
