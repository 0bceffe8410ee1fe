"""Speech to strings of phones."""
