"""The comparisons of Jiang et al. (2019): four matchers, density weights against scores, three levels against one."""

import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table
from prosregnet.geometry.affine import Array, fit_affine, screen_turn
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.slides.slide import open_slide
from prosregnet.restain.matching.consensus import density_weights, regress_across_levels
from prosregnet.restain.matching.matchers import MATCHERS
from prosregnet.restain.matching.patches import PatchMatches, SlidePair
from prosregnet.restain.matching.views import SlideView
from prosregnet.restain.registration import align_slides, match_level, match_top_levels, with_polarity

from .pairs import KnownPair, kidney_pair, restained_pairs, scanned_pairs

_START_SHIFT = 0.005
"""As a share of the tissue's extent: a pixel of a 200-pixel thumbnail."""
_START_TURN_DEG = 0.1


def score_weights(matches: PatchMatches) -> tuple[Array, Array]:
    weights = np.maximum(matches.scores, 1e-6) / max(matches.scores.max(), 1e-6)
    return weights, weights


def errors_of(known: KnownPair, rng: np.random.Generator) -> dict[tuple[str, str], float]:
    """Each matcher's median error at each stage. All begin from one start, which is a little off."""
    with open_slide(known.fixed) as fixed, open_slide(known.moving) as moving:
        truth = SlideTransform(fit_affine(known.fixed_points, known.moving_points))
        pair = with_polarity(SlidePair(SlideView(fixed), SlideView(moving)), truth)
        shift = screen_turn(rng.uniform(0, 360))[0, :2] * _START_SHIFT * pair.extent(truth)
        start = truth.moved(shift, screen_turn(_START_TURN_DEG)[:2, :2], known.fixed_points.mean(axis=0))
        errors = {}
        for name, matcher in MATCHERS.items():
            top = match_top_levels(pair, start, matcher)
            finest = [match_level(pair, start, pair.finest_downsample(start), matcher, count=48)]
            stages = {
                "The start": start,
                "Level 0, scores": start.corrected(regress_across_levels(finest, score_weights)),
                "Level 0, density": start.corrected(regress_across_levels(finest, density_weights)),
                "Three levels, scores": start.corrected(regress_across_levels(top, score_weights)),
                "Three levels, density": start.corrected(regress_across_levels(top, density_weights)),
                "The whole command": align_slides(fixed, moving, matcher=name).transform,
            }
            errors |= {(stage, name): float(np.median(known.errors_px(each))) for stage, each in stages.items()}
    return errors


def milliseconds_a_patch(known: KnownPair) -> list[float]:
    with open_slide(known.fixed) as fixed, open_slide(known.moving) as moving:
        pair = SlidePair(SlideView(fixed), SlideView(moving))
        truth = SlideTransform(fit_affine(known.fixed_points, known.moving_points))
        times = []
        for matcher in MATCHERS.values():
            began = time.process_time()
            count = len(match_level(pair, truth, 4.0, matcher))
            times.append(1000 * (time.process_time() - began) / count)
    return times


def main() -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        groups = {
            "Real scans of one section": scanned_pairs(),
            "Re-stained in IHC": [pair for pair in restained_pairs(Path(folder)) if pair.name.endswith("ihc")],
            "Serial sections": [kidney_pair()],
        }
        for title, pairs in groups.items():
            table: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
            for pair in pairs:
                for (stage, matcher), error in errors_of(pair, rng).items():
                    table[stage][matcher].append(error)
            rows = (
                [stage, *(f"{np.median(errors):.2f} ({max(errors):.2f})" for errors in row.values())]
                for stage, row in table.items()
            )
            print_table([f"{title}: median (worst) of {len(pairs)}, px", *MATCHERS], rows)
    times = (f"{ms:.1f}" for ms in milliseconds_a_patch(scanned_pairs()[0]))
    print_table(["", *MATCHERS], [["Processor time a patch, ms", *times]])


if __name__ == "__main__":
    main()
