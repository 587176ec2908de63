"""The network's prediction, compiled with llvmlite for speed. Only predictor.py imports this."""
