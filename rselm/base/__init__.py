"""What all other packages use: bands, legends, limits, messages and small helpers."""
