"""Outlines and masks as VTK surfaces in RAS."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
import slicer
import vtk
from scipy.ndimage import gaussian_filter1d
from vtk.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region, parts_of, points_along
from prosregnet.geometry.planes import SlicePlane
from prosregnet.io.volumes.volume import Volume
from prosregnet.scene.frames import LPS_TO_RAS, ras_from_lps, vtk_matrix
from prosregnet.scene.state import Node

_WALL_TOLERANCE_MM = 0.04  # Finer than a pixel of the warped histology. Every view cuts every wall at each step.
_SOLID_TOLERANCE_MM = 0.3  # Coarser than the steps between pixels, which shading would show as ribs.


def set_surface(model: Node, surface: Any) -> None:
    """In place where the model has one, since every view builds its pipeline anew for another mesh."""
    if (mesh := model.GetPolyData()) is None:
        model.SetAndObservePolyData(surface)
    elif mesh.GetNumberOfPoints() or surface.GetNumberOfPoints():
        with slicer.util.NodeModify(model):
            mesh.ShallowCopy(surface)
            mesh.Modified()


def slabs(regions: Iterable[tuple[Level, Region]], *, capped: bool) -> Any:
    """Each region, as thick as its level. A slice view cuts its walls into a smooth outline at any zoom."""
    return joined(slab_triangles(level, region, capped=capped) for level, region in regions)


def slab_triangles(level: Level, region: Region, *, capped: bool) -> Array:
    half_mm = 0.499 * level.thickness_mm
    if capped:
        parts = parts_of(shapely.simplify(region, _SOLID_TOLERANCE_MM))
        rings, cap = shapely.get_rings(parts), _triangles(parts)
    else:
        rings = shapely.simplify(shapely.get_rings(parts_of(region)), _WALL_TOLERANCE_MM, preserve_topology=False)
        cap = np.empty((0, 3, 2))
    on_plane = []
    for ring in rings:
        low, high = (_at_depth(shapely.get_coordinates(ring), depth) for depth in (-half_mm, half_mm))
        on_plane += [np.stack([low[:-1], low[1:], high[1:]], 1), np.stack([low[:-1], high[1:], high[:-1]], 1)]
    on_plane += [_at_depth(cap, depth) for depth in (-half_mm, half_mm)]
    return apply_affine(LPS_TO_RAS @ level.plane.plane_to_lps, np.concatenate(on_plane))


def lines(plane: SlicePlane, paths: Iterable[shapely.Geometry]) -> Any:
    """Lines or rings on a plane, for a view that faces it."""
    points_mm, owners = shapely.get_coordinates(np.array(list(paths), dtype=object), return_index=True)
    starts = np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).astype(np.int64)
    cells, mesh = vtk.vtkCellArray(), _mesh_at(ras_from_lps(plane.to_lps(points_mm)))
    if len(owners):
        cells.SetData(numpy_to_vtkIdTypeArray(starts, deep=True), _ids(len(owners)))
    mesh.SetLines(cells)
    return mesh


def joined(triangles_ras: Iterable[Array]) -> Any:
    return mesh_of(np.concatenate([np.empty((0, 3, 3)), *triangles_ras]))


def sheets(regions: Iterable[tuple[Level, Region]]) -> Any:
    """Each region, flat on its level's plane."""
    return joined(ras_from_lps(level.plane.to_lps(_triangles(parts_of(region)))) for level, region in regions)


def _triangles(polygons: Any) -> Array:
    return np.asarray(
        shapely.get_coordinates(shapely.constrained_delaunay_triangles(polygons)).reshape(-1, 4, 2)[:, :3]
    )


def without_steps(region: Region, pixel_mm: float) -> Region:
    """A mask's region for drawing, with the steps between its pixels rounded off."""

    def rounded(ring: Any) -> Array:
        places = np.linspace(0, ring.length, max(24, round(3 * ring.length / pixel_mm)), endpoint=False)
        points = points_along(ring, places)
        return np.asarray(gaussian_filter1d(points, min(3, len(points) / 16), axis=0, mode="wrap"))

    return shapely.MultiPolygon(
        [(rounded(part.exterior), list(map(rounded, part.interiors))) for part in parts_of(region)]
    )


def smooth_surface(mask: Volume, pass_band: float = 0.01) -> Any:
    padded = np.pad(mask.array > 0, 1).astype(np.uint8)
    image = vtk.vtkImageData()
    image.SetDimensions(*padded.shape[::-1])
    image.SetOrigin(-1, -1, -1)
    image.GetPointData().SetScalars(numpy_to_vtk(padded.ravel(), deep=True))
    edges = vtk.vtkDiscreteFlyingEdges3D(compute_normals=False, compute_gradients=False, compute_scalars=False)
    edges.SetValue(0, 1)
    to_ras = vtk.vtkTransform()
    to_ras.SetMatrix(vtk_matrix(LPS_TO_RAS @ mask.grid.index_to_lps))
    smoothing = vtk.vtkWindowedSincPolyDataFilter(
        number_of_iterations=40, pass_band=pass_band, normalize_coordinates=True
    )
    normals = vtk.vtkPolyDataNormals(splitting=False)
    return (edges >> vtk.vtkTransformPolyDataFilter(transform=to_ras) >> smoothing >> normals)(image)


def _at_depth(points_mm: Array, depth_mm: float) -> Array:
    return np.concatenate([points_mm, np.full_like(points_mm[..., :1], depth_mm)], axis=-1)


def mesh_of(polygons_ras: Array) -> Any:
    """From an array of polygons that all have as many corners."""
    count, corners, _ = polygons_ras.shape
    cells, mesh = vtk.vtkCellArray(), _mesh_at(polygons_ras)
    cells.SetData(corners, _ids(count * corners))
    mesh.SetPolys(cells)
    return mesh


def _mesh_at(points_ras: Array) -> Any:
    points, mesh = vtk.vtkPoints(), vtk.vtkPolyData()
    points.SetData(numpy_to_vtk(points_ras.reshape(-1, 3), deep=True))
    mesh.SetPoints(points)
    return mesh


def _ids(count: int) -> Any:
    return numpy_to_vtkIdTypeArray(np.arange(count, dtype=np.int64), deep=True)
