"""Finding the transform under which two slides agree best."""
