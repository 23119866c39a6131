"""Names of annotation classes and labels, as people type them, and what they mean."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Role = Literal["cancer", "gland", "urethra", "benign", "ignore"]

_PLAIN_NAMES: dict[str, Role] = {
    **dict.fromkeys(("gland", "prostate"), "gland"),
    "urethra": "urethra",
    **dict.fromkeys(("benign", "normal", "negative"), "benign"),
    **dict.fromkeys(("ignore", "ignore*"), "ignore"),
}
CANCER_WORDS = r"(?<!non )(?:cancers?|tumou?rs?|(?:adeno)?carcinomas?|malignant|malignancy|(?:cs ?)?p ?ca)"
LESION_WORDS = rf"{CANCER_WORDS}|lesions?|targets?|gtv|dil"
_CANCER = rf"{CANCER_WORDS}|cap"  # As one word of a file's name, "cap" could be the capsule.
_GLEASON = r"gleason(?: score| sum)?|gs|gl|g"
_SCORE = rf"(?:(?:{_GLEASON}) )?(?:(?:[6-9]|10) )?(?P<first>[345]) \+ (?P<second>[345])(?: (?:[6-9]|10))?"
_SUM = rf"(?:{_GLEASON}) (?P<sum>7 [ab]|[6-9]|10)"
_GROUP = r"(?:(?:isup|gleason) )?(?:isup(?: grade)?(?: group)?|grade ?group|ggg?) (?P<group>[1-5])"
_PATTERN = r"(?:gleason(?: grade| pattern)?|pattern|gp|gl|g) (?P<pattern>[345])(?! \+)"
_CRIBRIFORM = r"(?<!non )cribriform"
_GRADES = "|".join(re.sub(r"\?P<\w+>", "?:", phrase) for phrase in (_SCORE, _SUM, _GROUP, _PATTERN, _CRIBRIFORM))
_PI_RADS = r"pi ?rads(?: v 2(?: [01](?= \d))?)?(?: score| category)? (?P<score>[1-5])"
# Words that may stand beside a cancer's name without changing what it is. Any other could negate it.
_QUALIFIERS = (
    r"\d+|index|dominant|focus|foci|region|area|mask|prostate|prostatic|acinar|ductal|invasive|pattern|glands?"
    r"|non cribriform|fused|poorly formed|glomeruloid|left|right|anterior|posterior|apex|mid|base|pz|tz|cz"
)
_SUGGESTS_CANCER = re.compile(rf"cancer|tumou?r|carcinom|malign|lesion|gleason|grade|pattern|isup|\b(?:{_CANCER})\b")

_PATTERNS_OF_SUM = {"6": (3, 3), "7 a": (3, 4), "7 b": (4, 3), "10": (5, 5)}
_GROUP_OF_SUM = {6: 1, 8: 4, 9: 5, 10: 5}
_PATTERNS_OF_GROUP = {1: (3, 3), 2: (3, 4), 3: (4, 3)}


def class_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


class Spellings:
    """Makes one class of names that differ only in letter case or spacing, under the spelling met first."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def of(self, name: str) -> str:
        return self._first.setdefault(class_key(name), name)


@dataclass(frozen=True)
class NamedGrade:
    """What a class's name says of its grade, and no more."""

    patterns: tuple[int, ...] = ()
    """One for an area of a single Gleason pattern, two for a score. None where several scores fit, as for "GG4"."""
    group: int | None = None
    """The ISUP grade group. A single pattern has none, since its focus may hold others."""


@dataclass(frozen=True)
class LesionName:
    pi_rads: int | None = None


@lru_cache(maxsize=1024)
def plain_role(name: str) -> Role | None:
    """The role of a name that needs no entry in a case's `classes`."""
    if _is_made_of(f"{_GRADES}|{_CANCER}", name):
        return "cancer"
    return _PLAIN_NAMES.get(class_key(name))


def suggests_cancer(name: str) -> bool:
    """Whether a name without a role may have been meant as cancer."""
    return bool(_SUGGESTS_CANCER.search(_words(name)) or _find(rf"{_GRADES}|g[gps]? \d", name))


def grade_of(name: str) -> NamedGrade | None:
    """The grade in the name of a class that is known to be cancer.

    >>> grade_of("Tumor: Gleason 4+3")
    NamedGrade(patterns=(4, 3), group=3)
    >>> grade_of("cribriform")
    NamedGrade(patterns=(4,), group=None)
    """
    if found := _find(_SCORE, name):
        return _of_score(int(found["first"]), int(found["second"]))
    if found := _find(_GROUP, name):
        return NamedGrade(_PATTERNS_OF_GROUP.get(int(found["group"]), ()), int(found["group"]))
    if found := _find(_SUM, name):
        if found["sum"] in _PATTERNS_OF_SUM:
            return _of_score(*_PATTERNS_OF_SUM[found["sum"]])
        group = _GROUP_OF_SUM.get(int(found["sum"]))
        return NamedGrade((), group) if group else None  # A plain 7 is group 2 or 3.
    if found := _find(_PATTERN, name):
        return NamedGrade((int(found["pattern"]),))
    return NamedGrade((4,)) if _find(_CRIBRIFORM, name) else None


def lesion_name(name: str) -> LesionName | None:
    """What the name of a mask on the MRI says, if it is a lesion's.

    >>> lesion_name("Lesion 2 (PI-RADS 4)"), lesion_name("urethra")
    (LesionName(pi_rads=4), None)
    """
    if found := _find(_PI_RADS, name):
        return LesionName(int(found["score"]))
    return LesionName() if _is_made_of(f"{_GRADES}|{_CANCER}|{LESION_WORDS}", name) else None


def _of_score(first: int, second: int) -> NamedGrade:
    return NamedGrade((first, second), _GROUP_OF_SUM.get(first + second, first - 1))


def _words(name: str) -> str:
    """Runs of letters, runs of digits and other signs, with single spaces in place of punctuation."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+|[^\w\s.,:;=#()\[\]/\-–]", class_key(name)))


def _find(phrase: str, name: str) -> re.Match[str] | None:
    return re.search(rf"\b(?:{phrase})\b", _words(name))


def _is_made_of(phrases: str, name: str) -> bool:
    """Whether a name has one of the phrases, and nothing else but qualifiers."""
    rest = re.sub(rf"\b(?:{phrases}|{_QUALIFIERS})\b", "", _words(name))
    return bool(_find(phrases, name)) and not rest.strip()
