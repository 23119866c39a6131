"""One peer on the jobs in a JSON file. It runs in the peers' own environment, and imports nothing of ours."""

import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

ToFixed = Callable[[np.ndarray], np.ndarray]
Aligner = Callable[[str, str, str], ToFixed]


def valis() -> Aligner:
    from valis import registration

    def align(fixed: str, moving: str, folder: str) -> ToFixed:
        (slides := Path(folder, "slides")).mkdir()
        fixed, moving = (str(shutil.copy(path, slides)) for path in (fixed, moving))
        registrar = registration.Valis(str(slides), f"{folder}/out", reference_img_f=fixed, align_to_reference=True)
        registrar.register()
        return lambda points: registrar.get_slide(moving).warp_xy_from_to(points, registrar.get_slide(fixed))

    return align


def deeperhistreg() -> Aligner:
    import torch

    # Beside the CPU build of torch, torchvision imports only once these exist. Neither is called.
    for name in ("nms", "qnms"):
        torch.library.define(f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
    import deeperhistreg

    def align(fixed: str, moving: str, folder: str) -> ToFixed:
        settings = deeperhistreg.configs.default_initial_nonrigid_fast()
        for part in (settings, settings["initial_registration_params"], settings["nonrigid_registration_params"]):
            part |= {"device": "cpu", "cuda": False}
        settings["loading_params"] |= {"loader": "pil", "source_resample_ratio": 1.0, "target_resample_ratio": 1.0}
        pipeline = deeperhistreg.direct_registration.DeeperHistReg_FullResolution(settings)
        pipeline.source_path, pipeline.target_path = moving, fixed
        pipeline.load_images()
        pipeline.run_prepreprocessing()
        pipeline.run_initial_registration()
        pipeline.run_nonrigid_registration()
        field, size = pipeline.current_displacement_field[0].detach().numpy(), pipeline.target.shape[:1:-1]
        padded = (np.moveaxis(np.indices(field.shape[:2])[::-1], 0, -1) + 0.5) * np.divide(size, field.shape[1::-1])
        moving_pad, fixed_pad = (np.array(pipeline.padding_params[key])[::-1, 0] for key in ("pad_1", "pad_2"))
        return _inverse(padded - 0.5 - fixed_pad, padded - 0.5 + field * np.divide(size, 2) - moving_pad)

    return align


def wsireg() -> Aligner:
    import itk
    import SimpleITK as sitk
    from wsireg.wsireg2d import WsiReg2D

    itk.ElastixRegistrationMethod  # noqa: B018 - ITK loads on first use, which must not be timed.

    def align(fixed: str, moving: str, folder: str) -> ToFixed:
        graph = WsiReg2D("pair", folder, cache_images=False)
        for name, path in (("fixed", fixed), ("moving", moving)):
            brightfield = {"image_type": "BF", "as_uint8": True, "invert_intensity": True}
            graph.add_modality(name, sitk.GetArrayFromImage(sitk.ReadImage(path)), 1, preprocessing=brightfield)
        graph.add_reg_path("moving", "fixed", reg_params=["rigid", "affine", "nl"])
        graph.register_images()
        transform = graph.transformations["moving"]["full-transform-seq"].composite_transform
        shifts = sitk.GetArrayFromImage(
            sitk.TransformToDisplacementField(transform, size=sitk.ReadImage(fixed).GetSize())
        )
        pixels = np.moveaxis(np.indices(shifts.shape[:2])[::-1], 0, -1)
        return _inverse(pixels, pixels + shifts)

    return align


def _inverse(on_fixed: np.ndarray, on_moving: np.ndarray) -> ToFixed:
    def to_fixed(points: np.ndarray) -> np.ndarray:
        nearest = KDTree(on_moving.reshape(-1, 2)).query(points)[1]
        return on_fixed.reshape(-1, 2)[nearest] + points - on_moving.reshape(-1, 2)[nearest]

    return to_fixed


def main() -> None:
    """Adds `fixed_points` and processor `seconds` to each job."""
    name, path = sys.argv[1], Path(sys.argv[2])
    align, jobs = {each.__name__: each for each in (valis, deeperhistreg, wsireg)}[name](), json.loads(path.read_text())
    for job in jobs:
        with tempfile.TemporaryDirectory() as folder:
            began = time.process_time()
            to_fixed = align(job["fixed"], job["moving"], folder)
            job["seconds"] = time.process_time() - began
            job["fixed_points"] = to_fixed(np.array(job["moving_points"])).tolist()
    path.write_text(json.dumps(jobs))


if __name__ == "__main__":
    main()
