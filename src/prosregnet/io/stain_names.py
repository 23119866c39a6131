"""The stain that a slide's file is named for. The rest of the name may be a patient's, and is shown nowhere."""

import re

MARKERS = (
    r"ki[- ]?67|mib[- ]?1|cd ?\d{1,3}[a-z]?|p ?(?:40|63|504(?: ?s)?)|ck ?\d{1,3}(?: 6)?|pan ?ck|hmwck|amacr|racemase"
    r"|pin[- ]?4|erg|pten|psa|psma|nkx ?3[. ]?1|pd[- ]?l? ?1|foxp ?3|sma|her ?2|cc ?10|pas|trichrome|dapi"
)
"""In lower case, as a file's name has them or split into words. p16 and p53 are left out, as likelier patients."""
_STAIN = re.compile(rf"(?<![a-z\d])(h&?e|p16|p53|{MARKERS})(?![a-z\d])", re.IGNORECASE)


def stain_in(name: str, other_slides_name: str) -> str | None:
    """What both names hold, such as the "p16" of a sixteenth patient, is no stain."""
    shared = {each.casefold() for each in _STAIN.findall(other_slides_name)}
    return "/".join(each for each in _STAIN.findall(name) if each.casefold() not in shared) or None
