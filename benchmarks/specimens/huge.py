"""Eight levels of four gigapixel quarters, through the command line: `python -m benchmarks.specimens.huge`.

Writing a slide takes far longer than reading one, so only one level's slides are written, and the other levels are
copies of them. They stay in the temporary folder.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from prosregnet.histology.case.file import read_case, write_case
from prosregnet.phantoms.huge_slide import write_huge_slide
from prosregnet.phantoms.specimen import write_specimen

from ..commands import cost_of
from ..tables import print_table

FOLDER = Path(tempfile.gettempdir()) / "prosregnet-huge-quarters"
_PIXELS = 1e9


def huge_case() -> Path:
    path = FOLDER / "huge.json"
    if not path.exists():
        blocks = range(1, 9)
        case = read_case(write_specimen(FOLDER, block_mm=3, blocks=blocks, first_mm=-10.5, quartered=blocks).case_path)
        middle = case.sections[3].fragments
        for fragment in middle:
            picture = np.asarray(Image.open(fragment.image))
            size = np.multiply(picture.shape[1::-1], round((_PIXELS / picture[..., 0].size) ** 0.5 + 0.5))
            write_huge_slide(fragment.image.with_suffix(".tif"), picture, tuple(size.tolist()))
        for section in case.sections:
            section.fragments = [each.model_copy(update={"id": f"{section.id}-{each.position}"}) for each in middle]
            for fragment in section.fragments:
                fragment.image = shutil.copy(fragment.image.with_suffix(".tif"), FOLDER / f"{fragment.id}.ome.tif")
        write_case(case, path)
    return path


if __name__ == "__main__":
    case = huge_case()
    size_gb = sum(each.stat().st_size for each in FOLDER.glob("*.ome.tif")) / 1e9
    cost = cost_of("register", case, "--out", FOLDER / "result")
    print_table(["Slides, GB", "Seconds", "Peak memory, GB"], [[f"{each:.1f}" for each in (size_gb, *cost[:2])]])
