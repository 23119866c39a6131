"""A phantom case with one 50,000 × 40,000 px slide, its small copy, and a re-stained scan of it.

They are generated once, into the temporary folder, and shared by the benchmarks that need them.
"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from prosregnet.geometry.affine import Array, affine_from, resized_to_original, screen_turn
from prosregnet.histology.case.file import read_case, write_case
from prosregnet.phantoms.huge_slide import write_huge_slide
from prosregnet.phantoms.prostate import write_phantom
from prosregnet.phantoms.restaining import restained

FOLDER = Path(tempfile.gettempdir()) / "prosregnet-huge-slides"
SIZE, SMALL_SIZE = (50_000, 40_000), (1250, 1000)
TO_SMALL = resized_to_original(SIZE, SMALL_SIZE)
_MIDDLE = np.divide(SIZE, 2)
RESTAINED_TO_ORIGINAL = (
    affine_from(np.eye(2), np.add(_MIDDLE, (700.3, -450.6)))
    @ screen_turn(157)
    @ affine_from(np.diag([-1.04, 1.04]))
    @ affine_from(np.eye(2), -_MIDDLE)
)


def cases() -> tuple[Path, Path]:
    """The case files of the small copy and of the huge slide."""
    small, huge = FOLDER / "small.json", FOLDER / "huge.json"
    if not huge.exists():
        case = read_case(write_phantom(FOLDER, slices=[7], side_px=SMALL_SIZE[0]).case_path)
        margin = (SMALL_SIZE[0] - SMALL_SIZE[1]) // 2
        for path in FOLDER.glob("s01*.png"):
            Image.fromarray(_picture(path)[margin:-margin]).save(path)
        write_case(case, small)
        write_huge_slide(FOLDER / "he.ome.tif", _picture(FOLDER / "s01.png"), SIZE)
        case.sections[0].image = FOLDER / "he.ome.tif"
        write_case(case, huge)
    return small, huge


def restained_pair() -> tuple[Path, Path]:
    """The H&E slide, and the same tissue in IHC: mirrored, turned and scaled by `RESTAINED_TO_ORIGINAL`."""
    cases()
    path = FOLDER / "ihc.ome.tif"
    if not path.exists():
        picture = restained(_picture(FOLDER / "s01.png"), "ihc", np.random.default_rng(0))
        write_huge_slide(FOLDER / "draft.ome.tif", picture, SIZE, slide_to_scene=RESTAINED_TO_ORIGINAL)
        (FOLDER / "draft.ome.tif").rename(path)
    return FOLDER / "he.ome.tif", path


def _picture(path: Path) -> Array:
    return np.asarray(Image.open(path))
