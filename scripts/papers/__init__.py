"""The parts of reproduce_papers.py."""
