"""Sample labelled pixels, and fit and validate a model of classes."""
