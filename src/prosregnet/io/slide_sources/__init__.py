"""One reader per family of slide files, each giving rectangles of stored samples."""
