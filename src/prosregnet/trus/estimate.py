"""What is said of a pose."""

from pydantic import BaseModel

from prosregnet.results.reasons import Reason, State
from prosregnet.results.trus import REVIEW_ABOVE_MM, MeasuredError


class PoseAssessment(BaseModel, frozen=True):
    error_mm: float
    """The mean misalignment of the gland's surface to expect of the rigid pose. It is not the needle's error."""
    interval_mm: tuple[float, float]
    """Holds that misalignment nine times in ten."""
    from_likeliest_mm: float
    """How far the pose lies from the one that the scans, contours and guide pairs make likeliest."""
    overlap: float
    spread_mm: float
    doubts: list[Reason]
    """Why the inputs, and so the estimate, may be wrong."""
    measured: MeasuredError

    @property
    def reasons(self) -> list[Reason]:
        """What is measured overrules what is estimated."""
        found = [*self.doubts, *self.measured.reasons]
        if found or self.measured.verifies or self.error_mm <= REVIEW_ABOVE_MM:
            return found
        text = f"The estimated surface misalignment is {self.error_mm:.1f} mm. Check the overlay and adjust the pose."
        return [Reason(code="estimated-error", text=text)]

    @property
    def state(self) -> State:
        return self.measured.state_with(self.reasons)

    @property
    def review(self) -> list[str]:
        return [reason.text for reason in self.reasons]
