"""Keeping paths, file names and DICOM identifiers out of a page, since any of them can name a patient."""

import re

_HIDDEN = "[hidden]"
_SUFFIXES = (
    "nii|gz|nrrd|nhdr|mh[ad]|dcm|ima|svs|ndpi|mrxs|scn|bif|tiff?|png|jpe?g|(?:geo)?json|xml|csv|tfm|h5|pth?|safetensors"
)
_FILE_END = rf"\.(?:{_SUFFIXES})\b(?!\.\w)"
_ROOT = r"(?<![^\s(\[\"'=])(?:[A-Za-z]:[\\/]|\\\\|~?/(?=[^\s/])|\.\.?[\\/])"
_IDENTIFYING = re.compile(
    # Folder names hold spaces, so a path runs on to its file's suffix or, lacking one, to the end of the clause.
    rf"{_ROOT}[^\n]*?(?:{_FILE_END}|(?=[.;:](?:\s|$))|(?=\n)|$)"
    rf"|(?<![^\s(\"'])[^\s(\"']+{_FILE_END}"
    r"|\b[012](?:\.\d+){4,}\b",
    re.IGNORECASE,
)


def without_identifiers(text: str) -> str:
    return _IDENTIFYING.sub(_HIDDEN, text)
