import numpy as np
import pytest
import shapely

from prosregnet.geometry.outlines import parts_of, region_of
from prosregnet.histology.inputs.gland_outline import close_seams, main_pieces


def test_speckled_tissue_becomes_one_gland_of_the_same_outline():
    y, x = np.indices((500, 500))
    speckle = region_of((np.hypot(x - 260, y - 230) < 200) & (np.random.default_rng(0).random(x.shape) < 0.25))
    (gland,) = main_pieces(close_seams(speckle))

    assert len(parts_of(speckle)) > 5000
    assert not gland.interiors
    assert gland.centroid.coords[0] == pytest.approx((260, 230), abs=0.5)
    assert gland.hausdorff_distance(shapely.Point(260, 230).buffer(200)) < 8
