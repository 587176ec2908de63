"""Scenes that are made of several: a mosaic, a median, or a series of dates."""
