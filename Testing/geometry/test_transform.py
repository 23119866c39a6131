import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.fields import Field, edge_fade
from prosregnet.geometry.transform import Transform
from prosregnet.io.transforms.itk import read_transform, write_transform


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_transform_inverts_and_means_the_same_to_itk(tmp_path, dimensions, seed):
    generator = np.random.default_rng(seed)
    shifts = ndimage.gaussian_filter(generator.normal(size=(*[16] * dimensions, dimensions)), [*[2] * dimensions, 0])
    axes = np.linalg.qr(generator.normal(size=(dimensions, dimensions)))[0] * generator.uniform(2, 4, dimensions)
    field = Field(affine_from(axes, -axes.sum(axis=1) * 8), shifts / shifts.std() * 0.7 * edge_fade(shifts.shape, 4))
    transform = Transform(affine_from(generator.normal(size=axes.shape), 30), field)
    points = generator.uniform(-30, 30, (100, dimensions))
    moved = transform.fixed_to_moving(points)
    write_transform(transform, tmp_path / "transform.h5")
    by_itk = sitk.ReadTransform(tmp_path / "transform.h5")

    assert np.abs(field.at(points)).max() > 0.3 and field.size_changes().min() > 0
    np.testing.assert_allclose(transform.moving_to_fixed(moved), points, atol=1e-4)
    np.testing.assert_allclose([by_itk.TransformPoint(each) for each in points.tolist()], moved, atol=1e-6)
    np.testing.assert_allclose(read_transform(tmp_path / "transform.h5", dimensions).fixed_to_moving(points), moved)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_size_changes_are_those_of_a_uniform_stretch(dimensions):
    lattice = Field.regular(np.zeros(dimensions), 2.0, np.zeros((*[4] * dimensions, dimensions)))
    stretched = Field(lattice.node_to_frame, lattice.nodes * [0.5, -0.2, 0.1][:dimensions])

    np.testing.assert_allclose(stretched.size_changes(), np.prod([1.5, 0.8, 1.1][:dimensions]))
    assert stretched.steepest_slope() == pytest.approx(0.5)
