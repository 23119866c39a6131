"""A slide's file, opened to be aligned: a multiplex image by its nuclear channel."""

from functools import cached_property
from pathlib import Path
from typing import Any, Self

from prosregnet.io.slides.channels import Channels
from prosregnet.io.slides.opening import open_source
from prosregnet.io.slides.slide import Slide, open_slide
from prosregnet.restain.matching.views import SlideView
from prosregnet.restain.registration import Alignment, align_slides
from prosregnet.results.restain import SlideFacts

_CHANNELS_TRIED = 3


class Scan:
    """For use in a `with` block. `channel` counts only if the image has one of that name or number."""

    def __init__(self, path: Path, channel: str | None = None) -> None:
        self.slide = open_slide(path)
        self.channels = Channels.of(self.slide)
        self._multiplex = self.channels if self.channels and self.channels.is_multiplex else None
        self.chosen = self._multiplex.index_of(channel) if self._multiplex and channel else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.slide.close()

    def rest(self) -> None:
        """Frees the memory that a large panel cannot spare for every slide. All reads go on working."""
        self.slide.close()
        self.slide.source = open_source(self.slide.path)
        if "view" in vars(self):
            self.view.forget_overview()

    @property
    def channel_names(self) -> list[str]:
        return self._multiplex.names if self._multiplex else []

    @cached_property
    def candidates(self) -> list[int]:
        """The channels to align on, from the one in use."""
        if not self._multiplex:
            return []
        return [self.chosen] if self.chosen is not None else self._multiplex.likely_nuclear[:_CHANNELS_TRIED]

    @cached_property
    def shown(self) -> Slide:
        return self._multiplex.as_slide(self.candidates[0]) if self._multiplex else self.slide

    @cached_property
    def view(self) -> SlideView:
        return SlideView(self.shown)

    @property
    def facts(self) -> SlideFacts:
        return SlideFacts(
            size=self.slide.size,
            pixel_size_um=self.slide.pixel_size_um,
            stated_pixel_size_um=self.slide.stated_pixel_size_um,
            channels=self.channel_names,
            aligned_on=self.channel_names[self.candidates[0]] if self.candidates else None,
        )

    def aligned_to(self, fixed: "Scan", **options: Any) -> Alignment:
        """As `align_slides`. Where the nuclear channel is a guess and fails, the next likeliest gets its turn."""
        alignment = align_slides(fixed.view, self.view, **options)
        for index in self.candidates[1:] if not alignment.is_aligned else []:
            assert self._multiplex
            view = SlideView(self._multiplex.as_slide(index))
            if (other := align_slides(fixed.view, view, **options)).is_aligned:
                self.candidates, self.shown, self.view = [index], view.slide, view
                return other
        return alignment
