"""The panel of the TumorBoardReview module."""
