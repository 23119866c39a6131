"""The stain that a slide's file is named for. The rest of the name may be a patient's, and is shown nowhere."""

import re

_STAIN = re.compile(
    r"(?<![a-z\d])(h&?e|ki-?67|mib-?1|cd\d{1,3}[a-z]?|p(?:16|40|53|63|504s)|ck\d{1,2}|panck|hmwck|amacr|pin-?4|erg|pten"
    r"|psa|psma|nkx3\.?1|pd-?l?1|foxp3|sma|her2|cc10|pas|trichrome|dapi)(?![a-z\d])",
    re.IGNORECASE,
)


def stain_in(name: str, other_slides_name: str) -> str | None:
    """What both names hold, such as the "p16" of a sixteenth patient, is no stain."""
    shared = {each.casefold() for each in _STAIN.findall(other_slides_name)}
    return "/".join(each for each in _STAIN.findall(name) if each.casefold() not in shared) or None
