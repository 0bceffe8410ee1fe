"""Training a front end, and its records of every session."""
