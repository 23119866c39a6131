"""Rigid registration of an MR to a 3D transrectal ultrasound (TRUS)."""
