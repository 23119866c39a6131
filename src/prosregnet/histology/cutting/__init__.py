"""The planes on which a specimen was cut into blocks."""
