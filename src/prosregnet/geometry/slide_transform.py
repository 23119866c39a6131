"""The mapping between two slides, in level-0 pixels with pixel centres at integers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
import scipy
import shapely
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array, Mask, affine_from, apply_affine, fit_affine
from prosregnet.geometry.fields import Field
from prosregnet.geometry.outlines import union_of, warp_region
from prosregnet.geometry.transform import Transform

_GRID_STEP = 8
"""Mappings are evaluated every so many output pixels, and interpolated in between."""
_NODES_ACROSS = 400

PointMapping = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Piece:
    """Tissue that lies on the two slides in its own way."""

    on_fixed: shapely.Geometry
    transform: "SlideTransform"

    @cached_property
    def on_moving(self) -> shapely.Geometry:
        return self.transform.carry(self.on_fixed, "fixed")

    def on(self, slide: str) -> shapely.Geometry:
        return self.on_fixed if slide == "fixed" else self.on_moving


@dataclass(frozen=True, eq=False)
class SlideTransform(Transform):
    """With pieces that moved apart, and the ways in which a person moves one slide over another."""

    pieces: tuple[Piece, ...] = ()
    """None, or several. A point then goes with the nearest, and `affine` and `field` are those of the first."""

    @classmethod
    def joining(cls, pieces: list[Piece]) -> Self:
        return cls(pieces[0].transform.affine, pieces[0].transform.field, tuple(pieces) if len(pieces) > 1 else ())

    def fixed_to_moving(self, points: ArrayLike) -> Array:
        return self._by_piece(points, "fixed") if self.pieces else super().fixed_to_moving(points)

    def moving_to_fixed(self, points: ArrayLike) -> Array:
        return self._by_piece(points, "moving") if self.pieces else super().moving_to_fixed(points)

    def leaving(self, slide: str) -> PointMapping:
        """The mapping from the "fixed" or the "moving" slide to the other."""
        return self.fixed_to_moving if slide == "fixed" else self.moving_to_fixed

    def straight_length(self, slide: str) -> float:
        """Up to which, in that slide's pixels, a line stays straight and on one piece."""
        lengths = [piece.transform.straight_length(slide) for piece in self.pieces]
        lengths += [piece.on(slide).length / 20 for piece in self.pieces]
        if self.field:
            lengths.append(self.field.spacing * (self.scale if slide == "moving" else 1) / 2)
        return min(lengths, default=np.inf)

    def carry(self, shape: shapely.Geometry, slide: str) -> shapely.Geometry:
        """From that slide to the other. An outline that spans several pieces is cut, and each part follows its own."""
        if self.pieces and shapely.get_dimensions(shape) == 2:
            shape = rest = shapely.make_valid(shape, method="structure")
            cuts = []
            for piece in self.pieces:
                if (cut := rest.intersection(piece.on(slide))).area > 0:
                    cuts.append((piece, cut))
                    rest = rest.difference(piece.on(slide))
            if len(cuts) > 1:
                return union_of([piece.transform.carry(cut, slide) for piece, cut in cuts])
            nearest = cuts[0][0] if cuts else min(self.pieces, key=lambda piece: piece.on(slide).distance(shape))
            return nearest.transform.carry(shape, slide)
        if self.field and not self.pieces and shapely.get_dimensions(shape) > 0:
            return warp_region(shape, self.leaving(slide), self.straight_length(slide))
        return shapely.transform(shape, self.leaving(slide))

    def then(self, onward: "SlideTransform") -> "SlideTransform":
        """Through this transform's moving slide, which is the fixed one of `onward`."""
        if self.pieces:
            pieces = []
            for piece in self.pieces:
                joined = piece.transform.then(onward)
                inner = joined.pieces or [Piece(piece.on_fixed, joined)]
                pieces += [Piece(each.on_fixed.intersection(piece.on_fixed), each.transform) for each in inner]
            return self.joining([piece for piece in pieces if piece.on_fixed.area > 0] or list(self.pieces))
        if onward.pieces:
            return self.joining(
                [Piece(self.carry(piece.on_fixed, "moving"), self.then(piece.transform)) for piece in onward.pieces]
            )
        affine, field = onward.affine @ self.affine, self.field
        if onward.field:
            # Without a lattice of its own, this transform takes the other's, as it lies on the fixed slide.
            corners = apply_affine(np.linalg.inv(self.affine), onward.field.nodes[[0, 0, -1, -1], [0, -1, 0, -1]])
            field = field or _lattice(corners.min(axis=0), corners.max(axis=0))
            reached = onward.fixed_to_moving(self.fixed_to_moving(field.nodes))
            field = replace(field, shifts=apply_affine(np.linalg.inv(affine), reached) - field.nodes)
        return SlideTransform(affine, field)

    def piece_at(self, points: Array, slide: str) -> Array:
        """The index of the first piece that holds each point of that slide, or else of the nearest."""
        flat = points.reshape(-1, 2)
        owners = np.full(len(flat), -1)
        for index, piece in enumerate(self.pieces):
            shapely.prepare(piece.on(slide))
            owners[(owners < 0) & shapely.contains_xy(piece.on(slide), *flat.T)] = index
        if (on_glass := owners < 0).any():
            edges, edge_owners = self._edges[slide]
            owners[on_glass] = edge_owners[edges.query(flat[on_glass])[1]]
        return owners.reshape(points.shape[:-1])

    @cached_property
    def _edges(self) -> dict[str, tuple[Any, Array]]:
        edges = {}
        for slide in ("fixed", "moving"):
            regions = np.array([piece.on(slide) for piece in self.pieces])
            fine = shapely.segmentize(regions, shapely.length(regions) / 200)
            vertices, owners = shapely.get_coordinates(fine, return_index=True)
            edges[slide] = scipy.spatial.KDTree(vertices), owners
        return edges

    def _by_piece(self, points: ArrayLike, slide: str) -> Array:
        points = np.asarray(points, dtype=float)
        is_finite = np.isfinite(points).all(axis=-1, keepdims=True)
        owners, mapped = self.piece_at(np.where(is_finite, points, 0), slide), np.empty_like(points)
        for index in np.unique(owners):
            its: Mask = owners == index
            mapped[its] = self.pieces[index].transform.leaving(slide)(points[its])
        return mapped

    def as_one_field(self) -> Transform:
        """The same from fixed to moving, for programs that know no pieces. It jumps on the glass between them."""
        if not self.pieces:
            return self
        low, high = np.reshape(shapely.total_bounds([piece.on_fixed for piece in self.pieces]), (2, 2))
        field = _lattice(low, high)
        shifts = apply_affine(np.linalg.inv(self.affine), self.fixed_to_moving(field.nodes)) - field.nodes
        return Transform(self.affine, replace(field, shifts=shifts))

    @classmethod
    def of(cls, transform: Transform | None = None) -> Self:
        return cls(transform.affine, transform.field) if transform else cls(np.eye(3))

    def corrected(self, correction: Array) -> Self:
        """With an affine `correction`, in fixed pixels, put before this one's affine."""
        pieces = tuple(Piece(piece.on_fixed, piece.transform.corrected(correction)) for piece in self.pieces)
        return replace(self, affine=self.affine @ correction, pieces=pieces)

    def moved(
        self, shift_xy: ArrayLike = (0.0, 0.0), linear: ArrayLike | None = None, about: ArrayLike = (0, 0)
    ) -> Self:
        """With the moving slide, as it is seen on the fixed one, changed by `linear` around a point and shifted."""
        linear = np.eye(2) if linear is None else np.asarray(linear)
        motion = affine_from(linear, np.add(about, shift_xy) - linear @ np.asarray(about))
        return self.corrected(np.linalg.inv(motion))

    def through(self, fixed_points: Array, moving_points: Array) -> Self:
        """Corrected to fit point pairs: one shifts, two also turn and scale, and more, unless in line, also shear."""
        if self.pieces:
            return self.of(self).through(fixed_points, moving_points)
        source = self.field.move(fixed_points) if self.field else fixed_points
        target = apply_affine(np.linalg.inv(self.affine), moving_points)
        spread = np.linalg.svd(source - source.mean(axis=0), compute_uv=False)
        if len(source) >= 3 and spread[1] > 0.1 * spread[0]:
            return self.corrected(fit_affine(source, target))
        before, after = ((points - points.mean(axis=0)) @ (1, 1j) for points in (source, target))
        factor = np.vdot(before, after) / np.vdot(before, before) if spread[0] > 1 else 1 + 0j
        linear = np.array([[factor.real, -factor.imag], [factor.imag, factor.real]])
        return self.corrected(affine_from(linear, target.mean(axis=0) - linear @ source.mean(axis=0)))

    def as_values(self) -> dict[str, Any]:
        """Plain values, and the displacements as an array."""
        values: dict[str, Any] = {"affine": self.affine.tolist()}
        if field := self.field:
            values |= {"displacements": field.shifts, "origin_xy": field.origin.tolist(), "spacing": field.spacing}
        if self.pieces:
            values["pieces"] = [
                {key: np.asarray(value).tolist() for key, value in piece.transform.as_values().items()}
                | {"on_fixed": shapely.to_wkt(piece.on_fixed, rounding_precision=2)}
                for piece in self.pieces
            ]
        return values

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> Self:
        if "pieces" in values:
            return cls.joining(
                [Piece(shapely.from_wkt(each["on_fixed"]), cls.from_values(each)) for each in values["pieces"]]
            )
        if "displacements" not in values:
            return cls(np.array(values["affine"]))
        field = Field.regular(values["origin_xy"], values["spacing"], np.asarray(values["displacements"]))
        return cls(np.array(values["affine"]), field)

    @property
    def rotation_deg(self) -> float:
        """How far the moving picture is turned anticlockwise, after any left-right flip, to lie on the fixed one."""
        (a, b), (c, d) = np.linalg.inv(self.affine[:2, :2]) * ([-1, 1] if self.mirrored else [1, 1])
        return float(np.degrees(np.arctan2(b - c, a + d)))


