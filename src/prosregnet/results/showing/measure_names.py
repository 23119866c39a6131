"""The keys and figures of `result.json` as people read them."""

_UNITS = {"mm": "mm", "mm2": "mm²", "mm3": "mm³", "ml": "mL", "um": "µm", "px": "px", "deg": "°", "s": "s"}
_SPELLINGS = {"dice": "Dice", "hausdorff": "Hausdorff"} | {
    word: word.upper() for word in ("mr", "mri", "trus", "adc", "t2", "dwi", "dce", "rms")
}


def key_title(key: str) -> str:
    """A key of `result.json` in words: `hausdorff_mm` gives `Hausdorff (mm)`."""
    words = ("typical_error_mm" if key == "expected_error_mm" else key).split("_")
    unit = f" ({_UNITS[words.pop()]})" if len(words) > 1 and words[-1] in _UNITS else ""
    title = " ".join(_SPELLINGS.get(word, word) for word in words)
    return title[:1].upper() + title[1:] + unit


def measures_line(measures: dict[str, float]) -> str:
    """Running text that wraps only between measures."""
    each = (f"{key_title(key)} {figure(value)}" for key, value in measures.items())
    return " · ".join(text.replace(" ", "\N{NO-BREAK SPACE}") for text in each)


def figure(value: float | None) -> str:
    if value is None:
        return "–"
    if isinstance(value, int) or abs(value) >= 100:
        return f"{value:.0f}"
    if 0 < abs(value) < 0.01:  # As an ADC in mm²/s is.
        return f"{value:.3g}"
    return f"{value:.{3 if abs(value) < 1 else 2 if abs(value) < 10 else 1}f}"
