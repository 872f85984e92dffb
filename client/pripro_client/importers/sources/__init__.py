"""One reader for each source: its `NAME`, which files it `wants`, and `read`, which yields their samples."""
