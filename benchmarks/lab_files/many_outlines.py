"""`prosregnet register` on one section with very many separate outlines of cancer, as a classifier exports them."""

import json
import math
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.commands import cost_of
from benchmarks.tables import print_table
from prosregnet.histology.case.file import read_case, write_case
from prosregnet.phantoms.prostate import write_phantom

_SIDE_PX, _VERTICES = 800, 16


def write_outlines(path: Path, count: int) -> None:
    """Discs on a square grid over the middle of the section."""
    across = math.ceil(math.sqrt(count))
    step_px = 0.3 * _SIDE_PX / across
    centres = 0.35 * _SIDE_PX + step_px * np.column_stack(divmod(np.arange(count), across))
    angles = np.arange(_VERTICES + 1) % _VERTICES * 2 * np.pi / _VERTICES
    rings = centres[:, None] + 0.35 * step_px * np.column_stack([np.cos(angles), np.sin(angles)])
    features = [
        {
            "type": "Feature",
            "properties": {"classification": {"name": name}},
            "geometry": {"type": "Polygon", "coordinates": [ring]},
        }
        for name, ring in zip(cycle(["Gleason 3", "Gleason 4"]), rings.round(4).tolist())
    ]
    path.write_text(json.dumps(features))


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        case_path = write_phantom(folder, slices=[7], side_px=_SIDE_PX).case_path
        case = read_case(case_path)
        case.sections[0].labels, case.sections[0].annotations = {}, folder / "outlines.geojson"
        write_case(case, case_path)
        for count in (100, 10_000, 100_000):
            write_outlines(folder / "outlines.geojson", count)
            cost = cost_of("register", case_path, "--out", folder / str(count))
            rows.append([f"{count:,}", f"{cost.processor_seconds:.1f}", f"{cost.peak_gb:.2f}"])
    print_table(["Outlines", "Processor seconds", "Peak, GB"], rows)


if __name__ == "__main__":
    main()
