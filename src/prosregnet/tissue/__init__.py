"""What is on a slide: tissue, glass, pen and printed labels."""
