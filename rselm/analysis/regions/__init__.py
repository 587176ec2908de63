"""The regions of a map, found window by window: sieving them, and tracing their outlines."""
