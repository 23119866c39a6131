"""From the classes that a pathologist drew to the labels of a result."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import shapely

from prosregnet.geometry.outlines import Region, parts_of, union_of
from prosregnet.io.class_names import Role, class_key, plain_role, suggests_cancer

CANCER, GLAND, SAMPLED, URETHRA, LANDMARKS = "cancer", "gland", "sampled", "urethra", "landmarks"
PEN_OUTLINE = "pen outline"
"""The class of what is ringed in pen on a slide. It has no role until a person gives it one."""

_OWN_LABELS = (CANCER, GLAND, SAMPLED, URETHRA)
# QuPath appends these to a class to say how strongly it is stained, not what it is.
_STAIN_INTENSITIES = ("positive", "negative", "1+", "2+", "3+")
_MAX_HOLES_ONE_BY_ONE = 2000
"""More come from a program. Joining each class first keeps the work linear, however they overlap."""
_MAX_OVERLAID_VERTICES = 5_000_000
"""Past this, a benign outline that crosses the cancer's edge is no hole."""
_ENCLOSED = 0.9
"""An outline with this share of its area in another lies inside it, give or take a pen's slip."""


def role_of(name: str, classes: Mapping[str, Role]) -> Role | None:
    """A name may list a class after those it belongs to, as in "Tumor: G4"."""
    stated = {class_key(each): role for each, role in classes.items()}
    first, *kinds = (part.strip() for part in class_key(name).split(":"))
    parts = [first, *(kind for kind in kinds if kind not in _STAIN_INTENSITIES)]
    if role := stated.get(class_key(name)) or stated.get(parts[-1]) or plain_role(": ".join(parts)):
        return role
    *above, own = (stated.get(part) or plain_role(part) for part in parts)
    roles = {role for role in above if role not in (GLAND, URETHRA)} | {own}
    roles.discard(None)
    # Whether "Tumor: benign" is cancer, only its author knows.
    if len(roles) != 1 or (CANCER not in roles and suggests_cancer(name)):
        return None
    return roles.pop()


def label_name(name: str, role: Role | None) -> str:
    """The label that a class keeps. A class named like one of our own labels, but with another role, stays apart."""
    if class_key(name) in _OWN_LABELS and class_key(name) != role:
        return f"{name} ({role or 'class'})"
    return class_key(name) if class_key(name) in (*_OWN_LABELS, LANDMARKS) else name


def labels_from(drawn: Iterable[tuple[str, Region]], classes: Mapping[str, Role]) -> dict[str, Region]:
    """A label for each class, and `cancer`, `gland` and `urethra` as the unions of the classes with those roles."""
    members: dict[str, list[Region]] = {}
    for name, region in joined_by_class(drawn, classes).items():
        role = role_of(name, classes)
        if role != "ignore":
            for label in dict.fromkeys([label_name(name, role), *([role] if role in _OWN_LABELS else [])]):
                members.setdefault(str(label), []).append(region)
    return {label: _joined(regions) for label, regions in members.items()}


def joined_by_class(drawn: Iterable[tuple[str, Region]], classes: Mapping[str, Role]) -> dict[str, Region]:
    """One region for each class. A benign outline inside cancer is a hole, and cancer inside that hole an island."""
    by_class: dict[str, list[Region]] = defaultdict(list)
    for name, region in drawn:
        by_class[name].append(region)
    cancers, benign = ([name for name in by_class if role_of(name, classes) == role] for role in (CANCER, "benign"))
    if cancers and benign:
        if sum(len(by_class[name]) for name in benign) > _MAX_HOLES_ONE_BY_ONE:
            by_class = {name: [_joined(regions)] for name, regions in by_class.items()}
        tumours = [(name, part) for name in cancers for region in by_class[name] for part in parts_of(region)]
        others = [part for name in benign for region in by_class[name] for part in parts_of(region)]
        if holes := _holes_in([part for _, part in tumours], others):
            by_class |= {name: [] for name in cancers}
            for place, (name, part) in enumerate(tumours):
                by_class[name].append(part.difference(union_of(holes[place])) if place in holes else part)
    return {name: _joined(regions) for name, regions in by_class.items()}


def _holes_in(tumours: list[Region], benign: list[Region]) -> dict[int, list[Region]]:
    """For each tumour, the benign outlines that lie mostly in cancer and do not enclose it."""
    outer, inner = np.array(tumours, dtype=object), np.array(benign, dtype=object)
    shapely.prepare(outer)
    which, host = shapely.STRtree(outer).query(inner)
    meet = shapely.area(outer)[host] > shapely.area(inner)[which]
    meet[meet] = shapely.intersects(outer[host[meet]], inner[which[meet]])
    which, host = which[meet], host[meet]
    shared = shapely.area(inner[which])
    across = ~shapely.covers(outer[host], inner[which])
    shared[across] = 0
    if shapely.get_num_coordinates(outer[host[across]]).sum() <= _MAX_OVERLAID_VERTICES:
        shared[across] = shapely.area(shapely.intersection(outer[host[across]], inner[which[across]]))
    is_host = shared < _ENCLOSED * shapely.area(outer[host])
    is_hole = np.bincount(which, shared * is_host, len(inner)) > shapely.area(inner) / 2
    holes = defaultdict(list)
    for tumour, hole in np.column_stack([host, which])[is_host & is_hole[which]].tolist():
        holes[tumour].append(benign[hole])
    return holes


def _joined(regions: list[Region]) -> Region:
    return regions[0] if len(regions) == 1 else union_of(regions)
