"""The fusion phantom, loaded into the scene."""

from typing import Any

from prosregnet.io.palette import label_colours, rgb_fractions
from prosregnet.io.tables.landmark_pairs import read_landmark_pairs
from prosregnet.io.volumes.volume import read_volume
from prosregnet.phantoms.fusion import FusionPhantom
from prosregnet.scene import markups, segments, volumes
from prosregnet.scene.state import Node
from prosregnet.scene.trus.inputs import new_node
from prosregnet.scene.trus.outlines import GLAND_SEGMENT


def load_phantom(scene: Any, phantom: FusionPhantom) -> dict[str, Node]:
    """New nodes by their role."""
    nodes = {
        "mr": new_node(scene, volumes.SCALAR, "Phantom MR"),
        "trus": new_node(scene, volumes.SCALAR, "Phantom ultrasound"),
        "mr_gland": new_node(scene, segments.SEGMENTATION, "Phantom MR contours"),
        "targets": new_node(scene, markups.POINTS, "Phantom targets"),
        "mr_landmarks": new_node(scene, markups.POINTS, "Phantom MR landmarks"),
        "trus_landmarks": new_node(scene, markups.POINTS, "Phantom ultrasound landmarks"),
    }
    for role in ("mr", "trus"):
        volumes.update_volume_node(nodes[role], read_volume(getattr(phantom, role)))
    colour = rgb_fractions(label_colours(["gland"], on_mri=True)["gland"])
    segments.set_segment(nodes["mr_gland"], GLAND_SEGMENT, read_volume(phantom.mr_gland), colour)
    markups.set_points(nodes["targets"], phantom.tumour_lps, ["Tumour"])
    for role, points in zip(("mr", "trus"), read_landmark_pairs(phantom.landmarks), strict=True):
        markups.set_points(nodes[f"{role}_landmarks"], points)
        nodes[f"{role}_landmarks"].SetDisplayVisibility(False)
    return nodes
