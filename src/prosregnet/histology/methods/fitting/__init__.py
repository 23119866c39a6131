"""The parts of the default method: what outlines and textures say about a map, and the fit that weighs them."""
