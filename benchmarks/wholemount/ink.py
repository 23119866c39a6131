"""The side read from margin ink: painted on real sections, absent from pen-marked ones, and real on `quadrants/`.

python -m benchmarks.wholemount.ink [--split train]
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from benchmarks.tables import print_table
from prosregnet.geometry.outlines import mask_of, trace
from prosregnet.histology.case.file import read_case
from prosregnet.histology.case.model import Ink, Section
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.sections import SectionInputs, read_section
from prosregnet.histology.placement.ink import read_ink
from prosregnet.training.histology.matching.mistakes import stored_as

from .cases import DATA, patient_folders

_INKS = {
    "black": (45, 40, 42),
    "green": (45, 135, 115),
    "blue": (45, 70, 165),
    "yellow": (225, 205, 60),
    "orange": (235, 135, 45),
    "red": (190, 40, 40),
}
_PAIRS = (
    ("green", "black"),
    ("black", "blue"),
    ("blue", "green"),
    ("yellow", "blue"),
    ("orange", "green"),
    ("red", "green"),
)
_POINTS = 240
_TURN_ERROR_DEG = 8
_QUARTER_TURNS = {"ul": 3, "ur": 1, "ll": 3, "lr": 1}


def inked(upright: SectionInputs, ink: Ink, random: np.random.Generator) -> SectionInputs:
    """On glass, with a line of 0.1 to 0.4 mm that has lost up to 60% of its length, and strays over the midline."""
    section = stored_as(upright, Orientation())
    picture = np.where(mask_of(section.gland, section.size, np.eye(3))[..., None], section.thumbnail, np.uint8(244))
    points, _ = trace(section.gland, _POINTS)
    wear = ndimage.gaussian_filter1d(random.normal(size=len(points)), 3, mode="wrap")
    kept = wear >= np.quantile(wear, random.uniform(0, 0.6))
    slant = np.radians(random.normal(0, 12))
    on_right = (points - points.mean(axis=0)) @ [np.cos(slant), np.sin(slant)] < 0
    width = int(random.integers(1, 5))
    for start, end, right in zip(points[:-1][kept[1:]], points[1:][kept[1:]], on_right[1:][kept[1:]], strict=True):
        ends = (np.rint(each).astype(int).tolist() for each in (start, end))
        cv2.line(picture, *ends, _INKS[ink.right if right else ink.left], width, cv2.LINE_AA)
    return replace(section, thumbnail=cv2.imdecode(cv2.imencode(".jpg", picture)[1], cv2.IMREAD_COLOR))


def outcome(upright: SectionInputs, ink: Ink, random: np.random.Generator) -> str:
    """With the section stored at a random turn and flip, and its turn then known only roughly."""
    truth = Orientation(bool(random.integers(2)), random.uniform(-180, 180))
    found = replace(truth, rotation_deg=truth.rotation_deg + random.normal(0, _TURN_ERROR_DEG))
    reading = read_ink(stored_as(upright, truth), ink, [found, found.mirrored])
    return "none" if reading is None else "wrong" if reading.side else "right"


def pen_marked() -> Iterator[SectionInputs]:
    return (read_section("s", Section(image=path), {}) for path in sorted((DATA / "unpaired").glob("hist_*")))


def quadrants() -> SectionInputs:
    """The four quarters laid side by side. Green is on the picture's left, red on its right, and black at its back."""
    canvas = Image.new("RGB", (3400, 3000), "white")
    for name, turns in _QUARTER_TURNS.items():
        quarter = Image.open(DATA / "quadrants" / f"{name}.jpg").rotate(90 * turns, expand=True)
        canvas.paste(quarter, (1700 - quarter.width * (name[1] == "l"), 1500 - quarter.height * (name[0] == "u")))
    with tempfile.TemporaryDirectory() as folder:
        canvas.save(path := Path(folder, "section.bmp"))
        return read_section("s", Section(image=path), {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="validation")
    random, counts = np.random.default_rng(0), defaultdict(Counter)
    for folder in patient_folders(parser.parse_args().split):
        for entry in read_case(folder / "case.json").sections:
            section = read_section("s", entry, {})
            for right, left in _PAIRS:
                ink = Ink(right=right, left=left)
                counts[f"Painted {right} and {left}"][outcome(inked(section, ink, random), ink, random)] += 1
    stated = [Ink(right=right, left=left) for right, left in _PAIRS[:3]]
    for section in pen_marked():
        readings = (read_ink(section, ink, [Orientation(), Orientation(flip=True)]) for ink in stated)
        counts["No ink, and green or black pen"].update("wrong" if each else "none" for each in readings)
    real = quadrants()
    for left in ("red", "black"):
        outcomes = (outcome(real, Ink(right="green", left=left), random) for _ in range(10))
        counts[f"Real ink, stated as green and {left}"].update(outcomes)
    rows = ([name, each.total(), each["right"], each["wrong"], each["none"]] for name, each in counts.items())
    print_table(["Sections", "Readings", "Right", "Wrong", "No answer"], rows)


if __name__ == "__main__":
    main()
