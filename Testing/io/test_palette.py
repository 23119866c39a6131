from itertools import combinations

import cv2
import numpy as np
import pytest

from prosregnet.io.palette import label_colours, rgb_fractions

# On linear RGB, at full severity (Machado, Oliveira and Fernandes 2009).
VISION = {
    "typical": np.eye(3),
    "protanopia": [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    "deuteranopia": [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.01182, 0.04294, 0.968881]],
    "tritanopia": [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.3039]],
}


@pytest.mark.parametrize("vision", VISION)
def test_the_usual_legend_can_be_told_apart(vision):
    histology = label_colours(["cancer", "gland", "urethra", "Gleason 3", "Gleason 4", "Gleason 5"])
    colours = [*histology.values(), *label_colours(["cancer", "gland"], on_mri=True).values()]
    linear = np.array([rgb_fractions(colour) for colour in colours]) ** 2.2
    seen = np.clip(linear @ np.transpose(VISION[vision]), 0, 1).astype(np.float32)

    lab = cv2.cvtColor(seen[None], cv2.COLOR_LRGB2Lab)[0]

    assert min(np.linalg.norm(first - second) for first, second in combinations(lab, 2)) > 15


def test_a_gleason_pattern_keeps_its_colour_between_patients():
    assert label_colours(["Gleason 4"])["Gleason 4"] == label_colours(["G3", "gleason_4", "PIN"])["gleason_4"]


def test_other_classes_get_colours_of_their_own():
    colours = label_colours(["cancer", "Gleason 3", "Gleason 4", "PIN", "Stroma"])

    assert len(set(colours.values())) == 5
