"""What the MRTRUSRegistration panel's buttons do to its presenter."""
