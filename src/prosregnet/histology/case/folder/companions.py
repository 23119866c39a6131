"""Matching outlines and masks to the slides that they were drawn on."""

from pathlib import Path

from prosregnet.histology.case.folder.names import Words, stem_of
from prosregnet.histology.case.folder.pictures import SlideFile


def slides_meant_by(file: SlideFile, slides: list[SlideFile]) -> list[SlideFile]:
    """Those that its name and its folder fit best: one, unless it is unclear."""
    fits = {slide: fit for slide in slides if (fit := _fit(file, slide))}
    return [slide for slide, fit in fits.items() if fit == max(fits.values())]


def _fit(file: SlideFile, slide: SlideFile) -> tuple[int, ...]:
    """Empty where they cannot belong together, and otherwise larger the more surely they do."""
    own, other = _counted(file.own_words), _counted(slide.own_words)
    folders = [_numbers(each.folder_words) for each in (file, slide)]
    is_beside = Path(file.name).is_relative_to(Path(slide.name).parent)
    if own == other:
        likeness = 3 if own or is_beside or _counted(file.words) == _counted(slide.words) else 0
    elif other and own[: len(other)] == other and not _numbers(own[len(other) :][:1]) and len(own[len(other)]) > 1:
        likeness = 2  # with a remark after the slide's name
    elif _numbers(own) and other[-len(own) :] == own:
        likeness = 1  # without the accession number before it
    elif len(other) > 1 and _numbers(other) and own[-len(other) :] == other:
        likeness = 1  # with a remark before it
    else:
        only_its_folder_says = not _numbers(own) and is_beside and (len(own) != 1 or len(own[0]) > 1)
        likeness = 1 if only_its_folder_says or _counted(file.words) == _counted(slide.words) else 0
    if not likeness or (file.stain and file.stain != slide.stain):
        return ()
    # `slice2/image.xml` is not of `slice1/image.svs`, though `slides_2021/A1.svs` may have `export_2022/A1.xml`.
    if not _numbers(other) and not is_beside and all(folders) and folders[0] != folders[1]:
        return ()
    same_stem = stem_of(file.path).casefold() == stem_of(slide.path).casefold()
    return likeness, len(other), folders[0] == folders[1], file.stain == slide.stain, same_stem, is_beside


def _counted(words: Words) -> Words:
    return tuple(word for word in words if word != "slice")


def _numbers(words: Words) -> Words:
    return tuple(word for word in words if word.isdecimal())
