"""Extreme Learning Machines on arrays. Nothing here knows of files."""
