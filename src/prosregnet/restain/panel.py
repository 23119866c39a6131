"""Reaching a slide that is far from the fixed one in the block, by way of slides between them."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace

from prosregnet.restain.checks import WEAK
from prosregnet.restain.matching.patches import SlidePair
from prosregnet.restain.registration import Alignment

_NEIGHBOURS_TRIED = 3


@dataclass(frozen=True)
class Route:
    alignment: Alignment
    by_way_of: tuple[int, ...] = ()

    @property
    def is_firm(self) -> bool:
        return self.alignment.is_aligned and all(reason.code != WEAK for reason in self.alignment.reasons)


def through_neighbours(
    direct: list[Alignment], align: Callable[[int, int], Alignment], settled: Container[int] = ()
) -> list[Route]:
    """`align` lays the second of two slides, by index, on the first. Those next in the list are tried first.

    The `settled` slides stay as they are, however weak their match.
    """
    routes = [Route(alignment) for alignment in direct]
    tried: set[tuple[int, int]] = set()
    while True:
        firm = [index for index, route in enumerate(routes) if route.is_firm]
        links = [
            (near, far)
            for far, route in enumerate(routes)
            if not route.is_firm and far not in settled and not route.alignment.pair.moving.is_blank
            for near in sorted(firm, key=lambda near, far=far: abs(near - far))[:_NEIGHBOURS_TRIED]  # type: ignore[misc]
            if (near, far) not in tried
        ]
        if not links:
            return routes
        near, far = min(links, key=lambda link: abs(link[0] - link[1]))
        tried.add((near, far))
        if Route(link := align(near, far)).is_firm:
            routes[far] = Route(_joined(routes[near].alignment, link), (*routes[near].by_way_of, near))


def _joined(first: Alignment, second: Alignment) -> Alignment:
    """It has the doubts of both, and the checks of the last step."""
    assert first.matched and second.matched and second.check
    centres = first.transform.moving_to_fixed(second.check.centres)
    in_pixels = {
        key: second.measures[key] / first.transform.scale
        for key in ("median_residual_px", "checked_at_downsample")
        if key in second.measures
    }
    return Alignment(
        SlidePair(first.pair.fixed, second.pair.moving),
        first.transform.then(second.transform),
        list(dict.fromkeys(first.reasons + second.reasons)),
        replace(second.check, centres=centres),
        SlidePair(first.matched.fixed, second.matched.moving),
        second.measures | in_pixels,
    )
