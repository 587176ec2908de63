"""The only code that opens rasters or vectors. Loose input is made strict here, at the door."""
