"""Apply a model to a whole scene, window by window."""
