"""From vectors and codes to calibrated scores."""
