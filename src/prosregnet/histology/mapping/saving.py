"""Writing registered sections into a result folder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from prosregnet.histology.inputs.mri import MriInputs
from prosregnet.histology.mapping.registration import RegisteredSection
from prosregnet.io.volumes.volume import Volume, write_volume
from prosregnet.results.histology import HistologyResult
from prosregnet.threads import begun


@contextmanager
def saving_sections(
    result: HistologyResult, mri: MriInputs, sections: Sequence[RegisteredSection], histology: Volume
) -> Iterator[Callable[[], object]]:
    """Yields a function that waits for all but the largest volumes. Those are written by the block's end.

    `result` keeps what it is given, so that its labels and report need read nothing back.
    """
    grid = mri.t2.grid
    result.t2, result.gland, result.histology = mri.t2, Volume(mri.gland, grid), histology
    result.mri_labels = {name: Volume(mask, grid) for name, mask in mri.labels.items()}
    result.series = {name: series.volume for name, series in mri.series.items()}
    volumes = {result.t2_path: result.t2, result.gland_path: result.gland, result.histology_path: histology}
    volumes |= {result.mri_label_paths[name]: volume for name, volume in result.mri_labels.items()}
    volumes |= {result.series_paths[name]: volume for name, volume in result.series.items()}
    if mri.zones is not None:
        result.zones = volumes[result.zones_path] = Volume(mri.zones, grid)

    errors_mm = np.zeros(grid.shape, np.float32)
    for section, saved in zip(sections, result.sections, strict=True):
        saved.automatic_transform, saved.transform = section.automatic, section.transform
        saved.save_outlines(section.section_outlines)
        saved.outlines = section.plane_outlines
        if section.errors_mm is not None:
            section.level.paint(errors_mm, grid, section.errors_mm, section.level.raster(grid))
    if errors_mm.any():
        result.uncertainty = volumes[result.uncertainty_path] = Volume(errors_mm, grid)
    for path in volumes:
        path.parent.mkdir(parents=True, exist_ok=True)
    # The findings are stamped with the other files, so those must be whole first.
    late = [result.histology_path, result.t2_path, result.uncertainty_path]
    writes: dict[Path, Callable[[], None]] = {each.transform_path: each.save_transforms for each in result.sections}
    writes |= {path: partial(write_volume, volume, path) for path, volume in volumes.items()}
    early = [path for path in writes if path not in late]
    with begun(lambda path: writes[path](), sorted(writes, key=late.__contains__)) as writing:
        yield lambda: [written.result() for written in writing[: len(early)]]
        for written in writing:
            written.result()