def _lattice(low: Array, high: Array) -> Field:
    spacing, margin = float((high - low).max()) / _NODES_ACROSS, _NODES_ACROSS // 20
    columns, rows = np.ceil((high - low) / spacing).astype(int) + 2 * margin
    return Field.regular(low - margin * spacing, spacing, np.zeros((rows, columns, 2)))


def grid_through(
    mapping: PointMapping, corner_xy: tuple[float, float], size: tuple[int, int], step: float = 1.0
) -> Array:
    """Where a smooth mapping takes the (height, width) points `corner_xy + step * (x, y)`."""
    # One node beyond each edge, at the centres of the blocks that cv2.resize spreads them over.
    x, y = (
        corner + step * ((np.arange(-1, -(-side // _GRID_STEP) + 1) + 0.5) * _GRID_STEP - 0.5)
        for corner, side in zip(corner_xy, size, strict=True)
    )
    nodes = np.stack(np.meshgrid(x, y), axis=-1)
    mapped = np.asarray(mapping(nodes.reshape(-1, 2)), np.float32).reshape(nodes.shape)
    dense = cv2.resize(mapped, None, fx=_GRID_STEP, fy=_GRID_STEP, interpolation=cv2.INTER_LINEAR)
    return np.asarray(dense[_GRID_STEP:, _GRID_STEP:][: size[1], : size[0]], np.float32)
