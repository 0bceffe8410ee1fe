"""Training the speech detector's network."""
