"""Figures for print. Only this package and the command plot import matplotlib."""
