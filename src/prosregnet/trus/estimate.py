"""What is said of a pose."""

from dataclasses import dataclass

GOOD_BELOW_MM = 5.0
REVIEW_ABOVE_MM = 7.0


@dataclass(frozen=True)
class Estimate:
    """The error is the mean misalignment of the gland's surface. It is not the needle's error."""

    error_mm: float
    interval_mm: tuple[float, float]
    overlap: float
    spread_mm: float
    doubts: list[str]
    """Why the estimate itself may be wrong."""

    @property
    def review(self) -> list[str]:
        if self.doubts or self.error_mm <= REVIEW_ABOVE_MM:
            return self.doubts
        return [f"The estimated surface misalignment is {self.error_mm:.1f} mm. Check the overlay and adjust the pose."]
