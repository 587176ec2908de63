"""The passes over finished maps: rewriting, comparing, and adding up areas."""
