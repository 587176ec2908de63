"""The files of maps: reading, writing and styling them, with their legends and fill values."""
