"""Choosing the T2, the ADC map and the high-b series."""

import re
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.histology.case.folder.contents import Contents, Scan
from prosregnet.histology.case.folder.ledger import Ledger
from prosregnet.histology.case.folder.names import names_along, says, words_of
from prosregnet.io.volumes.sources import read_series
from prosregnet.io.volumes.volume import Volume

T2, ADC, DIFFUSION, _OTHER = "the axial T2", "the ADC map", "the high-b series", "another kind of scan"
# The first that fits counts, so `T2_registered_ADC` is an ADC map.
_ROLES = (
    (_OTHER, r"e ?adc|exp(onential)?|fa|loc(ali[sz]er)?|scout|survey|t 2 (star|map\w*)|t 1 ?w?|dce|dyn(amic)?|ktrans"),
    (ADC, r"[a-z]?adc(map)?|apparent diffusion"),
    (DIFFUSION, r"[a-z]?dwi?|dti|diff(usion)?|hbv|high ?b(val(ue)?)?|bval(ue)?|b \d{2,4}|tracew?|resolve"),
    (T2, r"(?:[a-z]*(?:ax|axial|tra|tse|fse|cor|sag))?t 2"),
)
_NOT_AXIAL = "(?:w|tse)?(?:cor(onal)?|sag(ittal)?)t?"
_FAT_SUPPRESSED = "fs|fat ?sat|spair|spir|stir"
_LEAST_HIGH_B = 600
_T2_ECHO_MS, _T2_LEAST_REPETITION_MS = (70, 250), 1000


def choose_series(contents: Contents, t2: Scan, voxels: Volume, ledger: Ledger) -> dict[str, Scan]:
    """The further series, under the names that they get in the case."""
    roles = {scan: _role_of(scan) for scan in contents.scans if scan is not t2}
    visit = t2.header.get("StudyInstanceUID")
    for scan in list(roles):
        if visit and scan.header.get("StudyInstanceUID", visit) != visit and not ledger.wants(scan.name):
            ledger.leave(scan.name, "from another visit than the T2")
            del roles[scan]
    maps, diffusion = ([scan for scan, role in roles.items() if role == each] for each in (ADC, DIFFUSION))
    found = {"adc": ledger.choose(ADC, maps), "dwi": ledger.choose(DIFFUSION, _highest_b(diffusion, ledger))}
    series = {}
    for key, chosen in found.items():
        if chosen:
            try:
                read_series(chosen.source, voxels)
            except InputError as error:  # The registration can do without it.
                ledger.leave(chosen.name, str(error))
            else:
                series[key] = chosen
                ledger.take("ADC" if key == "adc" else "High b", chosen.name)
    for scan, role in roles.items():
        if scan not in series.values():
            why = {T2: "another T2", DIFFUSION: "not the highest b-value", None: "its kind is not known"}
            ledger.leave(scan.name, why.get(role, _OTHER) if _is_axial(scan) else "not axial")
    return series


def choose_t2(contents: Contents, ledger: Ledger) -> Scan | None:
    for file, error in contents.unreadable.items():
        if _role_named(names_along(Path(ledger.name(file)))[:1]) == T2:
            ledger.problems.add(str(error))
    roles = {scan: _role_of(scan) for scan in contents.scans}
    named = [scan for scan, role in roles.items() if role not in (ADC, DIFFUSION) and ledger.wants(scan.name)]
    axial = {scan: role for scan, role in roles.items() if _is_axial(scan)}
    plain = [scan for scan, role in axial.items() if role == T2 and not says(_FAT_SUPPRESSED, *scan.titles[:1])]
    unknown = [scan for scan, role in axial.items() if role is None and _timed_like_a_t2(scan) is not False]
    if candidates := named or plain or unknown:
        if t2 := ledger.choose(T2, candidates):
            ledger.take("T2", t2.name)
        return t2
    if roles:
        ledger.offer("No scan seems to be an axial T2. Is it one of these?", T2, [*roles])
    else:
        ledger.problems.add(f"{ledger.folder} holds no MRI that can be read. Add the T2, as DICOM, NIfTI, NRRD or MHA.")
    return None


def _is_axial(scan: Scan) -> bool:
    return scan.plane == "axial" and not says(_NOT_AXIAL, *scan.titles[:1])


def _role_of(scan: Scan) -> str | None:
    image_type = " ".join(scan.header.get("ImageType") or [])
    if says("adc", image_type):
        return ADC
    named = _role_named(scan.titles)
    if named in (None, T2) and (scan.b_value or says("diffusion", image_type)):
        return DIFFUSION
    return T2 if named is None and _timed_like_a_t2(scan) else named


def _role_named(titles: list[str]) -> str | None:
    for title in titles:
        roles = [role for role, pattern in _ROLES if says(pattern, title)]
        if roles:
            # `t2_registered_to_adc` is a T2.
            before = " ".join(words_of(title)).partition(" to ")[0]
            return next((role for role, pattern in _ROLES if says(pattern, before)), roles[0])
    return None


def _timed_like_a_t2(scan: Scan) -> bool | None:
    """None where the files do not say."""
    echo_ms, repetition_ms = scan.header.get("EchoTime"), scan.header.get("RepetitionTime")
    if not (echo_ms and repetition_ms):
        return None
    is_echo_planar = "EP" in (scan.header.get("ScanningSequence") or "")
    return (
        _T2_ECHO_MS[0] <= echo_ms <= _T2_ECHO_MS[1] and repetition_ms >= _T2_LEAST_REPETITION_MS and not is_echo_planar
    )


def _highest_b(scans: list[Scan], ledger: Ledger) -> list[Scan]:
    """Those with the highest known b-value, and those whose b-value is not known."""
    values = {scan: _b_value(scan) for scan in scans}
    highest = max([_LEAST_HIGH_B, *filter(None, values.values())])
    return [scan for scan, value in values.items() if value in (None, highest) or ledger.wants(scan.name)]


def _b_value(scan: Scan) -> float | None:
    named = re.findall(r"\bb(?: ?val(?:ue)?)? (\d{1,4})\b", " ".join(words_of(" ".join(scan.titles[:2]))))
    return scan.b_value if scan.b_value is not None else max(map(float, named), default=None)
