"""The usual recipe, as a peer: OpenCV's SIFT on grey thumbnails, tried both ways round, and RANSAC."""

from pathlib import Path

import cv2
import numpy as np

from prosregnet.geometry.affine import affine_from, resized_to_original
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.slides.slide import open_slide
from prosregnet.restain.matching.matchers import sift_pairs

_SIDE = 1500


def align_by_sift(fixed: Path, moving: Path) -> SlideTransform:
    """The identity if it finds nothing."""
    pictures, to_slides = [], []
    for path in (fixed, moving):
        with open_slide(path) as slide:
            grey = cv2.cvtColor(slide.thumbnail(_SIDE), cv2.COLOR_RGB2GRAY)
            pictures.append(cv2.normalize(grey if np.median(grey) > 100 else ~grey, None, 0, 255, cv2.NORM_MINMAX))
            to_slides.append(resized_to_original(grey.shape[::-1], slide.size))
    mirror = affine_from(np.diag([1.0, -1.0]), (0, len(pictures[1]) - 1))
    most, best = 3, np.eye(3)
    for picture, unmirror in ((pictures[1], np.eye(3)), (pictures[1][::-1].copy(), mirror)):
        points, partners = sift_pairs(pictures[0], picture)
        if len(points) > 3:
            warp, inliers = cv2.estimateAffinePartial2D(points, partners, maxIters=20_000)
            if inliers.sum() > most and np.hypot(*warp[0, :2]) > 0.05:
                found = to_slides[1] @ unmirror @ np.vstack([warp, [0, 0, 1]]) @ np.linalg.inv(to_slides[0])
                most, best = inliers.sum(), found
    return SlideTransform(best)
