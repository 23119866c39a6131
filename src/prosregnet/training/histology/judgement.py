"""Learning to tell sound cases from mistaken ones, and left from right, on patients that the matcher has not seen."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
from scipy import optimize
from scipy.special import log_softmax

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.histology.case.file import read_case
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.histology.placement.comparison import Comparer
from prosregnet.histology.placement.judge import JUDGEMENT_FILE, Scales
from prosregnet.histology.placement.judgement import Cause, Judgement, independent_sections
from prosregnet.histology.placement.sides import SideSigns, SideWeights
from prosregnet.io.tables.spreadsheets import write_table
from prosregnet.networks.storage import save_arrays
from prosregnet.progress import Progress, portion
from prosregnet.training.histology.matching.held_out import HeldOut
from prosregnet.training.histology.matching.made_cases import Example, Patient, examples_of
from prosregnet.training.histology.sections import find_files
from prosregnet.training.options import TrainingOptions

_LEAST_PATIENTS = 10
_RIDGE, _SIDE_RIDGE = 0.008, 0.02
_FALSE_ALARMS = 0.08
"""Of sound cases of several sections, while all causes have the same odds."""
# The log odds that a mistake befalls one given section, against the whole case. Tissue breaks one section at a time.
_ALONE = dict.fromkeys(Cause, -3.0) | {Cause.MISSING_PART: 1.0, Cause.WRONG_OUTLINE: -1.0, Cause.MIRRORED: -1.5}


@dataclass(frozen=True)
class Lessons:
    by_fold: list[list[Example]] = field(default_factory=list)
    side_signs: list[SideSigns] = field(default_factory=list)


def train(options: TrainingOptions, progress: Progress) -> None:
    if len(find_files(options.data, "landmarks.csv")) < _LEAST_PATIENTS:
        raise InputError(
            f"{options.data} holds fewer than {_LEAST_PATIENTS} cases with a landmarks.csv outside validation folders. "
            "That is too few to learn a judgement from, so keep the one that ships."
        )
    held_out, generator = HeldOut(options, portion(progress, 0, 0.2)), np.random.default_rng(options.seed)
    given, found = Lessons(), Lessons()
    for fold in held_out.folds():
        cases = (read_case(options.data / each / "case.json") for each in fold.patients)
        patients = [Patient(read_inputs(each), generator) for each in cases]
        comparer = Comparer(fold.method, fold.usual_textures)
        given.by_fold.append([])
        found.by_fold.append([])
        for patient in patients:
            progress(0.2 + 0.8 * len(given.side_signs) / len(held_out.sums.fold_of), "Making mistakes")
            strangers = [each for each in patients if each is not patient]
            for lessons, made_cases in ((given, patient.made_cases), (found, patient.cases_on_found_gland)):
                lessons.by_fold[-1] += (each for made in made_cases(strangers) for each in examples_of(made, comparer))
                lessons.side_signs.append(patient.side_signs(comparer, on_found_gland=lessons is found))
    save_judgement(given, found, held_out.sums.usual_textures(), options.out)


def save_judgement(given: Lessons, found: Lessons, usual_textures: Array, folder: Path) -> None:
    # The signs of a turn, a lost part or a surplus one hardly depend on who drew the outline.
    shared = (Cause.TURN, Cause.MISSING_PART, Cause.WRONG_OUTLINE)
    borrowed = [[each for each in fold if each.cause in shared] for fold in given.by_fold]
    found = Lessons([own + others for own, others in zip(found.by_fold, borrowed, strict=True)], found.side_signs)
    settings, rows = {}, []
    for source, lessons in (("given", given), ("found", found)):
        judgement, flags = _cross_validated(lessons.by_fold)
        settings[source] = Scales(sides=fit_side_weights(lessons.side_signs), judgement=judgement).model_dump()
        rows += [[source, *row] for row in _summary(flags)]
    save_arrays({"usual_textures": usual_textures}, folder / JUDGEMENT_FILE, settings)
    header = ["gland", "case", "sections", "count", "flagged", "flagged_or_mended", "rightly_named"]
    write_table(folder / "judgement.csv", header, rows)


def _cross_validated(by_fold: Sequence[Sequence[Example]]) -> tuple[Judgement, list[tuple[Example, Cause | None]]]:
    """The judgement, and the cause that it names in each example when learned without that example's fold."""
    unseen = [fit_weights([each for other in by_fold if other is not fold for each in other]) for fold in by_fold]

    def flags(judge: Callable[[Array], Judgement], only_sound: bool = False) -> list[tuple[Example, Cause | None]]:
        return [
            (each, _named_cause(judge(weights), each))
            for weights, fold in zip(unseen, by_fold, strict=True)
            for each in fold
            if not only_sound or (each.cause is None and len(each.of_sections) > 1)
        ]

    def excess_alarms(odds: float) -> float:
        alarms = flags(lambda each: _judgement(each, odds).model_copy(update={"least_stranger_odds": odds}), True)
        return float(np.mean([cause is not None for _, cause in alarms])) - _FALSE_ALARMS

    odds = optimize.bisect(excess_alarms, -60, 60, xtol=0.02)
    return _judgement(fit_weights(list(chain(*by_fold))), odds), flags(lambda each: _judgement(each, odds))


