"""One parser per annotation format. Coordinates here still count from the slide's corner."""
