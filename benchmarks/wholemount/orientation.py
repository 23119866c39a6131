"""Rotation and flip, estimated for sections that were turned and mirrored at random; and the check of stated ones.

python -m benchmarks.wholemount.orientation [--split train] [--every N]
"""

import argparse
import time
import zlib
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.tables import print_table
from prosregnet.geometry.affine import affine_from, resized_to_original
from prosregnet.geometry.outlines import moved_by
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.reading import CaseInputs
from prosregnet.histology.inputs.sections import SectionInputs
from prosregnet.histology.placement.placing import place_sections

from .cases import patient_folders, read_patient, with_drawn_outlines

_SIDE = 900
_RIGHT_WITHIN_DEG = 15


def stored_as(section: SectionInputs, truth: Orientation, **stated: object) -> SectionInputs:
    """An upright section as it would be read from a file that needs `truth`, with these keys in its entry."""
    scale = _SIDE / np.hypot(*section.size)
    centre = affine_from(np.eye(2), -np.array(section.size) / 2)
    to_stored = affine_from(scale * np.eye(2), [_SIDE / 2] * 2) @ np.linalg.inv(truth.section_to_upright) @ centre
    from_thumbnail = to_stored @ resized_to_original(section.thumbnail.shape[1::-1], section.size)
    return replace(
        section,
        entry=section.entry.model_copy(update=stated),
        size=(_SIDE, _SIDE),
        thumbnail=cv2.warpAffine(section.thumbnail, from_thumbnail[:2], (_SIDE, _SIDE)),
        gland=moved_by(to_stored, section.gland),
    )


def estimates(inputs: CaseInputs, seed: int) -> list[tuple[float, bool, float]]:
    """For each section: how far its front is from where it should be, whether the flip is right, and the confidence."""
    generator = np.random.default_rng(seed)
    truths = [Orientation(bool(generator.integers(2)), generator.uniform(-180, 180)) for _ in inputs.sections]
    sections = [
        stored_as(each, truth, flip=None, rotation_deg=None)
        for each, truth in zip(inputs.sections, truths, strict=True)
    ]
    rows = []
    for truth, placed in zip(truths, place_sections(replace(inputs, sections=sections)), strict=True):
        true_front, found_front = (each.section_to_upright[1, :2] for each in (truth, placed.orientation))
        miss_deg = float(np.degrees(np.arccos(np.clip(true_front @ found_front, -1, 1))))
        rows.append((miss_deg, placed.orientation.flip == truth.flip, placed.flip_confidence))
    return rows


def flagged(inputs: CaseInputs, **stated: object) -> list[bool]:
    sections = [replace(each, entry=each.entry.model_copy(update=stated)) for each in inputs.sections]
    return [bool(each.reasons) for each in place_sections(replace(inputs, sections=sections))]


def flagged_when_counted_backwards(inputs: CaseInputs) -> list[bool]:
    last = inputs.mri.stack.count - 1
    slices = [last - index for index in inputs.stated_slices]
    sections = [
        replace(each, entry=each.entry.model_copy(update={"mri_slice": index}))
        for each, index in zip(inputs.sections, slices, strict=True)
    ]
    placed = place_sections(replace(inputs, sections=sections, stated_slices=slices))
    moved = [
        each
        for each, true in zip(placed, inputs.stated_slices, strict=True)
        if not each.level.is_same(inputs.mri.level(true))
    ]
    return [any(reason.code == "wrong-slice" for reason in each.reasons) for each in moved]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="validation")
    parser.add_argument("--every", type=int, default=1, help="Take every Nth patient.")
    arguments = parser.parse_args()
    patients = [read_patient(each) for each in patient_folders(arguments.split)[:: arguments.every]]
    estimated, checked = [], []
    for outlines, group in (("given", patients), ("smoothed and shifted", list(map(with_drawn_outlines, patients)))):
        started = time.process_time()
        found = [row for each in group for row in estimates(each.inputs, zlib.crc32(each.name.encode()))]
        seconds = (time.process_time() - started) / len(found)
        miss_deg, right, confidence = np.array(found).T
        shares = [f"{each.mean():.0%}" for each in (miss_deg <= _RIGHT_WITHIN_DEG, right, confidence)]
        estimated.append([outlines, len(found), f"{np.median(miss_deg):.1f}°", *shares, f"{seconds:.2f}"])
        statements = ({}, {"flip": True}, {"rotation_deg": 180.0})
        flags = [np.concatenate([flagged(each.inputs, **stated) for each in group]) for stated in statements]
        flags.append(np.concatenate([flagged_when_counted_backwards(each.inputs) for each in group]))
        checked.append([outlines, *(f"{each.mean():.0%}" for each in flags)])
    header = [
        "MRI outlines",
        "Sections",
        "Median miss",
        "Within 15°",
        "Flip right",
        "Mean confidence",
        "CPU s a section",
    ]
    print_table(header, estimated)
    statements = ["Stated rightly", "Stated mirrored", "Stated upside down", "Slices counted backwards"]
    print_table(["Flagged, by MRI outlines", *statements], checked)


if __name__ == "__main__":
    main()
