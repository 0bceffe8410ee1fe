"""Frame-level features: plain functions on arrays, 100 frames a second."""