def fit_weights(examples: Sequence[Example]) -> Array:
    """A multinomial regression in which every cause counts alike at each length, so that it gives likelihood ratios."""
    examples = [each for each in examples if not each.mended]
    classes = np.array([[None, *Cause].index(each.cause) for each in examples])
    groups = [(each.cause, min(len(each.of_sections), 2)) for each in examples]
    sizes = Counter(groups)
    shares = np.array([1 / sizes[each] for each in groups]) / len(sizes)
    signs = np.array([each.of_case for each in examples])
    standardising = np.diag(1 / np.where(signs.std(axis=0) > 0, signs.std(axis=0), 1))
    standardising[-1, :-1] = -signs.mean(axis=0)[:-1] * np.diag(standardising)[:-1]
    rows = signs @ standardising * np.array([independent_sections(len(each.of_sections)) for each in examples])[:, None]
    truth, shrunk = np.eye(len(Cause) + 1)[classes], np.arange(rows.shape[1]) < rows.shape[1] - 1

    def loss(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(len(Cause), -1)
        logs = log_softmax(np.pad(rows @ weights.T, ((0, 0), (1, 0))), axis=1)
        slopes = (shares[:, None] * (np.exp(logs) - truth))[:, 1:].T @ rows + 2 * _RIDGE * shrunk * weights
        return float(-shares @ (logs * truth).sum(axis=1) + _RIDGE * np.sum(shrunk * weights**2)), slopes.ravel()

    found = optimize.minimize(loss, np.zeros(len(Cause) * rows.shape[1]), jac=True, method="L-BFGS-B").x
    weights: Array = found.reshape(len(Cause), -1) @ standardising.T
    return weights


def fit_side_weights(cases: Sequence[SideSigns]) -> SideWeights:
    """In every case the first side is the true one."""
    scales = np.append(
        np.concatenate([each.own for each in cases]).std(axis=0), np.concatenate([each.accord for each in cases]).std()
    )

    def weights_of(scaled: Array) -> SideWeights:
        *own, accord = (scaled / scales).tolist()
        return SideWeights(own=own, accord=accord)

    def loss(scaled: Array) -> float:
        odds = np.concatenate([weights_of(scaled).log_odds(each, np.zeros(len(each.own))) for each in cases])
        return float(np.logaddexp(0, -odds).sum() + _SIDE_RIDGE * len(cases) * scaled @ scaled)

    return weights_of(optimize.minimize(loss, np.ones(len(scales)), bounds=[(0, None)] * len(scales)).x)


def _judgement(weights: Array, case_odds: float) -> Judgement:
    section_odds = [case_odds + _ALONE[each] for each in Cause]
    return Judgement(weights=weights.tolist(), case_odds=case_odds, section_odds=section_odds)


def _named_cause(judgement: Judgement, example: Example) -> Cause | None:
    worst = min(judgement.opinions_from(example.of_case, example.of_sections), key=lambda each: each.soundness)
    return max(Cause, key=worst.causes.__getitem__) if worst.soundness < 0.5 else None


def _summary(flags: Sequence[tuple[Example, Cause | None]]) -> list[list[str | float]]:
    groups: dict[tuple[str, str], list[tuple[bool, bool, bool]]] = {}
    for example, cause in flags:
        outcome = cause is not None, cause is not None or example.mended, cause == example.cause
        groups.setdefault((example.name, "one" if len(example.of_sections) == 1 else "several"), []).append(outcome)
    return [
        [*key, len(outcomes), *np.mean(outcomes, axis=0).round(3).tolist()] for key, outcomes in sorted(groups.items())
    ]
