"""Runs a peer in the peers' own environment: `python peer_worker.py PEER PAIRS.npz OUT.npz`.

Each peer has its library's defaults, and only its registration is timed. A gland is its masked picture, then its mask.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shifts = Callable[[], Array]
"""Gives the (rows, columns, 2) shifts in millimetres from the fixed picture's pixels to the moving picture."""


def elastix(fixed: Array, moving: Array, pixel_mm: list[float], scratch: str) -> Shifts:
    import itk

    images = [itk.image_from_array(picture) for picture, _ in (fixed, moving)]
    for image in images:
        image.SetSpacing(pixel_mm)
    parameters = itk.ParameterObject.New()
    for stage in ("affine", "bspline"):
        stage_map = parameters.GetDefaultParameterMap(stage)
        stage_map["WriteResultImage"] = ["false"]
        parameters.AddParameterMap(stage_map)
    _, found = itk.elastix_registration_method(*images, parameter_object=parameters, log_to_console=False)
    return lambda: itk.array_from_image(itk.transformix_deformation_field(images[1], found, output_directory=scratch))


def ants_syn(fixed: Array, moving: Array, pixel_mm: list[float], scratch: str) -> Shifts:
    import ants

    ants.config.set_ants_deterministic(on=False, seed_value=1)  # `on` would hold it to one thread
    # Lifting the gland off the black ground lowers its error on the training patients.
    images = [ants.from_numpy((picture + mask).T.copy(), spacing=pixel_mm) for picture, mask in (fixed, moving)]
    found = ants.registration(*images, type_of_transform="SyN", outprefix=f"{scratch}/")

    def shifts() -> Array:
        path = ants.apply_transforms(*images, found["fwdtransforms"], compose=f"{scratch}/")
        return np.swapaxes(ants.image_read(path).numpy(), 0, 1)

    return shifts


def main(peer: str, pairs_path: str, out_path: str) -> None:
    register = {"elastix": elastix, "ants": ants_syn}[peer]
    with np.load(pairs_path) as file:
        pairs = list(zip(file["fixed"], file["moving"], file["pixel_mm"].tolist(), strict=True))
    fields, seconds = [], []
    for pair in pairs:
        with tempfile.TemporaryDirectory() as scratch:
            start = time.perf_counter()
            shifts = register(*pair, scratch)
            seconds.append(time.perf_counter() - start)
            fields.append(shifts())
    np.savez(out_path, shifts_mm=fields, seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
