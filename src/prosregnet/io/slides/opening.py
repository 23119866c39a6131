"""Chooses the reader for a file by what it holds, whatever its extension says."""

import logging
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.io.slides.source import (
    MAX_SLIDE_PIXELS,
    MAX_UNPYRAMIDED_PIXELS,
    SlideSource,
    damaged,
    refuse_if_larger,
)

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_CONTAINER_SIGNATURES = (b"ZISRAWFILE", b"SQLite format 3")  # Zeiss and Sakura.
# A MIRAX file is a JPEG preview, with the slide in a folder beside it.
_INDEX_SUFFIXES = (".mrxs", ".vms", ".vmu")


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Decoders raise all of these for a cut or corrupt file."""
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{path}: no permission to read it. Check its access rights.") from error
    except (OSError, ValueError, LookupError, RuntimeError, SyntaxError, struct.error) as error:
        raise damaged(path, error) from error


def open_source(path: Path) -> SlideSource:
    if path.is_dir():
        path = _dicom_file_in(path)
    if not path.is_file():
        raise InputError(f"{path}: there is no such image. Check the path.")
    with reporting_damage(path), ExitStack() as on_failure:
        source = _reader_for(path)
        on_failure.callback(source.close)
        full, coarsest = source.levels[0], source.levels[-1]
        refuse_if_larger(path, (full.width, full.height), MAX_SLIDE_PIXELS, "a slide")
        refuse_if_larger(path, (coarsest.width, coarsest.height), MAX_UNPYRAMIDED_PIXELS, "a slide's last level")
        on_failure.pop_all()
    return source


def _dicom_file_in(folder: Path) -> Path:
    """OpenSlide finds a DICOM slide's other levels from any one of its files."""
    from pydicom import dcmread
    from pydicom.misc import is_dicom

    files = [file for file in sorted(folder.iterdir()) if file.is_file() and is_dicom(file)]
    series = {dcmread(file, specific_tags=["SeriesInstanceUID"]).get("SeriesInstanceUID"): file for file in files}
    series.pop(None, None)
    if len(series) != 1:
        raise InputError(f"{folder}: this folder holds {len(series)} DICOM slides. Name one image file instead.")
    return next(iter(series.values()))


def _reader_for(path: Path) -> SlideSource:
    with path.open("rb") as file:
        head = file.read(132)
    if not head:
        raise InputError(f"{path}: the file is empty. Copy or export it again.")
    if head[128:] == b"DICM" or head.startswith(_CONTAINER_SIGNATURES) or path.suffix.lower() in _INDEX_SUFFIXES:
        from prosregnet.io.slides.scanner import ScannerSource, is_scanner_format

        if not is_scanner_format(path):
            raise InputError(
                f"{path}: this is not a whole-slide image, or its other files are missing. "
                "Name a slide, with all the files its scanner wrote beside it."
            )
        return ScannerSource(path)
    if head.startswith(_TIFF_SIGNATURES):
        return _tiff_reader_for(path)
    return _picture_reader_for(path)


def _tiff_reader_for(path: Path) -> SlideSource:
    import tifffile

    from prosregnet.io.slides.tiff import (
        TiffSource,
        check_directory_chain,
        needs_picture_reader,
    )

    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # We report damage ourselves.
    with ExitStack() as unless_kept:
        tiff = unless_kept.enter_context(tifffile.TiffFile(path))
        check_directory_chain(tiff)
        if tiff.pages.first.is_tiled or tiff.flags & {"svs", "ndpi", "scn", "bif", "philips"}:
            from prosregnet.io.slides.scanner import ScannerSource, is_scanner_format

            if is_scanner_format(path):
                return ScannerSource(path)
        if needs_picture_reader(tiff.pages.first):
            return _picture_reader_for(path)
        source = TiffSource(path, tiff)
        unless_kept.pop_all()
    return source


def _picture_reader_for(path: Path) -> SlideSource:
    from PIL import UnidentifiedImageError

    from prosregnet.io.slides.picture import PictureSource

    try:
        return PictureSource(path)
    except UnidentifiedImageError as error:
        raise InputError(
            f"{path}: this is not an image that can be read. "
            "Use PNG, JPEG, TIFF, OME-TIFF, SVS, NDPI, CZI or a DICOM slide."
        ) from error
