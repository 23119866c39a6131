"""The moving slide as it looks in the fixed slide's frame."""

from pathlib import Path

import numpy as np

from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.slides.pyramid_writer import grid_through, write_warped_slide
from prosregnet.io.slides.slide import Rgb, Slide
from prosregnet.progress import Progress, silent

_SMALLEST_LIMIT_BYTES = 200_000
"""Below this size a file is not worth losing quality for."""


def read_aligned_region(
    moving: Slide, transform: SlideTransform, corner_xy: tuple[float, float], size: tuple[int, int], downsample: float
) -> Rgb:
    """What lies on the fixed slide's `read_region` with the same arguments."""
    x, y = np.add(corner_xy, (downsample - 1) / 2)
    points = grid_through(transform.fixed_to_moving, (x, y), size, downsample)
    return moving.sample(points, downsample * transform.scale, moving.background)


def write_aligned_slide(
    path: Path, fixed: Slide, moving: Slide, transform: SlideTransform, progress: Progress = silent
) -> None:
    """On the fixed slide's pixel grid, and in at most twice the bytes of the moving slide."""
    # A DICOM or MIRAX slide is many files, so take what scanners typically store for that many pixels.
    stored_bytes = moving.path.stat().st_size
    if moving.path.is_dir() or moving.path.suffix.lower() in (".dcm", ".mrxs", ".vms", ".vmu"):
        stored_bytes = max(stored_bytes, int(0.25 * moving.size[0] * moving.size[1]))
    write_warped_slide(
        path,
        moving,
        fixed.size,
        transform.fixed_to_moving,
        pixel_size_um=fixed.pixel_size_um or (moving.pixel_size_um and moving.pixel_size_um * transform.scale),
        max_bytes=max(2 * stored_bytes, _SMALLEST_LIMIT_BYTES),
        progress=progress,
    )
