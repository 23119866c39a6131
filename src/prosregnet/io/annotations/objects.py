"""QuPath's objects, read and written whole and a few at a time, so that a slide's cells never fill the memory."""

import io
import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias

import pydantic_core
import shapely.errors

from prosregnet.errors import InputError
from prosregnet.io.annotations.drawing import MAX_FILE_BYTES, Drawing, read_drawing
from prosregnet.io.annotations.packed import opened

Feature: TypeAlias = dict[str, Any]
"""As GeoJSON has it. Coordinates count from the corner of the top left pixel."""

_SHOWN_OBJECTS = 2000
_CHUNK = 2**20
_START_OF_LIST = re.compile(r'\s*\[|\s*\{.{0,2000}?"features"\s*:\s*\[', re.DOTALL)
_BETWEEN = re.compile(r"[\s,]*")


def holds_objects(path: Path) -> bool:
    """Whether a readable annotation file is JSON."""
    with naming_damage(path), opened(path) as stream:
        return stream.read(4096).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith((b"[", b"{"))


def first_outlines(path: Path, corner_on_glass: tuple[int, int] = (0, 0), slide: Path | None = None) -> Drawing:
    """As `read_drawing`, but of a file with very many objects, only those that it begins with."""
    if path.is_file() and holds_objects(path):
        with naming_damage(path):
            objects = list(islice(objects_in(path), _SHOWN_OBJECTS + 1))
            if len(objects) > _SHOWN_OBJECTS:
                with tempfile.TemporaryDirectory() as folder:
                    write_objects(Path(folder, "first.geojson"), [objects])
                    return read_drawing(Path(folder, "first.geojson"))
    return read_drawing(path, corner_on_glass, slide)


def objects_in(path: Path) -> Iterator[Feature]:
    """Use it within `naming_damage`."""
    with opened(path) as stream:
        encoding = json.detect_encoding(stream.read(4))
    with opened(path) as stream:
        for each in _members(io.TextIOWrapper(stream, encoding)):
            yield each if each["type"] == "Feature" else {"type": "Feature", "geometry": each, "properties": {}}


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except PermissionError as error:
        raise InputError(f"{path}: {error.strerror}. Check its access rights.") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{path}: it is damaged, or is not QuPath GeoJSON ({error}). Export it again.") from error


def write_objects(path: Path, batches: Iterable[list[Feature]]) -> None:
    with path.open("wb") as stream:
        stream.write(b'{"type": "FeatureCollection", "features": [\n')
        for number, batch in enumerate(batches):
            stream.write(b",\n" * (number > 0) + pydantic_core.to_json(batch, inf_nan_mode="constants")[1:-1])
        stream.write(b"\n]}\n")


def with_children(features: Iterable[Feature]) -> Iterator[Feature]:
    for feature in features:
        yield feature
        properties = feature.get("properties") or {}
        if children := properties.get("childObjects") or properties.get("children"):
            yield from with_children(children)


def _members(stream: IO[str]) -> Iterator[Feature]:
    text, decoder = stream.read(_CHUNK), json.JSONDecoder()
    if not (start := _START_OF_LIST.match(text)):
        document = json.loads(text + stream.read(MAX_FILE_BYTES))
        yield from document.get("features", [document.get("root", document)])
        return
    place = start.end()
    while True:
        place = _BETWEEN.match(text, place).end()  # type: ignore[union-attr]
        if text.startswith("]", place):
            return
        try:
            member, place = decoder.raw_decode(text, place)
        except json.JSONDecodeError as error:  # The text read so far ends within this object, or the file does.
            if len(text) - place > MAX_FILE_BYTES or not (more := stream.read(max(_CHUNK, len(text) - place))):
                raise ValueError(f"{error.msg}, or one object is over {MAX_FILE_BYTES // 2**20} MB") from error
            text = text[place:] + more
            members, place = _whole_members(text)
            yield from members
        else:
            yield member


def _whole_members(text: str) -> tuple[list[Feature], int]:
    """Those before the last that begins in `text`, and where they end. One call parses them three times as fast."""
    end = text.rfind("{", 0, max(text.rfind('"Feature"'), 0))
    try:
        return pydantic_core.from_json(f"[{text[:end].rstrip().removesuffix(',')}]") if end > 0 else [], max(end, 0)
    except ValueError:  # It was a child, or its keys are in another order.
        return [], 0
