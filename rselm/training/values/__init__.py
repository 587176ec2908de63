"""Sample field plots, and fit and validate a model of measured values."""
