"""What is added to a scene: cloud masks, spectral indices and further layers."""
