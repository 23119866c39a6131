"""Putting sections in order by their names, or finding that their names do not give one."""

from prosregnet.histology.case.folder.names import Words

_LEVELS = {"apex": 0, "apical": 0, "mid": 1, "middle": 1, "midgland": 1, "base": 2, "basal": 2}
_MOST_SECTION_NUMBER = 99
_REMARKS = {
    *("recut", "deeper", "rescan", "copy", "final", "new", "old", "fold", "folded", "torn", "benign", "normal"),
    *("margin", "seminal", "vesicle", "vesicles", "bladder", "neck"),
}


def numbered(names: list[Words]) -> dict[int, int] | None:
    """For each place in `names`, from apex to base, the section's number: its own where it has a small one."""
    levels = [next((_LEVELS[word] for word in name if word in _LEVELS), 1) for name in names]
    names = [tuple(word for word in name if word not in _LEVELS) for name in names]
    # In `1_Smith` and `2_Jones`, each slide may have its own owner.
    spelled = [{word for word in name if word.isalpha() and word[2:] and word != "slice"} - _REMARKS for name in names]
    if len({frozenset(each - set.intersection(*spelled)) for each in spelled} - {frozenset()}) > 1:
        return None
    if (marks := _marks(names)) is not None:
        order = sorted(range(len(names)), key=marks.__getitem__)
        for places in (order, order[::-1]):
            if [levels[place] for place in places] == sorted(levels):
                is_own = min(marks) > 0 and max(marks) <= _MOST_SECTION_NUMBER
                return {place: marks[place] if is_own else count for count, place in enumerate(places, start=1)}
    # Only the words apex, mid and base are left to go by, so nothing else may hint at another owner.
    if len({frozenset(word for word in name if not _is_small(word)) for name in names}) > 1:
        return None
    order = []
    for level in sorted(set(levels)):
        places = [place for place, own in enumerate(levels) if own == level]
        if (marks := _marks([names[place] for place in places])) is None:
            return None
        order += [place for _, place in sorted(zip(marks, places, strict=True))]
    return {place: count for count, place in enumerate(order, start=1)}


def _marks(names: list[Words]) -> list[int] | None:
    """The first word in which names differ, if it is a number or a letter, and another for each.

    Where it repeats, the slides fall into groups, which could be patients, specimens or the pieces of a section.
    """
    if len(names) == 1:
        return [1]
    place = next((place for place, words in enumerate(zip(*names, strict=False)) if len(set(words)) > 1), None)
    if place is None or len({name[place] for name in names}) < len(names):
        return None
    words = [name[place] for name in names]
    if all(word.isdecimal() for word in words):
        marks, rests = [int(word) for word in words], {name[place + 1 :] for name in names}
        # In `0017_slice1` and `0018_slice2`, or `1234_A1` and `9876_A2`, the first number is not the section's.
        has_own_number = any(rest[-2:-1] == ("slice",) for rest in rests) and names[0][:place][-1:] != ("slice",)
        return None if has_own_number or (max(marks) > _MOST_SECTION_NUMBER and len(rests) > 1) else marks
    if all(len(word) == 1 and "a" <= word <= "z" for word in words):
        return [ord(word) - ord("a") + 1 for word in words]
    return None


def _is_small(word: str) -> bool:
    return int(word) <= _MOST_SECTION_NUMBER if word.isdecimal() else len(word) == 1 or word == "slice"
