"""Training the MR to ultrasound networks."""
