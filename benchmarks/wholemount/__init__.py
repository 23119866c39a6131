"""Scoring registrations on the whole-mount cases, and the peers that ours are compared with."""
