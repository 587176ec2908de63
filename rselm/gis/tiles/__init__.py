"""Caches that avoid decoding the same tile twice."""
