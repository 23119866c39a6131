"""Pictures that paint several classes, each in its own value or colour, and choosing from them."""

import math
import os
import re
from pathlib import Path
from typing import Annotated, Any, Self

import cv2
import numpy as np
from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, Mask
from prosregnet.io.typed_entries import lowered_keys
from prosregnet.io.volumes.sources import NamedPath, as_several

_SEARCHED_PIXELS = 4_000_000
_MAX_LISTED = 12
_COMPRESSED_SHADES = 8
# As shares of the paint's contrast with the ground. Compression and smoothing shade a colour by less.
_FLAT, _SAME_COLOUR = 0.04, 0.12


def _hex_colours(given: Any) -> Any:
    """One colour or several, each as `#rrggbb` or as three numbers."""
    if given is None:
        return None
    is_one = isinstance(given, str) or not isinstance(given, list | tuple) or all(isinstance(n, int) for n in given)
    colours = []
    for colour in [given] if is_one else given:
        is_rgb = isinstance(colour, list | tuple) and all(n in range(256) for n in colour)
        text = bytes(colour).hex() if is_rgb else str(colour).strip().lower().removeprefix("#")
        if not re.fullmatch("[0-9a-f]{6}", text):
            raise ValueError('give a colour as "#c80000" or as [200, 0, 0]')
        colours.append(f"#{text}")
    return colours


class MaskChoice(BaseModel):
    """A picture, and the values or colours in it that make the mask."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    path: NamedPath
    value: Annotated[tuple[int, ...] | None, BeforeValidator(as_several)] = None
    colour: Annotated[tuple[str, ...] | None, BeforeValidator(_hex_colours)] = Field(
        None, validation_alias=AliasChoices("colour", "color")
    )

    @model_validator(mode="after")
    def _chooses_one_way(self) -> Self:
        if self.value and self.colour:
            raise ValueError('give "value" or "colour", not both')
        return self

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return str(self.path)


MaskFile = Annotated[
    Annotated[NamedPath, Tag("<path>")] | Annotated[MaskChoice, BeforeValidator(lowered_keys), Tag("<choice>")],
    Discriminator(lambda given: "<choice>" if isinstance(given, dict | MaskChoice) else "<path>"),
]
"""For a case's masks. `Path(mask_file)` is the file in either form."""


def refuse_several_classes(path: Path, stored: Array, painted: Mask) -> None:
    if len(classes := _classes_in(stored, painted)) > 1:
        key, listed = "value" if stored.shape[2] == 1 else "colour", ", ".join(map(_named, sorted(classes, key=list)))
        raise InputError(
            f'{path} paints several classes: {listed}. Choose with {{"path": ..., "{key}": ...}}, '
            "or give a list to join."
        )


def chosen_pixels(choice: MaskChoice, stored: Array, colours: Array) -> Mask:
    """`stored` has one channel where the picture is grey or has a palette. `colours` is how it looks."""
    if choice.value and stored.shape[2] > 1:
        raise InputError(f'{choice} holds colours, not values. Choose with "colour" instead.')
    picture = stored if choice.value else colours
    wanted = [[value] for value in choice.value or ()] or [list(bytes.fromhex(c[1:])) for c in choice.colour or ()]
    present = _classes_in(picture, np.ones(picture.shape[:2], bool))
    mask = np.zeros(picture.shape[:2], bool)
    for target in np.array(wanted, float):
        # The shades of a compressed or smoothed edge go to the class that they are nearest.
        apart = sorted(float(np.abs(each - target).max()) for each in present)
        is_there = choice.colour and len(apart) > 1 and apart[0] <= _COMPRESSED_SHADES
        reach = 0.49 * apart[1] if is_there else 0
        mask |= ((picture >= target - reach) & (picture <= target + reach)).all(axis=2)
    if not mask.any() and len(present) > 1:
        raise InputError(
            f"{choice} has no {' or '.join(map(_named, np.array(wanted)))}, only {', '.join(map(_named, present))}. "
            'If this section truly has none, leave the mask out and give it "assessed": true.'
        )
    return mask


def _classes_in(picture: Array, painted: Mask) -> list[Array]:
    """The colours that are painted flat somewhere, widest first. The shades along an edge are no class."""
    step = _search_step(picture)
    picture, painted = picture[::step, ::step].astype(np.float32), painted[::step, ::step]
    contrast = float(np.ptp(picture, axis=(0, 1)).max())
    side = 3 if len(_by_count(picture.reshape(-1, picture.shape[2]))[0]) <= _MAX_LISTED else 7
    if picture.max() <= _MAX_LISTED and (picture % 1 == 0).all():
        side = 1  # Such small numbers are labels, however thinly they are painted.
    spread = np.atleast_3d(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8)))
    colours, counts = _by_count(picture[painted & (spread.max(axis=2) <= _FLAT * contrast)])
    colours = colours[np.argsort(-counts, kind="stable")]
    same = 0 if side <= 3 else _SAME_COLOUR * contrast
    classes: list[Array] = []
    while len(colours) and len(classes) < _MAX_LISTED:
        classes.append(colours[0].astype(int))
        colours = colours[np.abs(colours - colours[0]).max(axis=1) > same]
    return classes


def _by_count(pixels: Array) -> tuple[Array, Array]:
    keys = pixels.astype(float) @ 65536.0 ** np.arange(pixels.shape[1])
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    return pixels[firsts], counts


def _search_step(picture: Array) -> int:
    return math.ceil(math.sqrt(picture.shape[0] * picture.shape[1] / _SEARCHED_PIXELS))


def _named(colour: Array) -> str:
    return str(colour[0]) if len(colour) == 1 else "#" + "".join(f"{each:02x}" for each in colour)
