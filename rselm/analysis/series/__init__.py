"""A series of yearly maps, and the likeliest history of each pixel."""
