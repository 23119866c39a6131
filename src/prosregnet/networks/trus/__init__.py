"""The networks that register MR to ultrasound."""
