"""Paper B's systems on a background Gaussian mixture."""
