"""Work on finished maps: cleaning, comparing, tracing, drawing and adding up areas."""
