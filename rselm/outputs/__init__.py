"""The files that a command writes: their names, and writing them whole or not at all."""
