import numpy as np
import pytest
import shapely

from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.levels import Raster
from prosregnet.histology.mapping.measures import measure_section

RASTER = Raster((100, 50), affine_from(np.diag([0.5, 1.0])))
GLAND = shapely.box(9.75, 9.5, 29.75, 29.5)


def measure(section, mri):
    masks = {name: RASTER.mask_of(each) for name, each in ({"gland": GLAND} | mri).items()}
    return measure_section({"gland": GLAND, "sampled": GLAND} | section, masks, RASTER, shapely.MultiPolygon())


def blobs(*centres):
    return shapely.union_all([shapely.Point(centre).buffer(1.2) for centre in centres])


def test_a_shifted_gland_has_the_dice_and_distance_of_its_shift():
    assert measure({"gland": shapely.affinity.translate(GLAND, 5)}, {}) == {"dice": 0.75, "hausdorff_mm": 5.0}


def test_landmarks_are_paired_by_least_total_distance():
    measures = measure({"landmarks": blobs((25, 15), (12, 12))}, {"landmarks": blobs((12, 15), (24, 15))})

    assert measures["landmark_error_mm"] == pytest.approx(2.0)


def test_unequal_landmark_counts_give_no_measure():
    assert "landmark_error_mm" not in measure({"landmarks": blobs((12, 12))}, {"landmarks": blobs((12, 15), (24, 15))})


def test_a_urethra_in_two_pieces_is_one_structure():
    measures = measure({"urethra": blobs((18, 20), (22, 20))}, {"urethra": blobs((20, 23))})

    assert measures["urethra_deviation_mm"] == pytest.approx(3.0)


def test_a_lesion_where_there_is_no_tissue_is_unknown_rather_than_missed():
    assert measure({"cancer": blobs((12, 12))}, {"cancer": blobs((12, 12), (45, 45))})["cancer_dice"] == 1.0
