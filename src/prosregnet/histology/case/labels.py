"""From the classes that a pathologist drew to the labels of a result."""

from collections.abc import Iterable, Mapping

import shapely

from prosregnet.geometry.outlines import Region
from prosregnet.histology.case.model import Role
from prosregnet.io.class_names import class_key

CANCER, GLAND, SAMPLED, URETHRA, LANDMARKS = "cancer", "gland", "sampled", "urethra", "landmarks"

_PLAIN_NAMES: dict[Role, tuple[str, ...]] = {
    "cancer": (CANCER, "tumor", "tumour", "carcinoma", "adenocarcinoma", "malignant"),
    "gland": (GLAND, "prostate"),
    "urethra": (URETHRA,),
    "benign": ("benign", "normal", "negative"),
    "ignore": ("ignore", "ignore*"),
}
_OWN_LABELS = (CANCER, GLAND, SAMPLED, URETHRA)


def role_of(name: str, classes: Mapping[str, Role]) -> Role | None:
    roles = {plain: role for role, names in _PLAIN_NAMES.items() for plain in names}
    roles |= {class_key(stated): role for stated, role in classes.items()}
    key = class_key(name)
    parent, _, kind = (part.strip() for part in key.partition(":"))
    # "Tumor: G4" is a kind of tumour. Whether "Tumor: benign" is, only its author knows.
    is_kind_of_cancer = roles.get(parent) == "cancer" and roles.get(kind, "cancer") == "cancer"
    return roles.get(key, "cancer" if is_kind_of_cancer else None)


def label_name(name: str, role: Role | None) -> str:
    """The label that a class keeps. A class named like one of our own labels, but with another role, stays apart."""
    if class_key(name) in _OWN_LABELS and class_key(name) != role:
        return f"{name} ({role or 'class'})"
    return class_key(name) if class_key(name) in (*_OWN_LABELS, LANDMARKS) else name


def labels_from(drawn: Iterable[tuple[str, Region]], classes: Mapping[str, Role]) -> dict[str, Region]:
    """A label for each class, and `cancer`, `gland` and `urethra` as the unions of the classes with those roles."""
    members: dict[str, list[Region]] = {}
    for name, region in drawn:
        role = role_of(name, classes)
        if role != "ignore":
            for label in dict.fromkeys([label_name(name, role), *([role] if role in _OWN_LABELS else [])]):
                members.setdefault(str(label), []).append(region)
    return {
        label: regions[0] if len(regions) == 1 else shapely.union_all(regions) for label, regions in members.items()
    }
