"""Training sets and a training recipe for each network."""
