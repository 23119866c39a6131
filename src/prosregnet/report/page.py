"""Filling a template that extends `base.html`."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from prosregnet.io.files import staged_file
from prosregnet.report.privacy import without_identifiers
from prosregnet.version import __version__

REPORT_FILE = "report.html"
_UNITS = {"mm": "mm", "mm2": "mm²", "mm3": "mm³", "ml": "mL", "um": "µm", "px": "px", "deg": "°", "s": "s"}
_SPELLINGS = {"dice": "Dice", "hausdorff": "Hausdorff"} | {
    word: word.upper() for word in ("mr", "mri", "trus", "adc", "t2", "dwi", "dce", "rms")
}


def write_page(path: Path, template: str, **context: object) -> None:
    """Write `templates/<template>` to `path`. An earlier page stays whole if this fails."""
    page = _environment().get_template(template).render(context)
    with staged_file(path) as staging:
        staging.write_text(page, encoding="utf-8")


def key_title(key: str) -> str:
    """A key of `result.json` in words: `hausdorff_mm` gives `Hausdorff (mm)`."""
    words = key.split("_")
    unit = f" ({_UNITS[words.pop()]})" if len(words) > 1 and words[-1] in _UNITS else ""
    title = " ".join(_SPELLINGS.get(word, word) for word in words)
    return title[:1].upper() + title[1:] + unit


def _figure(value: float | None) -> str:
    if value is None:
        return "–"
    if isinstance(value, int) or abs(value) >= 100:
        return f"{value:.0f}"
    return f"{value:.{3 if abs(value) < 1 else 2 if abs(value) < 10 else 1}f}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("prosregnet.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"private": without_identifiers, "key_title": key_title, "figure": _figure}
    environment.globals["version"] = __version__
    return environment
