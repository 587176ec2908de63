"""Sampling and accuracy statistics on arrays. Rows are the map, and columns the reference."""
