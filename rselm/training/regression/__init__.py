"""Training and validating a model of measured quantities."""
