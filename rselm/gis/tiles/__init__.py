"""Ways to decode fewer tiles."""
