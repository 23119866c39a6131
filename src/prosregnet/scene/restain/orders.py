"""What the worker is asked to do with the slides that are open."""

from pathlib import Path
from typing import Any

from prosregnet.results.restain import write_slide_transform
from prosregnet.scene.restain.pairing import SlidePairing, Stage
from prosregnet.worker.messages.restain import Align, AlignPanel

Options = dict[str, Any]


def searching(pairing: SlidePairing, out: Path, options: Options) -> Align | AlignPanel:
    """With the outlines, which choose among copies, and are checked where they land."""
    if len(pairing.moving_keys) > 1:
        return _panel(pairing, out, options)
    return _pair(pairing, out, options)


def refining(pairing: SlidePairing, out: Path, options: Options, scratch: Path) -> Align:
    return _pair(pairing, out, options | {"initial": _transform_file(pairing, pairing.selected, scratch)})


def exporting(pairing: SlidePairing, out: Path, images: Options, scratch: Path, *, merge: bool) -> Align | AlignPanel:
    """A search is repeated, so that the result has all its doubts. Any other alignment is kept, and checked."""
    searches = {key: each.search_options for key, each in pairing.alignments.items() if each.search_options}
    search = next(iter(searches.values()), {"channel": pairing.channel})
    if search.get("channel") not in pairing.channels:  # Its slide has left the panel.
        search = search | {"channel": None}
    kept = {
        pairing.slides[key].path: _transform_file(pairing, key, scratch)
        for key, each in pairing.alignments.items()
        if each.stage != Stage.UNALIGNED and key not in searches
    }
    if merge or len(pairing.moving_keys) > 1:
        return _panel(pairing, out, search | images | {"kept": kept, "merge": merge})
    as_it_is = {"initial": next(iter(kept.values())), "refine": False} if kept else {}
    return _pair(pairing, out, search | images | as_it_is)


def _pair(pairing: SlidePairing, out: Path, options: Options) -> Align:
    fixed, moving = (pairing.slides[key] for key in ("fixed", pairing.selected))
    if options.get("channel") not in (*fixed.channels, *moving.channels):
        options = options | {"channel": None}
    return Align(
        fixed=fixed.path,
        moving=moving.path,
        out=out,
        annotations=pairing.annotations if pairing.annotations_on in ("fixed", pairing.selected) else None,
        annotations_on="fixed" if pairing.annotations_on == "fixed" else "moving",
        **options,
    )


def _panel(pairing: SlidePairing, out: Path, options: Options) -> AlignPanel:
    return AlignPanel(
        fixed=pairing.slides["fixed"].path,
        moving=[pairing.slides[key].path for key in pairing.moving_keys],
        out=out,
        annotations={pairing.slides[pairing.annotations_on].path: pairing.annotations} if pairing.annotations else {},
        annotations_on="fixed" if pairing.annotations_on == "fixed" else "moving",
        **options,
    )


def _transform_file(pairing: SlidePairing, key: str, scratch: Path) -> Path:
    write_slide_transform(pairing.alignments[key].transform, path := scratch / f"{key}.h5")
    return path
