"""A section laid on a slide, with the fat, pen, blots and labels that real slides have."""

import cv2
import numpy as np
from scipy import ndimage

from prosregnet.geometry.affine import Array, Mask

PENS = {"green": (20, 120, 70), "blue": (30, 50, 170), "black": (30, 30, 35), "red": (210, 30, 40)}
PINK = (235, 110, 170)
_GLASS = (243, 242, 244)


class GlassSlide:
    """`gland` is the true outline, and `tissue` that with its fat."""

    def __init__(self, section: Array, gland: Mask, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)
        self._radius = float(np.sqrt(gland.sum() / np.pi))
        (box,), margin = ndimage.find_objects(gland.view(np.uint8)), round(0.6 * self._radius)
        self.gland = self.tissue = np.pad(gland[box], margin)
        self._colours = np.pad(section[box], ((margin, margin), (margin, margin), (0, 0))).astype(np.float32)
        self._stain = np.median(self._colours[self.gland], axis=0)
        self._colours = np.minimum(self._colours, np.array(_GLASS, np.float32))
        self._colours[~self.gland] = _GLASS

    @property
    def picture(self) -> Array:
        """With a scanner's noise and compression."""
        noisy = self._colours + 1.5 * self._random.standard_normal(self._colours.shape, np.float32)
        encoded = cv2.imencode(".jpg", noisy.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))

    def add_fat(self) -> None:
        """Three pads up to 5 mm thick, pale but for strands and vessels."""
        away = ndimage.distance_transform_edt(~self.gland) / self._radius
        rows, columns = np.indices(away.shape)
        thickness = np.zeros(away.shape)
        for (x, y), _ in (self._edge_point() for _ in range(3)):
            near = np.exp(
                -((columns - x) ** 2 + (rows - y) ** 2) / (self._random.uniform(0.3, 0.6) * self._radius) ** 2
            )
            thickness = np.maximum(thickness, self._random.uniform(0.12, 0.28) * near)
        fat = ~self.gland & (away < thickness * (1 + 0.2 * self._grain(0.04)) - 0.02)
        strands, vessels = np.abs(self._grain(0.03)) < 0.2, self._grain(0.025) > 1.5
        cover = self._random.uniform(0.15, 0.3) + 0.08 * self._grain(0.005) + 0.4 * strands + 0.7 * vessels
        self._colours[fat] *= (self._stain / _GLASS) ** cover[fat, None].clip(0, 1.1)
        self.tissue = self.tissue | fat

    def add_pen(self, colour: tuple[int, int, int]) -> None:
        """A ring across the edge, and writing beside it."""
        strokes, width = self._blank(), max(2, round(self._random.uniform(0.035, 0.06) * self._radius))
        cv2.circle(strokes, self._edge_point()[0].astype(int).tolist(), round(0.35 * self._radius), (1,), width)
        place, outward = self._edge_point()
        corner = (place + self._radius * (0.3 * outward + [-0.2, 0.1])).astype(int).tolist()
        cv2.putText(strokes, "CA", corner, cv2.FONT_HERSHEY_SIMPLEX, self._radius / 90, (1,), width)
        self._ink(strokes, colour)

    def add_dots(self, colour: tuple[int, int, int]) -> Mask:
        """Dots about 1.5 mm apart round a tumour, which may reach the edge. Gives the tumour."""
        place, outward = self._edge_point()
        centre = place - outward * self._random.uniform(0.1, 0.6) * self._radius
        axes = self._random.uniform(0.2, 0.4, 2) * self._radius
        ring = cv2.ellipse2Poly(centre.astype(int).tolist(), axes.astype(int).tolist(), 30, 0, 360, 1)
        dots, count = self._blank(), round(np.pi * axes.sum() / (0.075 * self._radius))
        for point in np.array(ring)[np.linspace(0, len(ring), count, endpoint=False).astype(int)]:
            point = np.rint(point + self._random.normal(0, 0.008 * self._radius, 2)).astype(int)
            cv2.circle(dots, point.tolist(), max(2, round(0.018 * self._radius)), (1,), cv2.FILLED)
        self._ink(dots * self.gland, colour)
        return np.asarray(cv2.fillPoly(self._blank(), [np.array(ring)], (1,)) * self.gland > 0)

    def add_blot(self) -> None:
        """A drop of the section's own stain, against its edge."""
        place, outward = self._edge_point()
        size = self._random.uniform(0.15, 0.28) * self._radius
        blot = cv2.circle(self._blank(), (place + 0.8 * size * outward).astype(int).tolist(), round(size), (1,), -1)
        self._ink(blot * ~self.tissue, tuple(self._stain))

    def add_label(self, colour: tuple[int, int, int] = (240, 170, 200)) -> None:
        """Printed paper, with one side against the tissue."""
        _, outward = self._edge_point()
        rows, columns = np.indices(self.gland.shape)
        along, across = columns * outward[0] + rows * outward[1], rows * outward[0] - columns * outward[1]
        touch = np.unravel_index(np.where(self.tissue, along, -np.inf).argmax(), along.shape)
        along, across = (along - along[touch]) / self._radius, (across - across[touch]) / self._radius
        paper = (along > -0.02) & (along < 0.55) & (np.abs(across) < 0.6)
        self._colours[paper] = colour + 2 * self._grain(0.005)[paper, None]
        corner = (np.array(touch[::-1]) + self._radius * (0.28 * outward + [-0.2, 0.05])).astype(int).tolist()
        letters = cv2.putText(self._blank(), "S24-1", corner, cv2.FONT_HERSHEY_SIMPLEX, self._radius / 220, (1,), 2)
        self._ink(letters * paper, PENS["black"])

    def _edge_point(self) -> tuple[Array, Array]:
        """The gland's furthest point in a random direction, and that direction."""
        angle = self._random.uniform(0, 2 * np.pi)
        outward, places = np.array([np.cos(angle), np.sin(angle)]), np.argwhere(self.gland)[:, ::-1]
        return places[(places @ outward).argmax()], outward

    def _ink(self, where: Array, colour: tuple[float, ...]) -> None:
        cover = cv2.GaussianBlur(where.astype(np.float32), (3, 3), 0) * (1 + 0.04 * self._grain(0.03))
        self._colours[cover > 0] *= (np.array(colour) / _GLASS) ** cover[cover > 0, None]

    def _blank(self) -> Array:
        return np.zeros(self.gland.shape, np.uint8)

    def _grain(self, size: float) -> Array:
        noise = cv2.GaussianBlur(
            self._random.standard_normal(self.gland.shape, np.float32), (0, 0), size * self._radius
        )
        return np.asarray(noise / noise.std())
