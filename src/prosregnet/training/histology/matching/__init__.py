"""What the default method and its judgement learn from pairs that people matched."""
